// The algorithm of Dekel, Nassimi and Sahni, as section 2 of "New Parallel Matrix Multiplication
// Algorithms for Wormhole-Routed All-Port 2D/3D Torus Networks" has it, and that of its
// section 3.2. The operands start on the front face. Step 0 takes the r-th panels to plane r, where
// they are broadcast along rows and columns. The planes' products are then added up onto the front
// face.

#include "optimizer/methods/collectives.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

class Planes final : public CommPattern {
 public:
  Planes(int64_t side, int64_t ways) : CommPattern({side, side, side}, side), ways_(ways) {}

  PanelRoute OfLeft(int64_t p, int64_t panel) const override {
    return IntoPlane(NodeAt(p, panel), RowOf(*this, p, panel), panel);
  }
  PanelRoute OfRight(int64_t q, int64_t panel) const override {
    return IntoPlane(NodeAt(panel, q), ColumnOf(*this, q, panel), panel);
  }
  std::vector<Hop> Reduction() const override { return Gather(panels(), 0, ways_); }

 private:
  PanelRoute IntoPlane(NodeId home, Line line, int64_t plane) const {
    PanelRoute route{home};
    if (plane > 0) route.hops.push_back({0, home, line[plane]});
    Extend(route, line, Broadcast(panels(), plane, ways_), 1);
    // A plane's roots stand side by side, so a detour would only meet a neighbour's messages.
    for (Hop& hop : route.hops) hop.detour = 0;
    return route;
  }

  int64_t ways_;
};

}  // namespace

CommPatternPtr MakeDns(int64_t side) { return std::make_shared<Planes>(side, 3); }
CommPatternPtr MakeTorus3d(int64_t side) { return std::make_shared<Planes>(side, 5); }

}  // namespace cuboid
