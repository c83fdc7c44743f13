#include "server/status/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <utility>

#include "core/base/text.h"
#include "cuboid/v1/cuboid.pb.h"
#include "server/catalog/integrity_check.h"

namespace cuboid {
namespace {

using prometheus::ClientMetric;
using Families = std::vector<prometheus::MetricFamily>;
using ByLabel = std::map<std::string, double>;

struct WorkerMetric {
  const char* column;
  const char* name;
  const char* help;
};

constexpr auto kWorkerMetrics = std::to_array<WorkerMetric>({
    {"threads", "cuboid_worker_threads", "A worker's compute threads."},
    {"memory_bytes", "cuboid_worker_memory_limit_bytes", "A worker's memory budget."},
    {"used_bytes", "cuboid_worker_memory_used_bytes", "What a worker uses of its budget."},
    {"spilled_bytes", "cuboid_worker_spilled_bytes", "What a worker has in its spill file."},
    {"stored_bytes", "cuboid_worker_stored_bytes", "What a worker holds of stored matrices."},
    {"tasks", "cuboid_worker_tasks_total", "Tasks that a worker has run."},
    {"received_bytes", "cuboid_worker_received_bytes_total", "What a worker got from others."},
    {"pcie_bytes", "cuboid_worker_pcie_bytes_total", "What a worker moved to and from GPUs."},
    {"gpu_fallbacks", "cuboid_worker_gpu_fallbacks_total", "Tasks that GPUs left to the CPU."},
});

// A name that ends in _total is a counter's. With an empty `label` there is one value.
void Add(Families& families, const std::string& name, const std::string& help,
         const std::string& label, const ByLabel& values) {
  if (values.empty()) return;
  using Type = prometheus::MetricType;
  families.push_back({name, help, name.ends_with("_total") ? Type::Counter : Type::Gauge});
  for (const auto& [key, value] : values) {
    ClientMetric& metric = families.back().metric.emplace_back();
    if (!label.empty()) metric.label = {{label, key}};
    metric.counter.value = metric.gauge.value = value;
  }
}

void Add(Families& families, const std::string& name, const std::string& help, double value) {
  Add(families, name, help, "", {{"", value}});
}

void AddStatements(Families& families, const Overview& overview) {
  const QueryList::Totals& totals = overview.totals;
  ByLabel outcomes = {{"ok", totals.succeeded}};
  for (int code = v1::Error::Code_MIN; code <= v1::Error::Code_MAX; ++code) {
    const auto failed = totals.failed.find(static_cast<ErrorCode>(code));
    outcomes[Lowercase(v1::Error::Code_Name(code))] =
        failed == totals.failed.end() ? 0 : failed->second;
  }
  Add(families, "cuboid_statements_total", "Statements that have ended: ok, or the error's code.",
      "outcome", outcomes);

  ClientMetric durations;
  ClientMetric::Histogram& histogram = durations.histogram;
  histogram.sample_sum = totals.seconds;
  const auto& bounds = QueryList::Totals::kBoundsSeconds;
  for (size_t n = 0; n < totals.by_duration.size(); ++n) {
    histogram.sample_count += totals.by_duration[n];
    histogram.bucket.push_back({histogram.sample_count, n < bounds.size() ? bounds[n] : HUGE_VAL});
  }
  families.push_back({"cuboid_statement_duration_seconds",
                      "How long statements took.",
                      prometheus::MetricType::Histogram,
                      {durations}});
  Add(families, "cuboid_running_queries", "Statements that are running.",
      overview.queries.rows.size());
}

void AddWorkers(Families& families, const Report& report) {
  const std::vector<NamedRow> workers = RowsOf(report);
  ByLabel states = {{"up", 0}, {"down", 0}, {"unresponsive", 0}, {"draining", 0}, {"drained", 0}};
  for (const NamedRow& worker : workers) ++states[worker.Text("state")];
  Add(families, "cuboid_workers", "Workers in each state.", "state", states);
  for (const auto& [column, name, help] : kWorkerMetrics) {
    ByLabel values;
    for (const NamedRow& worker : workers) {
      if (const auto value = worker.Number(column))
        values[SpellAsId(worker.Number("worker").value_or(0))] = *value;
    }
    Add(families, name, help, "worker", values);
  }
}

// Users choose names without limit, so none becomes a label.
ByLabel ByReplicas(const Report& report) {
  ByLabel counts;
  for (const NamedRow& stored : RowsOf(report)) {
    if (const auto replicas = stored.Number("replicas")) ++counts[SpellAsId(*replicas)];
  }
  return counts;
}

void AddMatrices(Families& families, const Report& report) {
  Add(families, "cuboid_stored_matrices", "Stored matrices.", report.rows.size());
  Add(families, "cuboid_stored_bytes", "The size of one copy of all stored matrices.",
      SumOf(report, "bytes"));
  Add(families, "cuboid_stored_matrices_by_replicas",
      "Stored matrices by the fewest live copies of any of their blocks.", "replicas",
      ByReplicas(report));
}

void AddTables(Families& families, const Report& report) {
  Add(families, "cuboid_stored_tables", "Stored tables.", report.rows.size());
  Add(families, "cuboid_stored_table_bytes", "The size of one copy of all stored tables.",
      SumOf(report, "bytes"));
  Add(families, "cuboid_stored_tables_by_replicas",
      "Stored tables by the fewest live copies of any of their blocks.", "replicas",
      ByReplicas(report));
}

void AddChecks(Families& families, const CheckTotals& totals) {
  Add(families, "cuboid_check_read_bytes_total", "What checks have read of stored matrices.",
      Real(totals.bytes));
  Add(families, "cuboid_check_faults_total", "Damage that checks have found.", "outcome",
      {{"repaired", Real(totals.repaired)}, {"unrepaired", Real(totals.unrepaired)}});
  Add(families, "cuboid_check_passes_total", "Passes that the background check has finished.",
      Real(totals.background_passes));
}

void AddProcess(Families& families) {
  const auto entries = [](const char* folder) {
    std::error_code failure;
    return std::ranges::distance(std::filesystem::directory_iterator(folder, failure));
  };
  int64_t virtual_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  Add(families, "process_cpu_seconds_total", "The server's processor time.",
      static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  Add(families, "process_resident_memory_bytes", "The server's resident memory.",
      resident_pages * getpagesize());
  Add(families, "process_virtual_memory_bytes", "The server's address space.",
      virtual_pages * getpagesize());
  Add(families, "process_threads", "The server's threads.", entries("/proc/self/task"));
  Add(families, "process_open_fds", "The server's open descriptors.", entries("/proc/self/fd"));
  Add(families, "process_max_fds", "The server's limit on descriptors.", descriptors.rlim_cur);
}

}  // namespace

std::string RenderMetrics(const Overview& overview) {
  Families families;
  AddStatements(families, overview);
  AddWorkers(families, overview.workers);
  AddMatrices(families, overview.matrices);
  AddTables(families, overview.tables);
  AddChecks(families, *overview.checks);
  AddProcess(families);
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace cuboid
