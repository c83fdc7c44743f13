#include "app/logging.h"

#include <spdlog/async_logger.h>
#include <spdlog/details/thread_pool.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <chrono>
#include <future>
#include <string>
#include <thread>

#include "core/base/log.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr size_t kMostWaitingEntries = 4096;

std::string Text(int64_t query, const std::string& message) {
  return query == 0 ? message : Format("query {}: {}", query, message);
}

// The members after the time and the level. The message is printable.
std::string Json(int64_t query, const std::string& message) {
  std::string members = query == 0 ? "" : Format(R"("query": {}, )", query);
  members += R"("message": ")";
  for (const char c : message)
    members += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return members + '"';
}

}  // namespace

Logging::Logging(LogFormat format, const std::function<void()>& preamble)
    : writer_(std::make_shared<spdlog::details::thread_pool>(kMostWaitingEntries, 1)) {
  const auto logger = std::make_shared<spdlog::async_logger>(
      "cuboid", std::make_shared<spdlog::sinks::stderr_sink_mt>(), writer_,
      spdlog::async_overflow_policy::overrun_oldest);
  const bool json = format == LogFormat::kJson;
  logger->set_pattern(json ? R"({"time": "%Y-%m-%dT%T.%e%z", "level": "%l", %v})"
                           : "%Y-%m-%d %T.%e %l: %v");
  std::promise<void> begin;
  SetLogSink([logger, json, begun = begin.get_future().share()](LogLevel level, int64_t query,
                                                                std::string_view line) {
    begun.wait();
    logger->log(level == LogLevel::kInfo ? spdlog::level::info : spdlog::level::warn,
                (json ? Json : Text)(query, Printable(line)));
  });
  preamble();
  begin.set_value();
}

// Destroying the writer waits for the entries that are left, which may be for ever.
Logging::~Logging() {
  SetLogSink(nullptr);
  std::packaged_task<void()> finish([writer = std::move(writer_)]() mutable { writer.reset(); });
  const std::future<void> finished = finish.get_future();
  std::thread(std::move(finish)).detach();
  finished.wait_for(std::chrono::seconds(1));
}

}  // namespace cuboid
