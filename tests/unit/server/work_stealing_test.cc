#include "server/execution/work_stealing.h"

#include <gtest/gtest.h>

namespace cuboid {
namespace {

constexpr WorkerId kStraggler = 1;
constexpr WorkerId kHelper = 0;

// Each tile reads a block of its own.
Task TaskOf(int32_t tiles, int64_t block_bytes) {
  Task task;
  for (int32_t n = 0; n < tiles; ++n) {
    task.inputs.push_back({{1, 1}, {{.block = {{1, n}, kStraggler}, .bytes = block_bytes}}});
    task.tiles.push_back({{{n, n + 1}, {0, 1}}, {n}});
  }
  return task;
}

// The straggler takes 3 s a tile, and the helper 1 s.
StealEstimate AfterTiles(int64_t finished, int64_t begun, int64_t limit) {
  return {{finished, begun, limit}, 3 * (static_cast<double>(finished) + 0.5), kHelper, 1, 1e9};
}

TEST(WorkStealing, BothEndTogether) {
  // Of the 20 tiles that are left, the straggler does 5 while the helper does 15.
  EXPECT_EQ(FairLimit({.tasks = {TaskOf(30, 1000)}}, AfterTiles(10, 12, 30)), 15);
}

TEST(WorkStealing, WhatIsBegunStays) {
  EXPECT_EQ(FairLimit({.tasks = {TaskOf(30, 1000)}}, AfterTiles(10, 20, 30)), 20);
}

TEST(WorkStealing, NothingMovesThatTakesLongerToSendThanToCompute) {
  EXPECT_EQ(FairLimit({.tasks = {TaskOf(30, 4'000'000'000)}}, AfterTiles(10, 12, 30)), 30);
}

TEST(WorkStealing, ATaskThatFoldsItsTilesMovesWhole) {
  const TaskBatch batch{.program = {.sink = ReduceSink{}},
                        .tasks = {TaskOf(12, 1), TaskOf(6, 1), TaskOf(12, 1)}};
  EXPECT_EQ(FairLimit(batch, AfterTiles(10, 12, 30)), 18);
  const std::vector<Task> taken = TasksFor(batch, {18, 30});
  ASSERT_EQ(taken.size(), 1);
  EXPECT_EQ(taken[0].tiles.size(), 12);
}

TEST(WorkStealing, ADividedTaskNamesOnlyTheBlocksOfItsTiles) {
  const std::vector<Task> taken = TasksFor({.tasks = {TaskOf(4, 1), TaskOf(4, 1)}}, {3, 6});
  ASSERT_EQ(taken.size(), 2);
  EXPECT_EQ(taken[0].tiles.at(0).region.rows, (Range{3, 4}));
  EXPECT_EQ(taken[1].tiles.size(), 2);
  EXPECT_EQ(taken[1].inputs[1].slices.size(), 1);
  EXPECT_TRUE(taken[1].inputs[2].slices.empty());
}

}  // namespace
}  // namespace cuboid
