// The outer products of "High Performance Matrix Multiplication Algorithm on a Distributed Memory
// Parallel Machine Using Overlapped Communication". The panels of A lie round-robin along the
// grid's rows, and those of B along its columns. In step n the n-th ones are passed around.

#include "optimizer/methods/collectives.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

class Summa final : public Pattern {
 public:
  using Pattern::Pattern;

  Journey OfLeft(int64_t p, int64_t panel) const override {
    return Around(RowOf(*this, p), grid().q, panel);
  }
  Journey OfRight(int64_t q, int64_t panel) const override {
    return Around(ColumnOf(*this, q), grid().p, panel);
  }

 private:
  // Its blocks follow each other through the chain, so no node sends a panel more than once.
  static Journey Around(Line line, int64_t length, int64_t panel) {
    Journey journey{line[panel % length]};
    Extend(journey, line, Chain(length, panel % length, 1), 0);
    for (Hop& hop : journey.hops) hop.step = panel;
    return journey;
  }
};

}  // namespace

PatternPtr MakeSumma(int64_t rows, int64_t cols, int64_t panels) {
  return std::make_shared<Summa>(CuboidSplit{rows, cols, 1}, panels);
}

}  // namespace cuboid
