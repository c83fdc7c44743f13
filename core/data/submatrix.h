#pragma once

#include <vector>

#include "core/base/geometry.h"
#include "core/data/block.h"

namespace cuboid {

// A non-empty window of a block, laid into a submatrix.
struct BlockSlice {
  Block block;
  WindowMap mapping;

  // All of a block, where `cells` begin.
  static BlockSlice At(const Block& block, const Region& cells) {
    return {block, {Region::Of(block.shape()), false, cells.rows.begin, cells.cols.begin}};
  }
};

// A rectangle of cells that refers to the blocks it is made of, without copying them. Cells that
// no slice covers are zero. Slices may differ in size, kind, element type and orientation; they
// come in no particular order, and do not overlap unless a kernel says that they may.
struct Submatrix {
  Shape shape;
  std::vector<BlockSlice> slices;

  static Submatrix Of(const Block& block) {
    return {block.shape(), {{block, {Region::Of(block.shape())}}}};
  }

  Submatrix Window(const Region& window) const {
    Submatrix part{window.shape(), {}};
    for (const BlockSlice& slice : slices) {
      const WindowMap mapping = slice.mapping.Within(window);
      if (!mapping.window.empty()) part.slices.push_back({slice.block, mapping});
    }
    return part;
  }

  Submatrix Transposed() const {
    Submatrix flipped{shape.Transposed(), slices};
    for (BlockSlice& slice : flipped.slices) slice.mapping = slice.mapping.Transposed();
    return flipped;
  }
};

}  // namespace cuboid
