// CuboidMM, where the tasks that need the same part of an operand pass it on to each other by a
// binary tree. Its owner then sends it log n times, and not n - 1.

#include "optimizer/methods/collectives.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

class RelayedCuboids final : public CommPattern {
 public:
  explicit RelayedCuboids(CuboidSplit split) : CommPattern(split, split.r) {}

  PanelRoute OfLeft(int64_t p, int64_t r) const override {
    return Along(RowOf(*this, p, r), grid().q, p + r);
  }
  PanelRoute OfRight(int64_t q, int64_t r) const override {
    return Along(ColumnOf(*this, q, r), grid().p, q + r);
  }

 private:
  static PanelRoute Along(Line line, int64_t length, int64_t root) {
    PanelRoute route{line[root % length]};
    Extend(route, line, Broadcast(length, root % length, 2), 0);
    return route;
  }
};

}  // namespace

CommPatternPtr MakeRelayedCuboids(CuboidSplit split) {
  return std::make_shared<RelayedCuboids>(split);
}

}  // namespace cuboid
