#pragma once

#include <vector>

#include "core/task/tile_model.h"

// Each step says once what it reads, what it makes and what that costs. The workers' checks, the
// cost model and the count of flops all come from that. Where a kernel would be given what it
// cannot take, these throw an `Error`.
namespace cuboid {

// Checks what holds for a program whatever its tiles: that its indices lead somewhere, that its
// constants are in range, and that each of its inputs has one reader.
std::vector<InputUse> InputUsesOf(const Program& program, int64_t input_count);

// These take a program that has passed.

// Its one product, for one round. `sum_cells` are those of the rounds before.
JobCost ModelRound(const Program& program, const Region& tile, InputSizes inputs, double sum_cells);
// All its steps and its sink. `sum_cells` are those of all rounds, if there were any.
JobCost ModelTile(const Program& program, const Region& tile, InputSizes inputs, double sum_cells);

// Whether each tile is one factorization, which idle threads help with.
bool IsFactorization(const Program& program);

}  // namespace cuboid
