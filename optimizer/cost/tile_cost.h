#pragma once

#include <span>

#include "optimizer/plan/plan.h"

// What the kernels take for one tile. Work is counted in the flops that a dense product would do in
// the same time, so that one measured rate turns it into seconds on any worker.
namespace cuboid {

// To write or copy a byte of memory.
inline constexpr double kWorkPerByte = 8;

// A sparse block is built in arrays that double as they grow, and is then copied together.
inline constexpr double kSparseScratchFactor = 4;

// What Strassen's algorithm holds, in tiles: packed operands, temporaries, a term and the sum.
inline constexpr double kStrassenCopies = 7;

// What the kernels' costs depend on, of a task's input.
struct InputSize {
  Shape shape;
  double cells = 0;
  double stored_bytes = 0;
  bool is_one_block = false;
  bool is_transposed = false;

  static InputSize Of(const SubmatrixRef& input);
};
// By the program's inputs; null for one that the tile does not read.
using InputSizes = std::span<const InputSize* const>;

struct TileCost {
  double work = 0;
  double flops = 0;
  double scratch_bytes = 0;  // while it runs, with its result
  double cells = 0;          // of its result
  double bytes = 0;
};

// The copy of a product's input that its first tile makes, and all its tiles share.
double PackedBytes(const Program& program, InputSizes inputs, int32_t input);

// What it takes besides, while it is made, if both operands are sparse: the cells, sorted by row.
double SortingBytes(const InputSize& input, double packed_bytes);

// Of the stage's one product, in one round.
TileCost EffortOfRound(const Stage& stage, InputSizes inputs);
// Of all its steps and its sink. `streamed_cells` are those of the sum of the rounds, if any.
TileCost EffortOfTile(const Stage& stage, const Region& tile, InputSizes inputs,
                      double streamed_cells);

// What a block of this many cells takes.
double BlockBytes(Shape shape, Kind kind, ElementType type, double cells);

}  // namespace cuboid
