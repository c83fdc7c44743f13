#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/data/matrix.h"
#include "optimizer/layout/placement.h"

namespace cuboid {

// A matrix that a plan reads or writes.
struct Slot {
  std::string name;
  MatrixType type;
  Blocking blocking;
  // For one that a stage writes, the blocks that it is expected to have, until it has been written.
  MatrixPtr matrix;
  bool is_source = false;
  // The workers that are expected to have its blocks on their cards.
  std::set<WorkerId> on_cards;
};
using SlotId = int32_t;
using Slots = std::span<const Slot>;

// A window of a block that exists, laid into a region of a view.
struct LocatedSlice {
  const BlockEntry* block = nullptr;
  WindowMap mapping;
  SlotId slot = 0;
  double share = 1;         // of the block's area
  int64_t plain_bytes = 0;  // of the whole block

  double bytes() const { return share * static_cast<double>(plain_bytes); }
};

// A rectangle of cells made of windows of slots. Transposes, slices and stacks only make views.
struct View {
  struct Part {
    SlotId slot = 0;
    WindowMap mapping;
  };

  Shape shape;
  std::vector<Part> parts;

  static View Of(SlotId slot, Shape shape) { return {shape, {{slot, {Region::Of(shape)}}}}; }

  View Transposed() const;
  bool is_transposed() const { return !parts.empty() && parts.front().mapping.transposed; }
  // Whether it is all of one slot, transposed or not.
  bool IsWhole(Slots slots) const;
  Blocking CoarsestBlocking(Slots slots) const;

  // The blocks under `region`.
  std::vector<LocatedSlice> Locate(const Region& region, Slots slots) const;
  std::vector<LocatedSlice> Locate(Slots slots) const { return Locate(Region::Of(shape), slots); }
  Placement Where(Slots slots, const Cluster& cluster) const;
};

}  // namespace cuboid
