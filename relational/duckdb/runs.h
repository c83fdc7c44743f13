#pragma once

#include <duckdb.h>

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "core/base/cancellation.h"
#include "core/exchange/sql_program.h"
#include "relational/duckdb/handle.h"

namespace cuboid::duck {

class Runs;

// A program while DuckDB runs it. Thread-safe.
class Run {
 public:
  // The references must outlive it.
  Run(Runs& runs, const SqlProgram& program, const CancellationPoint& cancellation,
      std::unique_ptr<Connection> connection);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  const SqlProgram& program() const { return program_; }
  duckdb_connection connection() const { return connection_->get(); }
  void CheckCancelled() const { cancellation_(); }
  void InterruptIfCancelled() const;

  // No exception may pass through DuckDB. So this keeps the one that is being handled, and gives a
  // message that stands for it. DuckDB may overlook that, as when it folds a constant.
  std::string Defer();
  // Throws what DuckDB's message stands for.
  [[noreturn]] void Fail(const char* message);

 private:
  Runs& runs_;
  const SqlProgram& program_;
  const CancellationPoint& cancellation_;
  std::unique_ptr<Connection> connection_;  // null while it closes
  std::mutex mutex_;
  std::vector<std::exception_ptr> deferred_;
};

// The runs that are under way. Its thread interrupts those that are cancelled. Thread-safe.
class Runs {
 public:
  Runs();

  // The one that an input or a kernel belongs to.
  Run& Of(int64_t handle);

 private:
  friend class Run;

  void Watch(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any begun_;
  std::map<int64_t, Run*> by_id_;
  std::jthread watcher_;
};

}  // namespace cuboid::duck
