#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/base/geometry.h"

namespace cuboid {

struct Move {
  int64_t to = 0;
  int64_t from = 0;
};

// Roughly where the rows or columns of a selection come from, so that a tile reads only those.
class Reach {
 public:
  // From anywhere.
  Reach() = default;
  // Of moves from an axis of `old_length` to one of `length`.
  Reach(std::span<const Move> moves, int64_t old_length, int64_t length);

  bool is_anywhere() const { return hulls_ == nullptr; }
  // The same for a slice of the selection that starts at `first`.
  Reach From(int64_t first) const;
  // Ranges that hold the origins of these positions. They ascend, and lie over `gap` apart.
  std::vector<Range> OriginsOf(Range positions, int64_t old_length, int64_t gap) const;

  bool operator==(const Reach& other) const;

 private:
  // Around the origins of each `step_` positions.
  std::shared_ptr<const std::vector<Range>> hulls_;
  int64_t step_ = 1;
  int64_t first_ = 0;
};

}  // namespace cuboid
