#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <variant>
#include <vector>

#include "core/task/task.h"

// What a worker does for a batch, as data. Its executor runs this graph, and the planner's
// simulator prices the same one.
//
// A job makes one buffer from those of the jobs that it `needs`. A buffer lives until the last job
// that needs it has ended. The graph alone decides what is added to what, so no result depends on
// which thread was faster.
namespace cuboid {

using JobId = int32_t;
inline constexpr JobId kNoJob = -1;

// Gets a block from memory, from the disk or from another worker.
struct FetchJob {
  const SliceRef* slice = nullptr;  // the first of that block
  bool remote = false;
};
// Lays the blocks of its fetches, one for each slice, into one of the task's inputs.
struct GatherJob {
  const SubmatrixRef* input = nullptr;
  int32_t position = 0;  // among the program's inputs
};
// These two need a gather for each of the program's inputs and then a sum of rounds, any of which
// may be `kNoJob`. The first adds one round of a streamed product to that sum, in place.
struct RoundJob {
  const Tile* tile = nullptr;
};
// Runs the steps, and the sink's part for one tile.
struct TileJob {
  const Tile* tile = nullptr;
};
// Adds the second sum of rounds to the first, in place.
struct SumJob {};
// Each lane's total over a tile of a scan.
struct TotalsJob {};
// Merges two partial results of the sink. Each covers some cells of the output.
struct CombineJob {
  Region first, second, result;
};
// Cuts a result into blocks and stores them. It also needs a scan's carry, or `kNoJob`.
struct EmitJob {
  Region cells;    // of the result
  Region written;  // around those
};

struct Job {
  std::variant<FetchJob, GatherJob, RoundJob, TileJob, SumJob, TotalsJob, CombineJob, EmitJob> work;
  const Task* task = nullptr;
  int32_t group = 0;
  Range needs;  // in the graph's list
};

// The jobs that one tile adds, or one round of it. Groups start in order, and each only once all
// that are `tiles_ahead` or more before it have ended. That bounds the memory in use.
struct JobGroup {
  JobId end = 0;
  int64_t tiles_begun = 0;  // with it: no other worker can take those any more
  bool ends_tile = false;
};

struct JobGraph {
  std::vector<Job> jobs;  // each after those that it needs
  std::vector<JobId> needs;
  std::vector<JobGroup> groups;
  // How many of its tiles and rounds the thread that receives it computes itself, which saves two
  // switches between threads. Of a tiny batch it computes all, and so never waits for a larger
  // one's.
  enum class Inline : uint8_t { kNone, kFirst, kAll };
  Inline runs_inline = Inline::kNone;

  std::span<const JobId> NeedsOf(JobId job) const {
    return std::span(needs).subspan(jobs[job].needs.begin, jobs[job].needs.size());
  }
};

// For tasks that run on `worker`. It points into them.
JobGraph BuildJobGraph(const Program& program, std::span<const Task> tasks, WorkerId worker);

// How many of a batch's fetches wait for the disk or the network at once.
constexpr int FetchesAtOnce(int threads) { return std::max(4, threads / 2); }

}  // namespace cuboid
