#include "server/statements/reports.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "optimizer/bind/binder.h"
#include "optimizer/bind/functions.h"
#include "optimizer/query/sql_functions.h"
#include "server/catalog/history_text.h"
#include "server/catalog/object_walk.h"
#include "server/cluster/timeout.h"

namespace cuboid {
namespace {

using Row = std::vector<Datum>;

Row MatrixRow(const std::string& name, const CatalogEntry& entry) {
  return {name,
          Real(entry.type.shape.rows),
          Real(entry.type.shape.cols),
          std::string(NameOf(entry.type.kind)),
          std::string(NameOf(entry.type.element)),
          entry.cells};
}

// The fewest copies within reach of any object of any version. Until that is first read, its blocks
// are judged by their directory.
double CopiesOf(const Timeline& timeline, Membership& membership) {
  const ClusterViewPtr view = membership.SoFar();
  ptrdiff_t fewest = std::ssize(view->links);
  const auto count = [&](const PlacedObject& object, int64_t /*bytes*/) {
    const Holders holders = membership.locations().Of(object).stored;
    fewest = std::min(fewest, std::ranges::count_if(object.holders, [&](WorkerId worker) {
                        return view->links.contains(worker) && Has(holders, worker);
                      }));
  };
  ObjectWalk walk;
  timeline.ForEach([&](const StoredPtr& stored) { walk.Visit(*stored, count); });
  return Real(fewest);
}

// The bytes, replicas and history of a matrix or a table.
void AddStorage(const std::string& name, const CatalogEntry& entry, StatementContext& context,
                Row& row) {
  const Timeline stored = context.database().matrices().Current()->TimelineOf(name);
  const bool committed = stored.present && stored.present->entry().version == entry.version;
  const Retention retention = context.RetentionOf(name);
  row.insert(row.end(),
             {Real(entry.bytes),
              committed ? Datum(CopiesOf(stored, context.database().membership())) : Datum(),
              retention.any() ? Datum(FormatRetention(retention)) : Datum()});
}

Report Matrices(StatementContext& context) {
  Report table{{"name", "rows", "cols", "kind", "type", "cells", "bytes", "replicas", "history"}};
  for (const auto& [name, entry] : context.StoredEntries()) {
    if (!entry.table)
      AddStorage(name, entry, context, table.rows.emplace_back(MatrixRow(name, entry)));
  }
  return table;
}

Report Tables(StatementContext& context) {
  Report table{{"name", "rows", "columns", "bytes", "replicas", "history"}};
  for (const auto& [name, entry] : context.StoredEntries()) {
    if (!entry.table) continue;
    table.rows.push_back({name, Real(entry.type.shape.rows), Real(entry.type.shape.cols)});
    AddStorage(name, entry, context, table.rows.back());
  }
  return table;
}

Report ColumnsOf(const TableSchema& schema) {
  Report table{{"column", "type"}};
  table.rows.reserve(schema.columns.size());
  for (const auto& [name, type] : schema.columns)
    table.rows.push_back({name, std::string(NameOf(type))});
  return table;
}

// Of those that answer within a second, and then have had the time to open their cards.
std::map<WorkerId, std::optional<WorkerStatus>> Statuses(const ClusterView& view, bool opens_gpus) {
  const CancellationPoint too_late = Within(/*seconds=*/1);
  std::map<WorkerId, std::optional<WorkerStatus>> statuses;
  std::vector<WorkerId> workers;
  for (const auto& [worker, link] : view.links) statuses[workers.emplace_back(worker)];
  view.OnEach(workers, [&](WorkerId worker, WorkerLink& link) {
    try {
      statuses.at(worker) = link.Status(too_late);
      if (!opens_gpus || !statuses.at(worker)->gpus.unopened) return;
      link.OpenGpus(Within(/*seconds=*/60));
      statuses.at(worker) = link.Status(Within(/*seconds=*/1));
    } catch (const Error&) {
      statuses.at(worker).reset();
    }
  });
  return statuses;
}

Datum SpeedIn(const Cluster& cluster, WorkerId worker) {
  const size_t index = cluster.IndexOf(worker);
  if (index == cluster.workers.size()) return {};
  return std::round(cluster.workers[index].threads * cluster.workers[index].flops_per_second /
                    1e8) /
         10;
}

Report Workers(StatementContext& context, bool opens_gpus) {
  Report table{{"worker", "address", "state", "threads", "memory_bytes", "used_bytes", "tasks",
                "received_bytes", "spilled_bytes", "pcie_bytes", "gpus", "stored_bytes", "gflops",
                "sent_bytes", "gpu_fallbacks"}};
  Membership& membership = context.database().membership();
  membership.CollectGarbage(Within(/*seconds=*/1));
  const ClusterViewPtr view = membership.Current();
  const std::set<WorkerId> retired = membership.Retired();
  auto statuses = Statuses(*view, opens_gpus);
  for (WorkerId worker = 0; worker < membership.enrolled(); ++worker) {
    Row row{Real(worker), std::monostate(), retired.contains(worker) ? "drained" : "down"};
    if (view->links.contains(worker))
      row = {Real(worker), view->addresses.at(worker), "unresponsive"};
    if (const auto& status = statuses[worker]) {
      row = {Real(worker),
             view->addresses.at(worker),
             view->draining.contains(worker) ? "draining" : "up",
             Real(status->threads),
             Real(status->memory_bytes),
             Real(status->used_bytes),
             Real(status->tasks),
             Real(status->received_bytes),
             Real(status->spilled_bytes),
             Real(status->gpus.pcie_bytes),
             status->gpus.Describe(),
             Real(status->stored_bytes),
             SpeedIn(view->cluster, worker),
             Real(status->sent_bytes),
             Real(status->gpus.fallbacks)};
    }
    row.resize(table.columns.size());
    table.rows.push_back(row);
  }
  return table;
}

Report Queries(StatementContext& context) {
  Report table{{"id", "seconds", "statement", "progress"}};
  for (const auto& [id, query] : context.database().queries().Running()) {
    const Progress progress = query->progress.Read();
    table.rows.push_back({id, progress.seconds, query->text,
                          progress.iteration > 0 ? Datum(progress.Describe()) : Datum()});
  }
  return table;
}

Report Functions(StatementContext& /*context*/) {
  Report table{{"name", "arguments"}};
  for (const Function& function : AllFunctions()) {
    table.rows.push_back({function.name, function.Spelled()});
  }
  return table;
}

Report SqlFunctions(StatementContext& /*context*/) {
  constexpr std::array kKinds = {"scalar", "aggregate", "window"};
  Report table{{"name", "arguments", "result", "kind"}};
  for (const std::string& name : SqlFunctionNames()) {
    for (const SqlFunction* function : OverloadsOf(name)) {
      table.rows.push_back({name, function->Spelled(), std::string(NameOf(function->result)),
                            kKinds.at(static_cast<size_t>(function->kind))});
    }
  }
  return table;
}

std::string Listed(const auto& items, const auto& spell) {
  std::vector<std::string> words;
  std::ranges::transform(items, std::back_inserter(words), spell);
  return Joined(words);
}

Report Procedures(StatementContext& context) {
  Report table{{"name", "arguments", "results", "origin"}};
  for (const auto& [key, procedure] : context.Procedures()) {
    const syntax::CreateProcedure& definition = procedure->definition();
    const std::string& text = procedure->text();
    const auto parameter = [&](const syntax::CreateProcedure::Parameter& given) {
      if (!given.otherwise) return given.name.text;
      const size_t begin = given.otherwise->begin;
      return given.name.text + " => " + text.substr(begin, given.otherwise->end - begin);
    };
    table.rows.push_back(
        {definition.name.text, Listed(definition.parameters, parameter),
         Listed(definition.results, [](const syntax::Identifier& result) { return result.text; }),
         procedure->in_library() ? "library" : "stored"});
  }
  for (const Decomposition& decomposition : AllDecompositions()) {
    table.rows.push_back({decomposition.name, decomposition.Spelled(),
                          Listed(decomposition.results, std::identity()), "built in"});
  }
  std::ranges::sort(table.rows, {},
                    [](const Row& row) { return Lowercase(std::get<std::string>(row[0])); });
  return table;
}

Report SourceOf(const Procedure& procedure) {
  Report table{{"source"}};
  for (const auto line : std::views::split(procedure.text(), '\n'))
    table.rows.push_back({std::string(line.begin(), line.end())});
  return table;
}

Report SettingsTable(StatementContext& context) {
  Report table{{"name", "value"}};
  for (const auto& [name, value] : context.state().settings.List())
    table.rows.push_back({name, value});
  return table;
}

std::string LabelType(const LabelSetPtr& labels) {
  if (!labels) return "none";
  return labels->are_strings ? "string" : "integer";
}

}  // namespace

Report WatchWorkers(StatementContext& context) { return Workers(context, /*opens_gpus=*/false); }

Report ShowTopic(const std::string& topic, StatementContext& context) {
  constexpr auto kTopics =
      std::to_array<std::pair<std::string_view, Report (*)(StatementContext&)>>({
          {"matrices", Matrices},
          {"tables", Tables},
          {"workers", [](StatementContext& asker) { return Workers(asker, /*opens_gpus=*/true); }},
          {"queries", Queries},
          {"procedures", Procedures},
          {"functions", Functions},
          {"sql_functions", SqlFunctions},
          {"settings", SettingsTable},
      });
  for (const auto& [name, report] : kTopics) {
    if (name == Lowercase(topic)) return report(context);
  }
  throw Error(ErrorCode::kName, "cannot show " + topic,
              "SHOW takes MATRICES, TABLES, WORKERS, QUERIES, PROCEDURES, FUNCTIONS, "
              "SQL_FUNCTIONS, SETTINGS, or VERSIONS and a name");
}

Report ListVersions(const std::string& name, StatementContext& context) {
  context.RequireStored(name);
  const bool is_table = context.IsTable(name);
  Report table{{"version", "time", is_table ? "rows" : "cells", "statement"}};
  context.TimelineOf(name).ForEach([&](const StoredPtr& stored) {
    const auto& [number, time, statement] = stored->stamp();
    table.rows.push_back({number, time ? Datum(FormatCommitTime(*time)) : Datum(),
                          is_table ? Real(stored->entry().type.shape.rows) : stored->entry().cells,
                          statement.empty() ? Datum() : Datum(statement)});
  });
  return table;
}

Report DescribeName(const std::string& name, StatementContext& context) {
  const auto& variables = context.state().variables;
  CatalogEntry entry;
  if (variables.contains(name)) {
    const auto* matrix = std::get_if<MatrixPtr>(&variables.at(name));
    if (matrix == nullptr) {
      throw Error(ErrorCode::kArgument, name + " is not a matrix",
                  Format("SELECT {} shows its value", name));
    }
    entry = Summarize(**matrix);
  } else if (context.IsStored(name)) {
    entry = context.StoredEntry(name);
    if (entry.table) return ColumnsOf(*entry.table);
  } else if (const ProcedurePtr procedure = context.FindProcedure(name)) {
    return SourceOf(*procedure);
  } else {
    throw UnknownName(name, context);
  }
  Row row = MatrixRow(name, entry);
  row.insert(row.end(), {LabelType(entry.type.row_labels), LabelType(entry.type.col_labels),
                         variables.contains(name) ? "variable" : "stored"});
  return {{"name", "rows", "cols", "kind", "type", "cells", "row_labels", "col_labels", "storage"},
          {row}};
}

}  // namespace cuboid
