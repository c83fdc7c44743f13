#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "core/task/task.h"

// The terms in which a step or a sink states what it reads, what it makes and what that costs.
// Work is counted in the flops that a dense product would do in the same time, so that one measured
// rate turns it into seconds on any worker.
namespace cuboid {

// To write or copy a byte of memory.
inline constexpr double kWorkPerByte = 8;
inline constexpr double kWorkPerInstruction = 15;  // and cell
inline constexpr double kWorkPerSparseCell = 60;

// A sparse block is built in arrays that double as they grow, and is then copied together.
inline constexpr double kSparseScratchFactor = 4;

// What a block of this many cells takes.
double BlockBytes(Shape shape, Kind kind, ElementType type, double cells);

// All that is known of a block before it is computed.
struct BlockEstimate {
  Shape shape;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  double cells = 0;
  // What a ranking leaves, however many such blocks are combined.
  double most_cells_per_row = std::numeric_limits<double>::infinity();

  double bytes() const { return BlockBytes(shape, kind, type, cells); }
};

// The same of a task's input.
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

struct JobCost {
  double work = 0;
  double flops = 0;          // of its products, counting only stored cells
  double scratch_bytes = 0;  // while it runs, with its result
  BlockEstimate result;
};

// What a program takes one of its inputs for.
enum class InputUse : uint8_t {
  kCells,    // a matrix, whose slices lie apart
  kFactor,   // the same, as one side of a product
  kInPlace,  // the same, read where it lies, so that no slice is transposed
  kTerms,    // partial results, which may overlap and are not transposed
  kStates,   // those of a reduction, so that each slice also has all rows
};

// Collects what a program's steps read, one after another. It throws if an index leads nowhere.
struct Wiring {
  void Reads(int32_t input, InputUse use);
  void Needs(int32_t source) const;

  std::span<const Step> earlier;
  std::vector<std::optional<InputUse>> uses;  // by input
};

// Runs a program on the forms of its blocks instead of on their cells.
struct TileModel {
  const InputSize& input(int32_t n) const { return *inputs[n]; }
  // Charges for making such a block. `cells` matters only if it is sparse.
  BlockEstimate Write(Shape shape, Kind kind, ElementType type, double cells = 0,
                      double work_per_cell = 0);

  Region tile;
  InputSizes inputs;
  double streamed_cells = 0;        // of the sum of the rounds, if the product came in rounds
  std::vector<BlockEstimate> made;  // by the steps so far
  JobCost cost;
};

// These throw where a kernel would be given what it cannot take.
void RequireCountable(Shape shape, Kind kind);
void RequireBlock(Shape shape, Kind kind);
void RequireShape(const char* what, Shape shape, Shape wanted);
void RequireKind(const char* what, const BlockEstimate& block, Kind wanted);
void RequireBroadcast(Shape shape, Shape to);
void RequireRanking(const Ranking& ranking);

}  // namespace cuboid
