#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/base/cancellation.h"
#include "server/cluster/runtime.h"

namespace cuboid {

// Lets the writers of each name take turns. Whoever waits for several asks in the order of their
// names, so no two wait for each other. Thread-safe; it outlives its turns.
class WriteTurns {
 public:
  // It ends with its last copy, on the thread that waited for it.
  using Turn = std::shared_ptr<const std::string>;

  explicit WriteTurns(Runtime& runtime) : runtime_(runtime) {}

  Turn Await(const std::string& name, const CancellationPoint& cancellation);

 private:
  struct Line {
    std::timed_mutex head;
    int members = 0;
  };

  void Leave(const std::string& name);

  Runtime& runtime_;
  std::mutex mutex_;
  std::map<std::string, Line> lines_;
};

}  // namespace cuboid
