// Cannon's algorithm. Step 0 skews the operands: row p of A moves p places to the left, and column
// q of B moves q places up. After each product both move one place further.

#include "optimizer/methods/collectives.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

class Cannon final : public CommPattern {
 public:
  explicit Cannon(int64_t side) : CommPattern({side, side, 1}, side) {}

  Turn TurnOf(NodeId node, int64_t turn) const override {
    const auto [p, q, r] = PlaceOf(node);
    return {p, q, (p + q + turn) % panels()};
  }

  PanelRoute OfLeft(int64_t p, int64_t panel) const override {
    return Shifted(RowOf(*this, p), p, panel);
  }
  PanelRoute OfRight(int64_t q, int64_t panel) const override {
    return Shifted(ColumnOf(*this, q), q, panel);
  }

 private:
  PanelRoute Shifted(Line line, int64_t skew, int64_t panel) const {
    const int64_t first = Wrapped(panel - skew, panels());
    PanelRoute route{line[panel]};
    if (first != panel) route.hops.push_back({0, line[panel], line[first]});
    Extend(route, line, Chain(panels(), first, -1), 1);
    return route;
  }
};

}  // namespace

CommPatternPtr MakeCannon(int64_t side) { return std::make_shared<Cannon>(side); }

}  // namespace cuboid
