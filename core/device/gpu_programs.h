#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/base/overloaded.h"
#include "core/task/task.h"

namespace cuboid {

// A cell program goes to a card as the arguments of a kernel, whose size is fixed.
inline constexpr size_t kMostGpuInstructions = 64;
inline constexpr size_t kMostGpuCellInputs = 16;

template <typename T>
concept HostOnlyStep = OneOf<T, DiagonalsStep, PatchStep, TakeStep, ReshapeStep, OrderStep,
                             PropagateStep, DistanceStep, RankProductStep>;

// Whether a GPU has all the kernels for the program.
bool RunsOnGpu(const Program& program);

// Q and R come from separate stages, and fit together only if those round alike.
bool IsQr(const Routine& routine);
bool IsQr(const Program& program);

// Of the block that each step makes.
std::vector<Kind> KindsOf(const Program& program);

}  // namespace cuboid
