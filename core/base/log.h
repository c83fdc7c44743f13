#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace cuboid {

enum class LogLevel : uint8_t { kInfo, kWarning };

// Lines for the operator. They go nowhere until `main` sets a sink, which also gets the id of the
// query that a line is about, or 0. Thread-safe.
using LogSink = std::function<void(LogLevel, int64_t query, std::string_view)>;
void SetLogSink(LogSink sink);
void Log(LogLevel level, std::string_view line);

// While one lives, what its thread logs is about that query.
class LogContext {
 public:
  explicit LogContext(int64_t query);
  LogContext(const LogContext&) = delete;
  LogContext& operator=(const LogContext&) = delete;
  ~LogContext();

 private:
  int64_t outer_;
};

}  // namespace cuboid
