#include "core/task/job_graph.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

namespace cuboid {
namespace {

constexpr WorkerId kHere = 0;
constexpr WorkerId kThere = 1;
constexpr Shape kTile{4, 4};

SubmatrixRef InputOf(int64_t block, WorkerId holder = kHere) {
  return {kTile, {{{{1, block}, holder}, {Region::Of(kTile)}}}};
}

// Tiles one below another, each with an input of its own.
Task ColumnOfTiles(int32_t tiles, int32_t threads) {
  Task task{.threads = threads};
  for (int32_t n = 0; n < tiles; ++n) {
    task.inputs.push_back(InputOf(n));
    task.tiles.push_back({Region::Of(kTile).Shifted(n * kTile.rows, 0), {n}});
  }
  return task;
}

template <typename Work>
int64_t Count(const JobGraph& graph) {
  return std::ranges::count_if(
      graph.jobs, [](const Job& job) { return std::holds_alternative<Work>(job.work); });
}

// The most jobs of this kind that must run one after another.
template <typename Work>
int LongestChain(const JobGraph& graph) {
  std::vector<int> lengths(graph.jobs.size());
  for (JobId job = 0; job < std::ssize(lengths); ++job) {
    for (const JobId need : graph.NeedsOf(job)) {
      EXPECT_LT(need, job);
      if (need != kNoJob) lengths[job] = std::max(lengths[job], lengths[need]);
    }
    lengths[job] += std::holds_alternative<Work>(graph.jobs[job].work) ? 1 : 0;
  }
  return std::ranges::max(lengths);
}

TEST(JobGraph, ThreadsShareTheCombiningOfAReduction) {
  const Program program{{ReadStep{}}, ReduceSink{{.shape = {512, 4}}}};
  // A run's tree, and then run after run.
  for (const auto& [threads, chain] : {std::pair(1, 127), {16, 4 + 7}, {128, 7}}) {
    const Task task = ColumnOfTiles(128, threads);
    const JobGraph graph = BuildJobGraph(program, {&task, 1}, kHere);
    EXPECT_EQ(Count<CombineJob>(graph), 127);
    EXPECT_EQ(Count<EmitJob>(graph), 1);
    EXPECT_EQ(LongestChain<CombineJob>(graph), chain) << threads;
  }
}

TEST(JobGraph, OnlyTheCarriesOfAScanWaitForEachOther) {
  const Task task = ColumnOfTiles(50, 8);
  const JobGraph graph = BuildJobGraph({{ReadStep{}}, ScanSink{}}, {&task, 1}, kHere);
  EXPECT_EQ(Count<EmitJob>(graph), 50);
  EXPECT_EQ(LongestChain<EmitJob>(graph), 1);
  EXPECT_EQ(LongestChain<TotalsJob>(graph), 1);
  EXPECT_EQ(LongestChain<CombineJob>(graph), 48);
}

TEST(JobGraph, RoundsAddInPlaceToAsFewSumsAsKeepTheThreadsBusy) {
  for (const auto& [threads, sums] : {std::pair(1, 1), {7, 8}, {1000, 64}}) {
    Task task{.tiles = {{Region::Of(kTile), {kNoInput, kNoInput}}}, .threads = threads};
    for (int32_t round = 0; round < 64; ++round) {
      task.inputs.insert(task.inputs.end(), 2, InputOf(round));
      task.rounds.push_back({{Region::Of(kTile), {2 * round, 2 * round + 1}}});
    }
    const JobGraph graph = BuildJobGraph({{MultiplyStep{0, 1}}}, {&task, 1}, kHere);
    EXPECT_EQ(Count<SumJob>(graph), sums - 1);
    EXPECT_EQ(LongestChain<RoundJob>(graph), 64 / sums);
    EXPECT_EQ(1 << LongestChain<SumJob>(graph), sums);
  }
}

TEST(JobGraph, AnotherWorkersBlockIsKeptBetweenUsesAndOnesOwnIsNot) {
  for (const auto& [holder, fetches] : {std::pair(kThere, 4), {kHere, 5}}) {
    Task task = ColumnOfTiles(5, 1);
    task.inputs.front() = task.inputs.back() = InputOf(0, holder);
    EXPECT_EQ(Count<FetchJob>(BuildJobGraph({{ReadStep{}}}, {&task, 1}, kHere)), fetches);
  }
}

}  // namespace
}  // namespace cuboid
