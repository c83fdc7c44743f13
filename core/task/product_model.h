#pragma once

#include "core/task/tile_model.h"

// The form and the cost of a product, for each pair of kinds.
namespace cuboid {

// What Strassen's algorithm holds, in tiles: packed operands, temporaries, a term and the sum.
inline constexpr double kStrassenCopies = 7;

// Throws unless the operands fit each other and give this `shape`.
BlockEstimate ModelProduct(const MultiplyStep& step, const InputSize& left, const InputSize& right,
                           Shape shape, TileModel& model);

// Likewise for left @ right.T at the cells of the pattern.
BlockEstimate ModelSampledProduct(const SddmmStep& step, const BlockEstimate& pattern,
                                  const InputSize& left, const InputSize& right, TileModel& model);

// The copy of a product's input that its first tiles make together, and all its tiles share.
struct Packing {
  double bytes = 0;
  double scratch_bytes = 0;  // besides, while it is made
};
Packing PackingOf(const Program& program, InputSizes inputs, int32_t input);

}  // namespace cuboid
