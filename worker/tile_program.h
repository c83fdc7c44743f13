#pragma once

#include <memory>
#include <optional>
#include <span>

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "core/task/tile_model.h"
#include "cpu/product.h"
#include "cpu/team.h"

namespace cuboid {

// One of a task's inputs, with its blocks at hand. The tiles of the task share it.
struct LoadedInput {
  Submatrix submatrix;
  InputSize size;
  std::unique_ptr<Factor> factor;  // if a product reads it
};
// By the program's inputs; null for one that the tile does not read.
using LoadedInputs = std::span<const LoadedInput* const>;

// Readies the blocks of `input`'s slices for the step that reads the program's input number
// `position`. Throws an `Error` if a block is not what the task takes it for.
LoadedInput PrepareInput(const Program& program, int32_t position, const SubmatrixRef& input,
                         Submatrix blocks);

// The cells that a ranking passes over, as its kernels take them. `input` may be `kNoInput`.
std::optional<Block> ExcludedBy(LoadedInputs inputs, int32_t input, MemoryPool& pool);

// Runs the program's steps for one tile, and returns the last one's block. Only a routine and a
// ranked product share their work with the team. A `product` stands for the program's one multiply
// step.
Block RunSteps(const Program& program, const Region& tile, LoadedInputs inputs,
               const std::optional<Block>& product, Team& team);

// Runs only that step, and adds it to the sum of the rounds before, which it may overwrite.
// The sum has the type that suits that many `rounds` in all.
Block RunProduct(const Program& program, LoadedInputs inputs, const std::optional<Block>& sum,
                 int64_t rounds, MemoryPool& pool);

}  // namespace cuboid
