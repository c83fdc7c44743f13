#include "optimizer/layout/view.h"

#include <algorithm>

namespace cuboid {

View View::Transposed() const {
  View flipped{shape.Transposed(), parts};
  for (Part& part : flipped.parts) part.mapping = part.mapping.Transposed();
  return flipped;
}

bool View::IsWhole(Slots slots) const {
  return parts.size() == 1 && parts[0].mapping.target() == Region::Of(shape) &&
         parts[0].mapping.window == Region::Of(slots[parts[0].slot].type.shape);
}

Blocking View::CoarsestBlocking(Slots slots) const {
  Blocking coarsest;
  for (const auto& [slot, mapping] : parts) {
    const Blocking stored = slots[slot].blocking;
    const Blocking seen = mapping.transposed ? stored.Transposed() : stored;
    coarsest = {std::max(coarsest.rows, seen.rows), std::max(coarsest.cols, seen.cols)};
  }
  return coarsest;
}

std::vector<LocatedSlice> View::Locate(const Region& region, Slots slots) const {
  std::vector<LocatedSlice> found;
  for (const auto& [slot, part] : parts) {
    const WindowMap wanted = part.Within(region);
    const Matrix& matrix = *slots[slot].matrix;
    for (const BlockEntry* block : matrix.BlocksIn(wanted.window)) {
      const Region cells = matrix.CellsOf(*block);
      const Region shared = cells.Intersect(wanted.window);
      Region place = shared.RelativeTo(wanted.window);
      if (wanted.transposed) place = place.Transposed();
      found.push_back({block,
                       {shared.RelativeTo(cells), wanted.transposed, wanted.row + place.rows.begin,
                        wanted.col + place.cols.begin},
                       slot,
                       shared.shape().area() / cells.shape().area(),
                       matrix.PlainBytesOf(*block)});
    }
  }
  return found;
}

Placement View::Where(Slots slots, const Cluster& cluster) const {
  std::vector<Holding> holdings;
  for (const LocatedSlice& located : Locate(slots))
    holdings.push_back({located.mapping.target(), located.block});
  return PlacementOf(shape, holdings, cluster);
}

}  // namespace cuboid
