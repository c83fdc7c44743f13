#pragma once

#include <optional>

#include "core/device/subcuboid_split.h"
#include "core/device/task_cuboid.h"
#include "gpu/card.h"
#include "gpu/task_output.h"

namespace cuboid::gpu {

// One task on one card.
struct Job {
  Card& card;
  const Host& host;
  const Program& program;
  const Task& task;
  const TaskCuboid& cuboid;
  std::optional<int64_t> strassen_cutoff;
};

// Runs a task with dense tiles by algorithm 1 of "DistME: A Fast and Elastic Distributed Matrix
// Computation Engine using GPUs". A subcuboid's part of C stays on the card while the task goes
// along k. At each step one operand goes as a chunk, and the other is streamed past it in strips,
// each on a stream of its own. Then the rest of the program runs on that part's tiles.
void StreamSubcuboids(const Job& job, const SubcuboidPlan& plan, TaskOutput& output);

// Runs a task that multiplies two sparse operands, within about this much of the card's memory.
// As many columns of tiles as fit stay on the card, and the left operand is streamed past them in
// bands of rows, so thin that cuSPARSE's workspace fits too. Returns the split that this comes to.
CuboidSplit StreamSparseProduct(const Job& job, double memory, TaskOutput& output);

}  // namespace cuboid::gpu
