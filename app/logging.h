#pragma once

#include <cstdint>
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
  explicit Logging(LogFormat format);
  Logging(const Logging&) = delete;
  Logging& operator=(const Logging&) = delete;
  ~Logging();

 private:
  std::shared_ptr<spdlog::details::thread_pool> writer_;
};

}  // namespace cuboid
