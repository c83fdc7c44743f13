#include "core/task/job_graph.h"

#include <array>
#include <limits>
#include <map>
#include <utility>

#include "core/task/sink_rules.h"
#include "core/task/step_rules.h"

namespace cuboid {
namespace {

constexpr double kTinyBatchBytes = 1 << 19;
constexpr double kSmallBatchBytes = 1 << 22;

// A factorization makes its operands dense.
double BytesTouched(const Program& program, std::span<const Task> tasks) {
  const bool factors = IsFactorization(program);
  double bytes = 0;
  for (const Task& task : tasks) {
    for (const Tile& tile : task.tiles) bytes += tile.region.shape().area() * sizeof(double);
    for (const SubmatrixRef& input : task.inputs) {
      if (factors) bytes += input.shape.area() * sizeof(double);
      for (const SliceRef& slice : input.slices)
        bytes += slice.share * static_cast<double>(slice.bytes);
    }
  }
  return bytes;
}

// Combines results in the order in which they come: pairwise within runs of `width`, so that as
// many threads share the work, and then run after run, so that few results wait at once.
class CombineTree {
 public:
  struct Partial {
    JobId job = kNoJob;
    Region cells;
    int64_t leaves = 1;
  };

  explicit CombineTree(int64_t width) : width_(width) {}

  // `combine` adds the job for two partials, and gives its result.
  void Add(const Partial& leaf, const auto& combine) {
    open_.push_back(leaf);
    while (open_.size() > 1 && open_.back().leaves >= std::min(width_, open_.end()[-2].leaves))
      CombineLastTwo(combine);
  }

  Partial Finish(const auto& combine) {
    while (open_.size() > 1) CombineLastTwo(combine);
    return open_.front();
  }

 private:
  void CombineLastTwo(const auto& combine) {
    const Partial second = open_.back();
    open_.pop_back();
    Partial& first = open_.back();
    const int64_t leaves = first.leaves + second.leaves;
    first = combine(first, second);
    first.leaves = leaves;
  }

  int64_t width_;
  std::vector<Partial> open_;
};

// Adds the jobs of one task.
class TaskExpander {
 public:
  TaskExpander(const Program& program, const Task& task, WorkerId worker, JobGraph& graph)
      : program_(program),
        task_(task),
        worker_(worker),
        mode_(ModeOf(program.sink)),
        graph_(graph),
        first_group_(group()),
        inputs_(task.inputs.size()) {}

  void Expand() {
    NoteLastUses();
    // A tile's rounds take turns among so many sums that each thread can add to one of its own.
    const int64_t tiles = std::ssize(task_.tiles);
    const int64_t wanted = task_.threads > 1 ? CeilDiv(task_.threads + 1, tiles) : 1;
    const int64_t chains = std::min(wanted, std::ssize(task_.rounds));
    std::vector<JobId> sums(tiles * chains, kNoJob);
    for (int64_t round = 0; round < std::ssize(task_.rounds); ++round) {
      for (int64_t n = 0; const Tile& tile : task_.rounds[round]) {
        JobId& sum = sums[n++ * chains + round % chains];
        sum = Add(RoundJob{&tile}, NeedsOf(tile, sum));
        EndGroup(/*ends_tile=*/false);
      }
    }
    for (int64_t n = 0; const Tile& tile : task_.tiles) {
      const JobId sum = chains > 0 ? AddUp(std::span(sums).subspan(n++ * chains, chains)) : kNoJob;
      std::vector<JobId> needs = NeedsOf(tile, sum);
      if (task_.holds_inputs && &tile == &task_.tiles.back()) {
        for (const InputState& input : inputs_) needs.push_back(input.gather);
      }
      AddSink(Add(TileJob{&tile}, needs), TargetOf(program_.sink, task_, tile));
      EndGroup(/*ends_tile=*/true);
    }
  }

 private:
  struct InputState {
    JobId gather = kNoJob;
    int32_t last_group = 0;
  };
  struct BlockState {
    JobId fetch = kNoJob;
    int32_t last_group = 0;
  };
  // Of the tiles that are folded or scanned together.
  struct Run {
    CombineTree partials;
    int64_t tiles_left = 0;
    JobId carry = kNoJob;
  };

  int32_t group() const { return static_cast<int32_t>(graph_.groups.size()); }

  Run& RunOf(const SinkTarget& target) {
    const Region& key = mode_ == SinkMode::kScan ? target.lanes : target.written;
    const int64_t width = target.in_place ? 1 : PowerOfTwoAtLeast(task_.threads);
    return runs_.try_emplace(key, CombineTree(width)).first->second;
  }

  void NoteLastUses() {
    int32_t at = first_group_;
    const auto note = [&](const std::vector<Tile>& pass) {
      for (const Tile& tile : pass) {
        for (const int32_t input : tile.inputs) {
          if (input != kNoInput) inputs_[input].last_group = at;
        }
        ++at;
      }
    };
    std::ranges::for_each(task_.rounds, note);
    note(task_.tiles);
    if (mode_ == SinkMode::kStore) return;
    for (const Tile& tile : task_.tiles) ++RunOf(TargetOf(program_.sink, task_, tile)).tiles_left;
  }

