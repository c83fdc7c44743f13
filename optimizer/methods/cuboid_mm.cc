#include <algorithm>
#include <cmath>
#include <limits>

#include "optimizer/methods/methods.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

constexpr size_t kGridsTried = 4;
// With this many pieces of work for each thread, the last one to end costs little.
constexpr double kPiecesPerThread = 8;

int64_t Between1And(int64_t most, double count) {
  return static_cast<int64_t>(std::clamp(std::ceil(count), 1.0, Real(most)));
}

class Proposer {
 public:
  explicit Proposer(const ProductSpace& space)
      : space_(space),
        memory_(space.cluster().stage_memory_bytes()),
        threads_(std::ranges::max(space.cluster().workers, {}, &Cluster::Member::threads).threads),
        copies_(space.has_sparse_operand() ? 2 : 1) {}

  std::vector<Schedule> Finish() && { return std::move(proposals_); }

  // The schedule with its split as it is, streamed or not.
  void Add(Schedule schedule) {
    const ProductSize cuboid = CuboidOf(space_.size(), schedule.split());
    const double tiles = Shape{cuboid.i, cuboid.j}.area();
    const bool roomy = PanelBytes(cuboid) <= memory_;
    if (roomy) AddOnce(schedule);
    // Rounds in flight overlap, so they also share out the work of too few tiles.
    const double open_rounds = std::ceil((threads_ + 1) / tiles) + 1;
    const double for_memory =
        open_rounds * copies_ * (cuboid.a + cuboid.b) / (kShareForRounds * memory_);
    const double for_threads = threads_ > 1 ? kPiecesPerThread * threads_ / tiles : 1;
    for (const double pieces : {for_threads, threads_ / tiles}) {
      schedule.rounds = Between1And(cuboid.k, std::max(pieces, roomy ? 1 : for_memory));
      AddOnce(schedule);
    }
    schedule.rounds = 1;
    AddOnce(schedule);
  }

  // The schedule with its cuboids cut down to what a worker can hold.
  void AddFitted(const Schedule& schedule) {
    const ProductSize cuboid = CuboidOf(space_.size(), schedule.split());
    if (PanelBytes(cuboid) <= memory_) {
      Add(schedule);
      return;
    }
    // Either a task holds its sums and streams both operands,
    const SplitLimits limits{.task_memory = kShareForSums * memory_, .max_r = 1, .streams = true};
    const CuboidSplit finer =
        CheapestSplit(cuboid, limits).value_or(CuboidSplit{cuboid.i, cuboid.j, 1});
    Add(space_.Refined(schedule, finer.p, finer.q));
    // or it holds some columns of the right one, while the rows of the left go by.
    const double room = memory_ - PanelBytes({cuboid.i, 1, 1, cuboid.a, 0, 0});
    const double parts = copies_ * cuboid.b / room;
    if (room > 0 && parts <= Real(cuboid.j))
      Add(space_.Refined(schedule, 1, Between1And(cuboid.j, parts)));
  }

 private:
  // What a task holds if it is not streamed: it goes through its tiles row by row.
  double PanelBytes(const ProductSize& cuboid) const {
    const double open_rows =
        std::min(Real(cuboid.i), std::ceil((threads_ + 1) / Real(cuboid.j)) + 1);
    return copies_ * (cuboid.a * open_rows / Real(cuboid.i) + cuboid.b);
  }

  void AddOnce(const Schedule& schedule) {
    if (std::ranges::find(proposals_, schedule) == proposals_.end()) proposals_.push_back(schedule);
  }

  const ProductSpace& space_;
  double memory_;
  double threads_;
  double copies_;  // the sparse kernels pack their operands
  std::vector<Schedule> proposals_;
};

}  // namespace

std::vector<CuboidSplit> Grids(const ProductSize& size, int64_t cuboids) {
  std::vector<CuboidSplit> grids;
  for (int64_t r = 1; r <= std::min(cuboids, size.k); ++r) {
    for (int64_t q = 1; q <= std::min(cuboids / r, size.j); ++q) {
      const int64_t p = cuboids / (q * r);
      if (p * q * r == cuboids && p <= size.i) grids.push_back({p, q, r});
    }
  }
  std::ranges::stable_sort(grids, {},
                           [&](const CuboidSplit& grid) { return CommunicationCost(size, grid); });
  grids.resize(std::min(grids.size(), kGridsTried));
  return grids;
}

std::vector<Schedule> ProposeCuboidMm(const ProductSpace& space,
                                      std::optional<CuboidSplit> forced) {
  const ProductSize& size = space.size();
  Proposer proposer(space);
  if (forced) {
    proposer.Add(space.Balanced(*forced));
    return std::move(proposer).Finish();
  }
  const int64_t workers = space.cluster().size();
  const SplitLimits spread{.task_memory = std::numeric_limits<double>::infinity(),
                           .min_tasks = workers};
  proposer.AddFitted(space.Balanced(CheapestSplit(size, spread).value_or(CuboidSplit())));
  if (workers == 1) return std::move(proposer).Finish();

  proposer.AddFitted(size.a >= size.b ? space.AroundLeft() : space.AroundRight());
  proposer.AddFitted(size.a >= size.b ? space.AroundRight() : space.AroundLeft());
  // Twice as many cuboids even out what the voxels are too coarse to cut evenly, and a small
  // product may be best left to one worker.
  for (const int64_t cuboids : {workers, 2 * workers, int64_t{1}}) {
    for (const CuboidSplit& grid : Grids(size, cuboids)) proposer.AddFitted(space.Balanced(grid));
  }
  return std::move(proposer).Finish();
}

Schedule Halved(const Schedule& schedule, const ProductSpace& space) {
  Schedule finer = space.Refined(schedule, 2, 2);
  finer.rounds = std::min(2 * schedule.rounds, space.size().k);
  return finer;
}

std::vector<Schedule> ProposeForSlowLinks(const Schedule& plain, const ProductSpace& space) {
  std::vector<Schedule> proposals;
  const CuboidSplit split = plain.split();
  Schedule relayed = plain;
  relayed.pattern = MakeRelayedCuboids(split);
  relayed.hosts = plain.workers;
  relayed.panels = plain.inner;
  Schedule streamed = plain;
  const double memory = space.cluster().stage_memory_bytes();
  relayed.rounds = streamed.rounds =
      std::max(plain.rounds, RoundsPerPanel(*relayed.pattern, space.size(), memory));
  if (streamed != plain) proposals.push_back(std::move(streamed));
  // Among three, a tree spares the owner nothing.
  if (std::min(std::max(split.p, split.q), space.cluster().size()) > 3)
    proposals.push_back(std::move(relayed));
  return proposals;
}

}  // namespace cuboid
