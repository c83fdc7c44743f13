#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/base/cancellation.h"
#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/task/task.h"
#include "cpu/product.h"

namespace cuboid {

// A `SubmatrixRef` with its blocks at hand. The tiles of a task share it.
struct LoadedInput {
  Submatrix submatrix;
  std::unique_ptr<Factor> factor;  // if a product reads it
  double cells = 0;                // an estimate of the cells stored in it
};
// Null for an input that a tile does not read.
using LoadedInputs = std::span<const std::shared_ptr<const LoadedInput>>;

// Readies `submatrix` for the step that reads the program's input number `input`.
std::shared_ptr<const LoadedInput> PrepareInput(const Program& program, int32_t input,
                                                Submatrix submatrix);

// Runs the program's steps for one tile, on this thread, and returns the last one's block.
// A `product` stands for the program's one multiply step.
Block RunSteps(const Program& program, const Region& tile, LoadedInputs inputs,
               const std::optional<Block>& product, MemoryPool& pool,
               const CancellationPoint& cancellation);

// Runs only that step, and adds it to the sum of the rounds before, which it may overwrite.
// The sum has the type that suits that many `rounds` in all.
Block RunProduct(const Program& program, LoadedInputs inputs, const std::optional<Block>& sum,
                 int64_t rounds, MemoryPool& pool);

// The arithmetic of the program's products on these inputs, counting only stored cells.
double CountFlops(const Program& program, const Region& tile, LoadedInputs inputs);

}  // namespace cuboid