  JobId Add(decltype(Job::work) work, std::span<const JobId> needs = {}) {
    const int64_t begin = std::ssize(graph_.needs);
    graph_.needs.insert(graph_.needs.end(), needs.begin(), needs.end());
    graph_.jobs.push_back({work, &task_, group(), {begin, std::ssize(graph_.needs)}});
    return static_cast<JobId>(graph_.jobs.size() - 1);
  }

  void EndGroup(bool ends_tile) {
    const int64_t all_at_once = group() == first_group_ ? std::ssize(task_.tiles) : 0;
    graph_.groups.push_back({static_cast<JobId>(graph_.jobs.size()),
                             IsDivisible(task_, program_) ? 1 : all_at_once, ends_tile});
  }

  // CuboidMM's repartition. Another worker's block is fetched once, and kept from one input to the
  // next. This worker's own is let go in between, so that it can be spilled.
  JobId Fetch(const SliceRef& slice, int32_t last_group) {
    const bool remote = slice.block.holder != worker_;
    BlockState& block = blocks_[slice.block.id];
    if (block.fetch == kNoJob || (!remote && !task_.holds_inputs && block.last_group + 1 < group()))
      block.fetch = Add(FetchJob{&slice, remote});
    block.last_group = std::max(block.last_group, last_group);
    return block.fetch;
  }

  JobId Gather(int32_t index, int32_t position) {
    InputState& input = inputs_[index];
    if (input.gather != kNoJob) return input.gather;
    std::vector<JobId> fetches;
    fetches.reserve(task_.inputs[index].slices.size());
    for (const SliceRef& slice : task_.inputs[index].slices)
      fetches.push_back(Fetch(slice, input.last_group));
    return input.gather = Add(GatherJob{&task_.inputs[index], position}, fetches);
  }

  std::vector<JobId> NeedsOf(const Tile& tile, JobId sum) {
    std::vector<JobId> needs(tile.inputs.size() + 1, kNoJob);
    for (int32_t n = 0; n < std::ssize(tile.inputs); ++n) {
      if (tile.inputs[n] != kNoInput) needs[n] = Gather(tile.inputs[n], n);
    }
    needs.back() = sum;
    return needs;
  }

  JobId AddUp(std::span<const JobId> sums) {
    const auto add = [this](const CombineTree::Partial& first, const CombineTree::Partial& second) {
      return CombineTree::Partial{Add(SumJob{}, std::array{first.job, second.job})};
    };
    CombineTree tree(std::numeric_limits<int64_t>::max());
    for (const JobId sum : sums) tree.Add({sum}, add);
    return tree.Finish(add).job;
  }

  void AddSink(JobId tile, const SinkTarget& target) {
    switch (mode_) {
      case SinkMode::kStore:
        Add(EmitJob{target.cells, target.written}, std::array{tile, kNoJob});
        return;
      case SinkMode::kFold:
        Fold(tile, target);
        return;
      case SinkMode::kScan:
        Scan(tile, target);
        return;
    }
  }

  void Fold(JobId tile, const SinkTarget& target) {
    const auto combine = [&](const CombineTree::Partial& first,
                             const CombineTree::Partial& second) {
      const Region cells = target.in_place ? target.written : Hull(first.cells, second.cells);
      const CombineJob job{first.cells, second.cells, cells};
      return CombineTree::Partial{Add(job, std::array{first.job, second.job}), cells};
    };
    Run& run = RunOf(target);
    run.partials.Add({tile, target.cells}, combine);
    if (--run.tiles_left > 0) return;
    const CombineTree::Partial all = run.partials.Finish(combine);
    Add(EmitJob{all.cells, target.written}, std::array{all.job, kNoJob});
  }

  // Only the carries wait for each other, and each is one row.
  void Scan(JobId tile, const SinkTarget& target) {
    Run& run = RunOf(target);
    const JobId carry = run.carry;
    if (--run.tiles_left > 0) {
      run.carry = Add(TotalsJob{}, std::array{tile});
      if (carry != kNoJob)
        run.carry =
            Add(CombineJob{target.lanes, target.lanes, target.lanes}, std::array{carry, run.carry});
    }
    Add(EmitJob{target.cells, target.written}, std::array{tile, carry});
  }

  const Program& program_;
  const Task& task_;
  const WorkerId worker_;
  const SinkMode mode_;
  JobGraph& graph_;
  const int32_t first_group_;
  std::vector<InputState> inputs_;
  std::map<ObjectId, BlockState> blocks_;
  std::map<Region, Run> runs_;
};

}  // namespace

JobGraph BuildJobGraph(const Program& program, std::span<const Task> tasks, WorkerId worker) {
  JobGraph graph;
  for (const Task& task : tasks) TaskExpander(program, task, worker, graph).Expand();
  const double bytes = BytesTouched(program, tasks);
  if (bytes < kTinyBatchBytes) {
    graph.runs_inline = JobGraph::Inline::kAll;
  } else if (bytes < kSmallBatchBytes && std::ssize(graph.groups) <= tasks.front().threads) {
    graph.runs_inline = JobGraph::Inline::kFirst;
  }
  return graph;
}

}  // namespace cuboid
