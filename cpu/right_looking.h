#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cpu/team.h"

namespace cuboid {

// How many columns a factorization takes at a time. Wider panels make faster products, but one
// thread factors each.
constexpr int64_t PanelWidthFor(int64_t order) {
  return order >= 3072 ? 256 : std::clamp<int64_t>(order / 256 * 32, 32, 128);
}

// The schedule of LU, Cholesky and QR. It calls `factor(panel)` for each panel of the first `order`
// columns, and then `update(panel, strip)` for strips that make up the columns to its right. One
// thread looks ahead: it updates and factors the next panel while the others update the rest.
void FactorRightLooking(int64_t order, int64_t cols, Team& team, const auto& factor,
                        const auto& update) {
  constexpr int64_t kWidestStrip = 1024;
  const int64_t width = PanelWidthFor(order);
  const auto panel_at = [&](int64_t first) { return Range{first, std::min(order, first + width)}; };
  factor(panel_at(0));
  for (Range panel = panel_at(0); !panel.empty(); panel = panel_at(panel.end)) {
    std::vector<Range> strips{panel_at(panel.end)};
    // They get narrower, so that the threads end together.
    for (int64_t at = strips.back().end; at < cols; at = strips.back().end) {
      const int64_t share = (cols - at) / (team.width() * width) * width;
      strips.push_back({at, std::min(cols, at + std::clamp(share, width, kWidestStrip))});
    }
    team.ForEach(std::ssize(strips), [&](int64_t n) {
      if (strips[n].empty()) return;
      update(panel, strips[n]);
      if (n == 0) factor(strips[n]);
    });
  }
}

}  // namespace cuboid
