#include "optimizer/methods/product_space.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/methods/pattern_fit.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

namespace cuboid {
namespace {

// How far beyond its share a worker is loaded for the sake of blocks that it holds.
constexpr double kOverloadForLocality = 1.05;
constexpr int64_t kStepsOfATriangle = 64;

using Lumps = std::vector<AxisHistogram::Lump>;

void AddLumps(Lumps& lumps, std::span<const LocatedSlice> blocks, Range Region::* axis) {
  for (const LocatedSlice& located : blocks) {
    lumps.push_back({located.mapping.target().*axis,
                     located.share * static_cast<double>(located.block->cells)});
  }
}

// The rows or the columns of an upper triangle.
AxisHistogram Triangle(int64_t length, bool rows) {
  const int64_t step = std::max<int64_t>(1, length / kStepsOfATriangle);
  Lumps lumps;
  for (int64_t at = 0; at < length; at += step) {
    const Range range{at, std::min(at + step, length)};
    lumps.push_back({range, Shape{range.size(), rows ? length - range.begin : range.end}.area()});
  }
  return AxisHistogram(length, lumps);
}

AxisHistogram OuterLoad(const ProductSpace::Operand& operand, std::span<const LocatedSlice> blocks,
                        Range Region::* axis, bool symmetric) {
  const int64_t length = (Region::Of(operand.view.shape).*axis).end;
  if (symmetric) return Triangle(length, axis == &Region::rows);
  return operand.kind == Kind::kSparse ? HistogramOf(blocks, axis, length) : AxisHistogram(length);
}

AxisHistogram InnerLoad(int64_t length, std::span<const LocatedSlice> left,
                        std::span<const LocatedSlice> right) {
  Lumps lumps;
  AddLumps(lumps, left, &Region::cols);
  AddLumps(lumps, right, &Region::rows);
  return AxisHistogram(length, lumps);
}

std::span<const LocatedSlice> IfSparse(Kind kind, std::span<const LocatedSlice> blocks) {
  return kind == Kind::kSparse ? blocks : std::span<const LocatedSlice>();
}

// Calls `visit(rows, cols, inner)` for each cuboid, in the order of `Schedule::workers`.
void ForEachCuboid(const Schedule& schedule, const auto& visit) {
  for (int64_t p = 0; p < schedule.rows.size(); ++p) {
    for (int64_t q = 0; q < schedule.cols.size(); ++q) {
      for (int64_t r = 0; r < schedule.inner.size(); ++r)
        visit(schedule.rows[p], schedule.cols[q], schedule.inner[r]);
    }
  }
}

}  // namespace

AxisHistogram HistogramOf(std::span<const LocatedSlice> blocks, Range Region::* axis,
                          int64_t length) {
  Lumps lumps;
  AddLumps(lumps, blocks, axis);
  return AxisHistogram(length, lumps);
}

ProductSpace::ProductSpace(Operand left, Operand right, const ProductSize& size, Blocking tile,
                           int64_t inner_block, bool symmetric, Slots slots, const Cluster& cluster)
    : left_(std::move(left)),
      right_(std::move(right)),
      size_(size),
      slots_(slots),
      cluster_(cluster),
      left_blocks_(left_.view.Locate(slots)),
      right_blocks_(right_.view.Locate(slots)),
      rows_{OuterLoad(left_, left_blocks_, &Region::rows, symmetric), tile.rows},
      cols_{OuterLoad(right_, right_blocks_, &Region::cols, symmetric), tile.cols},
      inner_{InnerLoad(left_.view.shape.cols, IfSparse(left_.kind, left_blocks_),
                       IfSparse(right_.kind, right_blocks_)),
             inner_block} {}

Cuts ProductSpace::Axis::Follow(const Cuts& bands) const {
  Cuts cuts{{0}};
  for (int64_t n = 1; n < bands.size(); ++n) {
    const int64_t cut = (bands.at[n] + side / 2) / side * side;
    if (cut > cuts.at.back() && cut < bands.at.back()) cuts.at.push_back(cut);
  }
  cuts.at.push_back(bands.at.back());
  return cuts;
}

Schedule ProductSpace::Balanced(CuboidSplit split) const {
  const auto [p, q, r] = split;
  std::vector<double> row_shares(p, 1);
  std::vector<double> col_shares(q, 1);
  std::vector<double> inner_shares(r, 1);
  if (p * q * r == cluster_.size()) {
    for (auto* shares : {&row_shares, &col_shares, &inner_shares}) std::ranges::fill(*shares, 0);
    for (int64_t n = 0; const double share : cluster_.shares()) {
      row_shares[n / (q * r)] += share;
      col_shares[n / r % q] += share;
      inner_shares[n++ % r] += share;
    }
  }
  Schedule schedule{.rows = rows_.Cut(row_shares),
                    .cols = cols_.Cut(col_shares),
                    .inner = inner_.Cut(inner_shares)};
  AssignWorkers(schedule);
  return schedule;
}

Schedule ProductSpace::AroundLeft() const {
  const Placement placement = left_.view.Where(slots_, cluster_);
  Schedule schedule{.rows = rows_.Follow(placement.rows),
                    .cols = {{0, right_.view.shape.cols}},
                    .inner = inner_.Follow(placement.cols)};
  ForEachCuboid(schedule, [&](Range rows, Range, Range inner) {
    schedule.workers.push_back(placement.OwnerOf({rows, inner}));
  });
  return schedule;
}

Schedule ProductSpace::AroundRight() const {
  const Placement placement = right_.view.Where(slots_, cluster_);
  Schedule schedule{.rows = {{0, left_.view.shape.rows}},
                    .cols = cols_.Follow(placement.cols),
                    .inner = inner_.Follow(placement.rows)};
  ForEachCuboid(schedule, [&](Range, Range cols, Range inner) {
    schedule.workers.push_back(placement.OwnerOf({inner, cols}));
  });
  return schedule;
}

Schedule ProductSpace::Refined(const Schedule& coarse, int64_t p, int64_t q) const {
  const auto refine = [](const Axis& axis, const Cuts& bands, int64_t parts) {
    Cuts finer{{0}};
    for (int64_t n = 0; n < bands.size(); ++n) {
      const Cuts within = axis.load.Cut(bands[n], parts, axis.side);
      finer.at.insert(finer.at.end(), within.at.begin() + 1, within.at.end());
    }
    return finer;
  };
  Schedule fine{coarse.method, refine(rows_, coarse.rows, p), refine(cols_, coarse.cols, q),
                coarse.inner};
  ForEachCuboid(fine, [&](Range rows, Range cols, Range inner) {
    fine.workers.push_back(
        coarse.WorkerOf(coarse.rows.Find(rows), coarse.cols.Find(cols), coarse.inner.Find(inner)));
  });
  return fine;
}

Schedule ProductSpace::Routed(MultiplyMethod method) const {
  // The sparse kernels pack their operands.
  const double memory = cluster_.stage_memory_bytes() / (has_sparse_operand() ? 2 : 1);
  const CommPatternPtr pattern = FitPattern(method, size_, cluster_.size(), memory);
  const auto [p, q, r] = pattern->split();
  CheckPieceCount("a product on a grid of nodes", {p, q},
                  Shape{pattern->nodes(), pattern->turns()}.area());
  const auto host = [&](NodeId node) { return HostOf(node, pattern->nodes(), cluster_.size()); };
  const std::vector<double> node_shares = cluster_.shares();
  std::vector<int64_t> nodes_on(cluster_.size());
  for (NodeId node = 0; node < pattern->nodes(); ++node) ++nodes_on[host(node)];

  Schedule schedule{.method = method,
                    .workers = std::vector<WorkerId>(p * q * r),
                    .rounds = RoundsPerPanel(*pattern, size_, memory),
                    .pattern = pattern};
  std::vector<double> row_shares(p);
  std::vector<double> col_shares(q);
  for (NodeId node = 0; node < pattern->nodes(); ++node) {
    const WorkerId worker = schedule.hosts.emplace_back(cluster_.workers[host(node)].id);
    const double share = node_shares[host(node)] / static_cast<double>(nodes_on[host(node)]);
    for (int64_t n = 0; n < pattern->turns(); ++n) {
      const Turn turn = pattern->TurnOf(node, n);
      row_shares[turn.p] += share;
      col_shares[turn.q] += share;
      schedule.workers[(turn.p * q + turn.q) * r + pattern->PlaceOf(node).r] = worker;
    }
  }
  const auto cut = [](const Axis& axis, const std::vector<double>& shares) {
    Cuts cuts = axis.Cut(shares);
    cuts.at.resize(shares.size() + 1, axis.load.whole().end);
    return cuts;
  };
  schedule.rows = cut(rows_, row_shares);
  schedule.cols = cut(cols_, col_shares);
  schedule.panels = cut(inner_, std::vector(pattern->panels(), 1.0));
  schedule.inner.at.resize(r + 1);
  for (int64_t n = 0; n <= r; ++n)
    schedule.inner.at[n] = schedule.panels.at[n * pattern->panels_per_plane()];
  return schedule;
}

double ProductSpace::Pieces(CuboidSplit split, int64_t rounds) const {
  const auto blocks = [](const std::vector<LocatedSlice>& located) { return std::ssize(located); };
  return Shape{size_.i, size_.j}.area() * Shape{split.r, rounds}.area() +
         Shape{split.q, blocks(left_blocks_)}.area() + Shape{split.p, blocks(right_blocks_)}.area();
}

// By the workers' places in the cluster.
std::map<size_t, double> ProductSpace::BytesHeld(Range rows, Range cols, Range inner) const {
  std::map<size_t, double> held;
  if (cluster_.size() == 1) return held;
  for (const auto& blocks :
       {left_.view.Locate({rows, inner}, slots_), right_.view.Locate({inner, cols}, slots_)}) {
    for (const LocatedSlice& located : blocks) {
      for (const WorkerId holder : located.block->object.holders)
        held[cluster_.IndexOf(holder)] += located.bytes();
    }
  }
  held.erase(cluster_.size());  // those that are down
  return held;
}

void ProductSpace::AssignWorkers(Schedule& schedule) const {
  struct Cuboid {
    size_t index;
    double load;
    std::map<size_t, double> held;
    double pull = 0;  // between the worker that holds the most of it and the one with the least
  };
  std::vector<Cuboid> cuboids;
  ForEachCuboid(schedule, [&](Range rows, Range cols, Range inner) {
    Cuboid& cuboid = cuboids.emplace_back(
        cuboids.size(), rows_.load.Share(rows) * cols_.load.Share(cols) * inner_.load.Share(inner),
        BytesHeld(rows, cols, inner));
    if (cuboid.held.empty()) return;
    const auto [least, most] = std::ranges::minmax(std::views::values(cuboid.held));
    cuboid.pull = most - (std::ssize(cuboid.held) == cluster_.size() ? least : 0);
  });
  // Those with the most to lose choose first. One that finds no room goes where it ends soonest.
  std::ranges::stable_sort(cuboids, std::greater(), &Cuboid::pull);
  const std::vector<double> shares = cluster_.shares();
  std::vector<double> loads(shares.size());
  const auto fill = [&](size_t n, double load) { return (loads[n] + load) / shares[n]; };
  const double usual_load = 1 / static_cast<double>(cuboids.size());
  std::set<std::pair<double, size_t>> by_fill;
  for (size_t n = 0; n < shares.size(); ++n) by_fill.emplace(fill(n, usual_load), n);
  schedule.workers.resize(cuboids.size());
  for (Cuboid& cuboid : cuboids) {
    cuboid.held.try_emplace(by_fill.begin()->second, 0);
    const size_t best =
        std::ranges::min_element(cuboid.held, {}, [&](const auto& holder) {
          const double then = fill(holder.first, cuboid.load);
          return std::tuple(std::max(then, kOverloadForLocality), -holder.second, then);
        })->first;
    by_fill.erase({fill(best, usual_load), best});
    loads[best] += cuboid.load;
    by_fill.emplace(fill(best, usual_load), best);
    schedule.workers[cuboid.index] = cluster_.workers[best].id;
  }
}

}  // namespace cuboid
