#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "cpu/shared_work.h"

namespace cuboid {

enum class Side : uint8_t { kLeft, kRight };

// One side of sparse @ sparse, as blocks that each have whole rows. Its inner axis, which may be
// longer than any block, is cut into slabs at the multiples of `kMaxBlockSide`. A slab of the right
// side is cut further into bands of rows, which follow the stored blocks: those are then read in
// place, or else many threads assemble them at once. Thread-safe.
class SparseFactor {
 public:
  struct Band {
    int64_t begin = 0;  // on the inner axis
    Submatrix cells;
    std::optional<Block> block;
  };

  // The slices are of any kind and type. Nothing is copied yet.
  SparseFactor(const Submatrix& factor, Side side);

  // Makes each band's block, unless that has been done. Concurrent callers share the work.
  void Pack(ElementType type, MemoryPool& pool);

  Shape shape() const { return shape_; }
  int64_t band_length() const { return band_length_; }  // a power of two
  // In order. Only those that a slice touches exist.
  std::span<const Band> bands() const { return bands_; }

 private:
  Shape shape_;
  int64_t band_length_;
  std::vector<Band> bands_;
  SharedWork packing_;
};

// left @ right by Gustavson's algorithm. Both have been packed in this type.
Block MultiplySparse(const SparseFactor& left, const SparseFactor& right, ElementType type,
                     MemoryPool& pool);

}  // namespace cuboid
