#pragma once

#include <csignal>
#include <functional>
#include <thread>

#include "client/cpp/descriptor.h"

namespace cuboid::client {

// Handles SIGINT and ignores SIGPIPE while it lives. There may be only one at a time.
// The handler only raises a flag and restarts system calls, so it may run on any thread.
class Interrupts {
 public:
  // `on_interrupt` runs after each SIGINT, on a thread of its own.
  explicit Interrupts(std::function<void()> on_interrupt);
  ~Interrupts();

 private:
  struct sigaction previous_interrupt_{};
  struct sigaction previous_pipe_{};
  StopFlag finished_;
  std::jthread watcher_;
};

}  // namespace cuboid::client
