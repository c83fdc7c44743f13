#include "optimizer/context/network.h"

#include <array>
#include <cstdlib>

#include "core/base/geometry.h"

namespace cuboid {

void Network::Route(int64_t from, int64_t to, int64_t detour, std::vector<int64_t>& links) const {
  if (!torus) {
    links = {kLinksPerWorker * from, kLinksPerWorker * to + 1};
    return;
  }
  const std::array sides{torus->p, torus->q, torus->r};
  const auto place = [&](int64_t worker) {
    return std::array{worker / sides[2] / sides[1], worker / sides[2] % sides[1],
                      worker % sides[2]};
  };
  std::array at = place(from);
  const std::array goal = place(to);
  links.clear();
  const auto go = [&](int64_t axis, int64_t distance) {
    for (int64_t n = 0; n < std::abs(distance); ++n) {
      const int64_t worker = (at[0] * sides[1] + at[1]) * sides[2] + at[2];
      links.push_back(kLinksPerWorker * worker + 2 * axis + (distance < 0 ? 1 : 0));
      at[axis] = Wrapped(at[axis] + (distance < 0 ? -1 : 1), sides[axis]);
    }
  };
  const int64_t aside = at[0] == goal[0] ? 0 : 1;
  go(aside, detour);
  for (int64_t axis = 0; axis < 3; ++axis) {
    const int64_t forwards = Wrapped(goal[axis] - at[axis], sides[axis]);
    if (detour == 0 || axis != aside)
      go(axis, 2 * forwards <= sides[axis] ? forwards : forwards - sides[axis]);
  }
  go(aside, -detour);
}

}  // namespace cuboid
