#include "relational/duckdb/runs.h"

#include <string_view>
#include <utility>

#include "core/base/error.h"

namespace cuboid::duck {
namespace {

constexpr std::string_view kDeferred = "Invalid Input Error: deferred exception ";

// DuckDB's messages are "Kind Error: Cause", and may go on with advice about its own settings.
Error Translated(std::string_view message) {
  message = message.substr(0, message.find('\n'));
  const size_t colon = message.find(": ");
  const std::string_view kind = message.substr(0, colon);
  const std::string cause(message.substr(colon == std::string_view::npos ? 0 : colon + 2));
  if (kind == "Out of Memory Error") {
    return {ErrorCode::kLimit,
            "the query needs more memory than the coordinator has for it: " + cause,
            "start the server with a larger --memory"};
  }
  if (kind == "IO Error") return {ErrorCode::kLimit, "the query cannot spill to disk: " + cause};
  if (kind == "INTERNAL Error" || kind == "FATAL Error")
    return {ErrorCode::kInternal, "DuckDB failed: " + cause};
  return {ErrorCode::kArgument, "the query failed: " + cause};
}

}  // namespace

Run::Run(Runs& runs, const SqlProgram& program, const CancellationPoint& cancellation,
         std::unique_ptr<Connection> connection)
    : runs_(runs),
      program_(program),
      cancellation_(cancellation),
      connection_(std::move(connection)) {
  const std::scoped_lock lock(runs.mutex_);
  runs.by_id_[program.id] = this;
  runs.begun_.notify_one();
}

// DuckDB's threads may call back until the connection has closed.
Run::~Run() {
  std::unique_lock lock(runs_.mutex_);
  std::unique_ptr<Connection> closing = std::move(connection_);
  lock.unlock();
  duckdb_interrupt(closing->get());
  closing.reset();
  lock.lock();
  runs_.by_id_.erase(program_.id);
}

void Run::InterruptIfCancelled() const {
  try {
    CheckCancelled();
  } catch (const std::exception&) {
    if (connection_) duckdb_interrupt(connection());
  }
}

std::string Run::Defer() {
  const std::scoped_lock lock(mutex_);
  deferred_.push_back(std::current_exception());
  return std::string(kDeferred.substr(kDeferred.find(": ") + 2)) +
         std::to_string(deferred_.size() - 1);
}

void Run::Fail(const char* message) {
  CheckCancelled();
  const std::string_view text = message != nullptr ? message : "";
  const std::scoped_lock lock(mutex_);
  for (size_t n = deferred_.size(); n-- > 0;) {
    if (text.starts_with(std::string(kDeferred) + std::to_string(n)))
      std::rethrow_exception(deferred_[n]);
  }
  throw Translated(text);
}

Runs::Runs() : watcher_([this](const std::stop_token& stop) { Watch(stop); }) {}

Run& Runs::Of(int64_t handle) {
  const std::scoped_lock lock(mutex_);
  return *by_id_.at(handle / SqlProgram::kHandles);
}

void Runs::Watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  std::condition_variable_any never;
  while (begun_.wait(lock, stop, [this] { return !by_id_.empty(); })) {
    never.wait_for(lock, stop, kCancellationInterval, [] { return false; });
    for (const auto& [id, run] : by_id_) run->InterruptIfCancelled();
  }
}

}  // namespace cuboid::duck
