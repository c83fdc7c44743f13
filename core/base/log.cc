#include "core/base/log.h"

#include <mutex>
#include <utility>

namespace cuboid {
namespace {

struct Destination {
  std::mutex mutex;
  LogSink sink;
};

// Never destroyed, since other threads may outlive main.
Destination& TheDestination() {
  static Destination& destination = *new Destination();
  return destination;
}

thread_local int64_t current_query = 0;

}  // namespace

void SetLogSink(LogSink sink) {
  const std::scoped_lock lock(TheDestination().mutex);
  TheDestination().sink = std::move(sink);
}

void Log(LogLevel level, std::string_view line) {
  const std::scoped_lock lock(TheDestination().mutex);
  if (TheDestination().sink) TheDestination().sink(level, current_query, line);
}

LogContext::LogContext(int64_t query) : outer_(std::exchange(current_query, query)) {}
LogContext::~LogContext() { current_query = outer_; }

}  // namespace cuboid
