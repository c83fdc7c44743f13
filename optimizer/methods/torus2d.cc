// Section 3.1 of "New Parallel Matrix Multiplication Algorithms for Wormhole-Routed All-Port 2D/3D
// Torus Networks". Each row of A is gathered at one node, its concentration processor, and
// broadcast from there, five ways at a time. Then the same is done with each column of B.
//
// The routes are derived from the paper's text, without its figures. A detour must not cross
// another concentration processor, all of whose links are busy, so these lie a knight's move apart.
// It then runs in the next row, against the direction in which that row uses the same links.

#include "optimizer/methods/collectives.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

constexpr int64_t kWays = 5;

class Torus2d final : public CommPattern {
 public:
  explicit Torus2d(int64_t side) : CommPattern({side, side, 1}, side) {}

  PanelRoute OfLeft(int64_t p, int64_t panel) const override {
    const int64_t side = panels();
    const int64_t column = 2 * p < side ? 2 * p : (2 * p - side) | (side % 2 == 0 ? 1 : 0);
    return Through(column, RowOf(*this, p), panel, /*first_phase=*/0);
  }

  // The same nodes, seen from the columns: a mirror image.
  PanelRoute OfRight(int64_t q, int64_t panel) const override {
    const int64_t row = q / 2 + q % 2 * CeilDiv(panels(), 2);
    PanelRoute route = Through(row, ColumnOf(*this, q), panel, /*first_phase=*/2);
    for (Hop& hop : route.hops) hop.detour = -hop.detour;
    return route;
  }

 private:
  PanelRoute Through(int64_t centre, Line line, int64_t panel, int64_t first_phase) const {
    const std::vector<Hop> broadcast = Broadcast(panels(), centre, kWays);
    const int64_t steps = broadcast.empty() ? 0 : broadcast.back().step + 1;
    std::vector<Hop> inwards;
    for (const Hop& hop : Gather(panels(), centre, kWays)) {
      if (hop.from == (inwards.empty() ? panel : inwards.back().to)) inwards.push_back(hop);
    }
    PanelRoute route{line[panel]};
    Extend(route, line, inwards, first_phase * steps);
    Extend(route, line, broadcast, (first_phase + 1) * steps);
    return route;
  }
};

}  // namespace

CommPatternPtr MakeTorus2d(int64_t side) { return std::make_shared<Torus2d>(side); }

}  // namespace cuboid
