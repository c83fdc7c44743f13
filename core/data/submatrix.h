#pragma once

#include <vector>

#include "core/base/geometry.h"
#include "core/data/block.h"

namespace cuboid {

// A non-empty window of a block, laid into a mosaic.
struct Patch {
  Block block;
  Overlay overlay;
};

// A rectangle of cells that refers to the blocks it is made of, without copying them. Cells that
// no patch covers are zero. Patches may differ in size, kind, element type and orientation; they
// come in no particular order, and do not overlap unless a kernel says that they may.
struct Mosaic {
  Shape shape;
  std::vector<Patch> patches;

  static Mosaic Of(const Block& block) {
    return {block.shape(), {{block, {Region::Of(block.shape())}}}};
  }

  // Two blocks of one shape on top of each other, for a kernel that combines overlapping patches.
  static Mosaic Pile(const Block& first, const Block& second) {
    const Overlay whole{Region::Of(first.shape())};
    return {first.shape(), {{first, whole}, {second, whole}}};
  }

  Mosaic Window(const Region& window) const {
    Mosaic part{window.shape(), {}};
    for (const Patch& patch : patches) {
      const Overlay overlay = patch.overlay.Within(window);
      if (!overlay.window.empty()) part.patches.push_back({patch.block, overlay});
    }
    return part;
  }

  Mosaic Transposed() const {
    Mosaic flipped{shape.Transposed(), patches};
    for (Patch& patch : flipped.patches) patch.overlay = patch.overlay.Transposed();
    return flipped;
  }
};

}  // namespace cuboid
