#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace spdlog::details {
class thread_pool;  // NOLINT(readability-identifier-naming)
}  // namespace spdlog::details

namespace cuboid {

enum class LogFormat : uint8_t { kText, kJson };

// While it lives, the log goes to standard error, a line for each entry. If nobody reads that, the
// oldest entries are dropped rather than the work held up.
class Logging {
 public:
  // What `preamble` prints comes first, and whatever is logged in answer to it is kept.
  explicit Logging(LogFormat format, const std::function<void()>& preamble = [] {});
  Logging(const Logging&) = delete;
  Logging& operator=(const Logging&) = delete;
  ~Logging();

 private:
  std::shared_ptr<spdlog::details::thread_pool> writer_;
};

}  // namespace cuboid
