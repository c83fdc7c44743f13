#include "optimizer/layout/tile_fit.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>
#include <vector>

namespace cuboid {

double FullestTileBytes(std::span<const LocatedSlice> blocks, Blocking tile) {
  std::map<std::pair<int64_t, int64_t>, int64_t> bytes;
  int64_t most = 0;
  for (const LocatedSlice& located : blocks) {
    const std::pair place(located.mapping.row / tile.rows, located.mapping.col / tile.cols);
    most = std::max(most, bytes[place] += located.plain_bytes);
  }
  return static_cast<double>(most);
}

Blocking FitTile(Blocking tile, const View& view, Slots slots, double most_bytes) {
  for (const View::Part& part : view.parts) {
    if (static_cast<double>(slots[part.slot].matrix->plain_bytes()) <= most_bytes) continue;
    const View alone{view.shape, {part}};
    const std::vector<LocatedSlice> blocks = alone.Locate(slots);
    const Blocking grain = alone.CoarsestBlocking(slots);
    const Shape extent = part.mapping.target().shape();
    while (FullestTileBytes(blocks, {std::max(tile.rows, grain.rows),
                                     std::max(tile.cols, grain.cols)}) > most_bytes) {
      const int64_t down = CeilDiv(std::min(tile.rows, extent.rows), grain.rows);
      const int64_t across = CeilDiv(std::min(tile.cols, extent.cols), grain.cols);
      if (down == 1 && across == 1) break;
      (down >= across ? tile.rows : tile.cols) /= 2;
    }
  }
  return tile;
}

int64_t MostWholeRows(const View& view, Slots slots, double most_bytes) {
  const std::vector<LocatedSlice> blocks = view.Locate(slots);
  const int64_t fewest = view.CoarsestBlocking(slots).rows;
  int64_t rows = std::min(PowerOfTwoAtLeast(view.shape.rows), kMaxBlockSide);
  while (rows > fewest && FullestTileBytes(blocks, {rows, kMaxAxisLength}) > most_bytes) rows /= 2;
  return rows;
}

bool IsSliver(const View& view, Slots slots, double most_bytes) {
  constexpr double kLeastShare = 0.25;
  if (view.IsWhole(slots)) return false;
  double shown = 0;
  double touched = 0;
  for (const LocatedSlice& located : view.Locate(slots)) {
    shown += located.bytes();
    touched += static_cast<double>(located.plain_bytes);
  }
  return touched > most_bytes && shown < kLeastShare * touched;
}

}  // namespace cuboid
