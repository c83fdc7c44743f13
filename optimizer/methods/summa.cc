// The outer products of "High Performance Matrix Multiplication Algorithm on a Distributed Memory
// Parallel Machine Using Overlapped Communication". The panels of A lie round-robin along the
// grid's rows, and those of B along its columns. In step n the n-th ones are passed around.

#include "optimizer/methods/collectives.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

class Summa final : public CommPattern {
 public:
  using CommPattern::CommPattern;

  PanelRoute OfLeft(int64_t p, int64_t panel) const override {
    return Around(RowOf(*this, p), grid().q, panel);
  }
  PanelRoute OfRight(int64_t q, int64_t panel) const override {
    return Around(ColumnOf(*this, q), grid().p, panel);
  }

 private:
  // Its blocks follow each other through the chain, so no node sends a panel more than once.
  static PanelRoute Around(Line line, int64_t length, int64_t panel) {
    PanelRoute route{line[panel % length]};
    Extend(route, line, Chain(length, panel % length, 1), 0);
    for (Hop& hop : route.hops) hop.step = panel;
    return route;
  }
};

}  // namespace

CommPatternPtr MakeSumma(int64_t rows, int64_t cols, int64_t panels) {
  return std::make_shared<Summa>(CuboidSplit{rows, cols, 1}, panels);
}

}  // namespace cuboid
