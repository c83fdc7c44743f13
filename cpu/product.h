#pragma once

#include <memory>

#include "core/data/block.h"
#include "core/data/submatrix.h"

namespace cuboid {

// One side of a product. The first product that needs it repacked does that, and later ones reuse
// the work: share a factor between all tiles that multiply it, always on the same side.
// Thread-safe. What it keeps comes from that first product's pool.
class Factor {
 public:
  // Slices of another kind or type are converted.
  // Two dense ones that ask for it are multiplied by Strassen's algorithm, if they are large
  // enough.
  Factor(Submatrix submatrix, Kind kind, ElementType type, bool strassen = false);
  ~Factor();

 private:
  friend Block Multiply(const Factor& left, const Factor& right, MemoryPool& pool);
  friend Block MultiplyOnto(const Block& sum, const Factor& left, const Factor& right,
                            MemoryPool& pool);
  friend Block SampleProduct(const Block& pattern, const Factor& left, const Factor& right,
                             MemoryPool& pool);

  struct State;
  std::unique_ptr<State> state_;
};

// left @ right on the calling thread, in the type that both have. The result is sparse, without
// stored zeros, if both are, and else dense. The inner length may be 0, or exceed `kMaxBlockSide`.
// Sparse × sparse takes time in proportion to the cells that meet, however large the shapes.
Block Multiply(const Factor& left, const Factor& right, MemoryPool& pool);

// sum + left @ right, in the type of the sum. A dense sum is overwritten, so nobody else may have
// seen it.
Block MultiplyOnto(const Block& sum, const Factor& left, const Factor& right, MemoryPool& pool);

// The cells of left @ right.T at the stored cells of the sparse `pattern`, zeros included. The
// factors are of one kind and one type, which the result has too, and serve no other product.
Block SampleProduct(const Block& pattern, const Factor& left, const Factor& right,
                    MemoryPool& pool);

}  // namespace cuboid
