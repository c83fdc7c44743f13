#pragma once

#include <cstdint>
#include <string>

#include "core/base/cancellation.h"
#include "server/session/database.h"

namespace cuboid {

// Rewrites the labels and the sparse blocks that stored matrices still have in format 1. Each
// matrix takes one commit, which no user's conflicts with, so it may be stopped at any moment.
class Upgrader {
 public:
  // `database` must outlive it.
  explicit Upgrader(Database& database) : database_(database) {}

  // What fails is put off until the workers change, or for ten times as long as it took.
  void Round(const CancellationPoint& cancellation);

 private:
  // Tells whether that left nothing of format 1.
  bool Upgrade(const std::string& name, const CancellationPoint& cancellation);

  Database& database_;
  int64_t generation_ = -1;  // of the workers, when one last failed
  Runtime::Time next_try_;
  std::string last_complaint_;
};

}  // namespace cuboid
