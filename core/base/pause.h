#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

namespace cuboid {

// Sleeps, unless `stop` is or becomes requested. Tells whether it slept to the end.
inline bool Pause(std::chrono::steady_clock::duration length, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, length, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace cuboid
