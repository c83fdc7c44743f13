#include <algorithm>
#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "relational/duckdb/admission.h"
#include "relational/duckdb/callbacks.h"
#include "relational/duckdb/handle.h"
#include "relational/duckdb/runs.h"
#include "relational/duckdb/vectors.h"
#include "relational/engine.h"

namespace cuboid::duck {
namespace {

// These serve SQL that we never write, or tables that DuckDB holds itself. They only take time.
// But window_self_join also fails on a partitioned window over groups that ORDER BY uses too.
constexpr const char* kUnusedOptimizers =
    "cte_inlining,cte_filter_pusher,materialized_cte,common_subplan,unnest_rewriter,regex_range,"
    "row_group_pruner,sampling_pushdown,late_materialization,join_filter_pushdown,join_elimination,"
    "window_self_join,sum_rewriter";

int64_t ThreadsFor(const RelationalEngine::Options& options) {
  return std::clamp<int64_t>(options.memory_bytes / Admission::kBytesPerThread, 1, options.threads);
}

std::vector<std::pair<const char*, std::string>> SettingsFor(
    const RelationalEngine::Options& options) {
  return {
      {"memory_limit", std::to_string(options.memory_bytes) + "B"},
      {"threads", std::to_string(ThreadsFor(options))},
      {"temp_directory", std::filesystem::absolute(options.spill_folder).string()},
      {"max_expression_depth", "10000"},
      {"disabled_optimizers", kUnusedOptimizers},
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"},
      {"allow_community_extensions", "false"},
      {"allow_persistent_secrets", "false"},
  };
}

bool MayGiveMuchText(const SqlProgram& program) {
  const auto is_long = [](const SqlProgram::Input& input) {
    return std::cmp_greater(input.relation->rows(), duckdb_vector_size());
  };
  return std::ranges::count(program.result, Column::Type::kText) > 0 &&
         std::ranges::any_of(program.inputs, is_long);
}

Error Unopened(const std::string& reason) {
  return {ErrorCode::kInternal, "cannot start DuckDB: " + reason};
}

class DuckDbEngine final : public RelationalEngine {
 public:
  explicit DuckDbEngine(const Options& options)
      : admission_(options.memory_bytes, ThreadsFor(options)) {
    Config config;
    if (duckdb_create_config(config.address()) != DuckDBSuccess) throw Unopened("no memory");
    for (const auto& [name, value] : SettingsFor(options)) {
      if (duckdb_set_config(config.get(), name, value.c_str()) != DuckDBSuccess)
        throw Unopened(std::string("it refuses the setting ") + name);
    }
    char* failure = nullptr;
    if (duckdb_open_ext(nullptr, instance_.address(), config.get(), &failure) != DuckDBSuccess) {
      const std::unique_ptr<char, void (*)(void*)> reason(failure, duckdb_free);
      throw Unopened(reason.get());
    }
    const std::unique_ptr<Connection> connection = Connect();
    RegisterCallbacks(connection->get(), runs_);
    // Only if it is set now does the first leave the folder for spills open.
    Result result;
    if (duckdb_query(connection->get(),
                     "SET allowed_configs = ['streaming_buffer_size']; "
                     "SET enable_external_access = false; SET lock_configuration = true",
                     result.address()) != DuckDBSuccess)
      throw Unopened(duckdb_result_error(result.address()));
  }

  void Run(const SqlProgram& program, const CancellationPoint& cancellation,
           const BatchSink& consume) override {
    Admission::Slot slot = admission_.Await(program, cancellation);
    // Once rows come, the heavy part is mostly over, and a slow client must not hold up others.
    const BatchSink leave_and_consume = [&](const Batch& batch) {
      slot.reset();
      consume(batch);
    };
    // A connection that closes while an exception is in flight leaves its threads at work.
    std::exception_ptr failure;
    {
      duck::Run run(runs_, program, cancellation, Connect());
      try {
        Stream(run, leave_and_consume);
      } catch (...) {
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  std::unique_ptr<Connection> Connect() const {
    auto connection = std::make_unique<Connection>();
    if (duckdb_connect(instance_.get(), connection->address()) != DuckDBSuccess)
      throw Unopened("it refuses a connection");
    return connection;
  }

  static void Stream(duck::Run& run, const BatchSink& consume) {
    const SqlProgram& program = run.program();
    if (MayGiveMuchText(program)) {
      // DuckDB counts a text that waits to be fetched as 16 bytes, however long it is.
      Result ignored;
      if (duckdb_query(run.connection(), "SET streaming_buffer_size = '32KB'", ignored.address()) !=
          DuckDBSuccess)
        run.Fail(duckdb_result_error(ignored.address()));
    }
    Prepared prepared;
    if (duckdb_prepare(run.connection(), program.sql.c_str(), prepared.address()) != DuckDBSuccess)
      run.Fail(duckdb_prepare_error(prepared.get()));
    for (idx_t number = 0; const std::string& text : program.texts) {
      if (duckdb_bind_varchar_length(prepared.get(), ++number, text.data(), text.size()) !=
          DuckDBSuccess)
        run.Fail(duckdb_prepare_error(prepared.get()));
    }
    Pending pending;
    if (duckdb_pending_prepared_streaming(prepared.get(), pending.address()) != DuckDBSuccess)
      run.Fail(duckdb_pending_error(pending.get()));
    Result result;
    if (duckdb_execute_pending(pending.get(), result.address()) != DuckDBSuccess)
      run.Fail(duckdb_result_error(result.address()));

    Batch batch{.columns = std::vector<ColumnVector>(program.result.size())};
    while (duckdb_data_chunk fetched = duckdb_fetch_chunk(result.get())) {
      const auto chunk = std::make_shared<const Chunk>(fetched);
      batch.rows = static_cast<int64_t>(duckdb_data_chunk_get_size(fetched));
      for (size_t n = 0; n < program.result.size(); ++n) {
        ReadVector(duckdb_data_chunk_get_vector(fetched, n), batch.rows, program.result[n],
                   batch.columns[n]);
        if (program.result[n] == Column::Type::kText) batch.columns[n].text_owner = chunk;
      }
      run.CheckCancelled();
      if (batch.rows > 0) consume(batch);
    }
    if (const char* failure = duckdb_result_error(result.address())) run.Fail(failure);
  }

  Admission admission_;
  Runs runs_;
  Instance instance_;
};

}  // namespace
}  // namespace cuboid::duck

cuboid::RelationalEngine* cuboid::CuboidDuckDbPlugin1(const RelationalEngine::Options* options) {
  return new duck::DuckDbEngine(*options);
}
