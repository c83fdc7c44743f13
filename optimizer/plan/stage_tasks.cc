#include "optimizer/plan/stage_tasks.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/string_format.h"
#include "core/task/sink_rules.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/plan/stage_tiles.h"

namespace cuboid {
namespace {

using Role = StageInput::Role;

bool IsMultiplied(const StageInput& input) {
  return input.role == Role::kLeft || input.role == Role::kRight;
}

// A task before its inputs are looked up.
struct TaskOutline {
  int64_t part = 0;
  std::vector<Region> tiles;
  std::optional<Range> inner;  // its band of the common dimension, unless it has all of it
  std::vector<Range> rounds;   // the parts of that band, if it is streamed
};

class TaskCutter {
 public:
  TaskCutter(const Stage& stage, Slots slots, const Cluster& cluster)
      : stage_(stage), slots_(slots), cluster_(cluster) {}

  // One task a cuboid.
  Assignment ByCuboid() {
    const Schedule& schedule = stage_.products.front().choice.schedule;
    const auto [p_count, q_count, r_count] = schedule.split();
    for (int64_t r = 0; r < r_count; ++r) {
      for (int64_t p = 0; p < p_count; ++p) {
        for (int64_t q = 0; q < q_count; ++q) AddCuboid({p, q, r}, {schedule.inner[r]});
      }
    }
    return std::move(tasks_);
  }

  // The same, with each node's cuboids and panels in the order of its turns.
  Assignment ByNode(const CommPattern& pattern) {
    const Schedule& schedule = stage_.products.front().choice.schedule;
    for (NodeId node = 0; node < pattern.nodes(); ++node) {
      std::vector<Range> panels;
      for (int64_t n = 0; n < pattern.turns(); ++n) {
        const Turn turn = pattern.TurnOf(node, n);
        panels.push_back(schedule.panels[turn.panel]);
        if (std::ssize(panels) == pattern.panels_per_plane())
          AddCuboid({turn.p, turn.q, pattern.PlaceOf(node).r}, std::exchange(panels, {}));
      }
    }
    return std::move(tasks_);
  }

  // One task for each node that gets or keeps partial sums.
  Assignment ByPlane(const Merge& merge) {
    const Schedule& schedule = merge.schedule;
    for (int64_t p = 0; p < schedule.rows.size(); ++p) {
      for (int64_t q = 0; q < schedule.cols.size(); ++q) {
        std::map<int64_t, Task> by_plane;
        for (const Region& tile :
             TilesOf(stage_, {schedule.rows[p], schedule.cols[q]}, {}, slots_)) {
          for (const LocatedSlice& term : stage_.inputs[0].view.Locate(tile, slots_)) {
            const int64_t plane = merge.into[term.block->object.id.part];
            Task& task = by_plane.try_emplace(plane, Task{.part = plane}).first->second;
            if (task.tiles.empty() || task.tiles.back().region != tile) {
              task.tiles.push_back({tile, {static_cast<int32_t>(task.inputs.size())}});
              task.inputs.push_back({tile.shape(), {}});
            }
            task.inputs.back().slices.push_back(SliceOf(term, schedule.WorkerOf(p, q, plane)));
          }
        }
        for (auto& [plane, task] : by_plane)
          tasks_[schedule.WorkerOf(p, q, plane)].push_back(std::move(task));
      }
    }
    return std::move(tasks_);
  }

  // One task a worker, and stripe of columns.
  Assignment ByTile() {
    const int64_t stripe = StripeWidth();
    std::map<std::pair<WorkerId, int64_t>, TaskOutline> outlines;
    for (const Region& tile : TilesOf(stage_, Region::Of(stage_.shape), {}, slots_)) {
      outlines[{Nearest(tile), tile.cols.begin / stripe}].tiles.push_back(tile);
    }
    for (auto& [place, outline] : outlines) {
      const WorkerId worker = place.first;
      if (folds()) outline.part = task_count_++;
      if (HasTooManyColumnLanes()) std::ranges::stable_sort(outline.tiles, {}, &Region::cols);
      tasks_[worker].push_back(Build(outline, worker));
    }
    return std::move(tasks_);
  }

 private:
  void AddCuboid(CommPattern::Place place, const std::vector<Range>& panels) {
    const auto [p, q, r] = place;
    const PlannedProduct& product = stage_.products.front();
    const Schedule& schedule = product.choice.schedule;
    const Region face{schedule.rows[p], schedule.cols[q]};
    if (face.empty() || (r > 0 && schedule.inner[r].empty())) return;
    // Products that share a stage may differ in their common dimension, but then R is 1.
    TaskOutline outline{
        .tiles = TilesOf(stage_, face, schedule.inner[r], slots_),
        .inner = schedule.inner.size() > 1 ? std::optional(schedule.inner[r]) : std::nullopt};
    if (outline.tiles.empty()) return;
    const AxisHistogram load = InnerLoad(face, schedule.inner[r]);
    for (const Range panel : panels) {
      const Cuts rounds = load.Cut(panel, schedule.rounds, product.inner_block);
      for (int64_t n = 0; !panel.empty() && n < rounds.size(); ++n)
        outline.rounds.push_back(rounds[n]);
    }
    tile_count_ += Shape{std::ssize(outline.tiles), std::ssize(outline.rounds)}.area();
    CheckPieceCount(stage_.description, stage_.shape, tile_count_);
    if (outline.rounds.size() == 1) outline.rounds.clear();
    outline.part = folds() ? task_count_++ : r;
    const WorkerId worker = schedule.WorkerOf(p, q, r);
    tasks_[worker].emplace_back(Build(outline, worker)).holds_inputs = IsCorner(schedule.method);
  }

  // By which a cuboid is cut into rounds: the bytes of its operands, if a sparse one makes them
  // uneven. The rounds of a pattern are the same on all nodes.
  AxisHistogram InnerLoad(const Region& face, Range inner) const {
    const PlannedProduct& product = stage_.products.front();
    const Schedule& schedule = product.choice.schedule;
    const bool uneven = schedule.rounds > 1 && !schedule.pattern &&
                        std::ranges::any_of(product.node->operands, &Node::sparse);
    std::vector<AxisHistogram::Lump> lumps;
    for (const StageInput& input : stage_.inputs) {
      if (!uneven || !IsMultiplied(input)) continue;
      for (const LocatedSlice& located : input.view.Locate(Needed(input, face, inner), slots_)) {
        const Region cells = located.mapping.target();
        const Range depth = input.role == Role::kLeft ? cells.cols : cells.rows;
        lumps.push_back({depth.Shifted(inner.begin), static_cast<double>(located.plain_bytes)});
      }
    }
    return AxisHistogram(schedule.inner.at.back(), lumps);
  }

  // Every row of tiles reads the same inputs for its columns, such as H in V * (W @ H), and a task
  // keeps what it fetches of those until its last row. So it gets no more columns than that allows.
  int64_t StripeWidth() const {
    if (cluster_.size() == 1 || stage_.shape.rows <= stage_.tile.rows ||
        std::holds_alternative<ScanSink>(stage_.program.sink))
      return kMaxAxisLength;
    double bytes = 0;
    for (const auto& [view, role, band, windows] : stage_.inputs) {
      if (role != Role::kRowsByColumns && (role != Role::kTile || view.shape.rows > 1)) continue;
      for (const LocatedSlice& located : view.Locate(slots_)) bytes += located.bytes();
    }
    const int64_t stripes = std::llround(std::ceil(2 * bytes / cluster_.stage_memory_bytes()));
    const int64_t tiles = CeilDiv(stage_.shape.cols, stage_.tile.cols);
    return stripes > 1 ? CeilDiv(tiles, stripes) * stage_.tile.cols : kMaxAxisLength;
  }

  // Row by row, a task holds the states of all columns until its last row.
  bool HasTooManyColumnLanes() const {
    const auto* sink = std::get_if<ReduceSink>(&stage_.program.sink);
    return sink != nullptr && sink->reduction.lanes == ReduceAxis::kColumns &&
           Shape{sink->reduction.state_rows(), stage_.shape.cols}.area() * sizeof(double) >
               cluster_.tile_memory_bytes();
  }

  // Whether each task writes a partial result of its own.
  bool folds() const { return ModeOf(stage_.program.sink) == SinkMode::kFold; }

  Region Needed(const StageInput& input, const Region& tile,
                std::optional<Range> inner = {}) const {
    const Shape shape = input.view.shape;
    switch (input.role) {
      case Role::kLeft:
        return {tile.rows, inner.value_or(Range{0, shape.cols})};
      case Role::kRight:
        return {inner.value_or(Range{0, shape.rows}), tile.cols};
      case Role::kStates:
        return {{0, shape.rows}, stage_.shape.cols == 1 ? tile.rows : tile.cols};
      case Role::kRowsByRows:
        return {tile.rows, {0, shape.cols}};
      case Role::kRowsByColumns:
        return {tile.cols, {0, shape.cols}};
      case Role::kBand: {
        const int64_t first = tile.rows.begin / stage_.tile.rows * input.band;
        return {{first, input.band > 0 ? std::min(first + input.band, shape.rows) : shape.rows},
                {0, shape.cols}};
      }
      case Role::kWindows:
      case Role::kSharedWindows:
        return Region::Of(shape);
      case Role::kTile:
        break;
    }
    return BroadcastWindow(shape, tile);
  }

  // The blocks under those cells.
  std::vector<LocatedSlice> Locate(const StageInput& input, const Region& tile,
                                   const Region& needed) const {
    if (!input.windows) return input.view.Locate(needed, slots_);
    std::vector<LocatedSlice> all;
    for (const Region& window : input.windows(tile)) {
      for (LocatedSlice located : input.view.Locate(window, slots_)) {
        located.mapping.row += window.rows.begin;
        located.mapping.col += window.cols.begin;
        all.push_back(located);
      }
    }
    return all;
  }

  // The worker that holds the most of what the tile alone reads; of equals, its home. What many
  // tiles share has no say, or all work would follow a vector to one worker.
  WorkerId Nearest(const Region& tile) const {
    const WorkerId home = stage_.home.OwnerOf(tile);
    // Running sums need all the tiles of a lane in one task. A ranked product's work far outweighs
    // its inputs.
    if (cluster_.size() == 1 || std::holds_alternative<ScanSink>(stage_.program.sink) ||
        std::holds_alternative<RankProductStep>(stage_.program.steps.front()))
      return home;
    std::map<WorkerId, double> held;
    for (const StageInput& input : stage_.inputs) {
      const bool own = input.role == Role::kStates || input.role == Role::kWindows ||
                       input.band > 0 ||
                       (input.role != Role::kRowsByColumns && input.view.shape == stage_.shape &&
                        !stage_.inputs[0].windows);
      if (!own) continue;
      for (const LocatedSlice& located : Locate(input, tile, Needed(input, tile))) {
        for (const WorkerId holder : located.block->object.holders) {
          if (cluster_.Has(holder)) held[holder] += located.bytes();
        }
      }
    }
    const uint64_t hash = Mix(tile.rows.begin) + Mix(tile.cols.begin + 1);
    if (held.empty())
      return cluster_.Has(home) ? home : cluster_.workers[Mix(hash) % cluster_.size()].id;
    const auto rank = [&](const std::pair<const WorkerId, double>& holder) {
      return std::tuple(holder.second, holder.first == home, Mix(hash + holder.first));
    };
    return std::ranges::max_element(held, {}, rank)->first;
  }

  Task Build(const TaskOutline& outline, WorkerId worker) {
    Task task{.part = outline.part, .threads = cluster_.workers[cluster_.IndexOf(worker)].threads};
    std::vector<std::map<std::vector<Region>, int32_t>> known(stage_.inputs.size());
    // `needs` gives the cells of an input that a tile reads in this pass, if any.
    const auto pass = [&](const auto& needs) {
      std::vector<Tile> tiles;
      for (const Region& region : outline.tiles) {
        Tile& tile = tiles.emplace_back(region, std::vector(stage_.inputs.size(), kNoInput));
        for (size_t n = 0; n < stage_.inputs.size(); ++n) {
          const std::optional<Region> needed = needs(stage_.inputs[n], region);
          if (!needed) continue;
          // An input stays in memory from its first tile to its last. That pays for a product's,
          // which is packed; any other is shared only by tiles that follow each other.
          const StageInput& input = stage_.inputs[n];
          const std::vector<Region> cells =
              input.windows ? input.windows(region) : std::vector{*needed};
          if (!IsMultiplied(input) && !known[n].contains(cells)) known[n].clear();
          const auto [entry, fresh] = known[n].try_emplace(cells, task.inputs.size());
          if (fresh)
            task.inputs.push_back(
                BuildInput(needed->shape(), Locate(input, region, *needed), worker));
          tile.inputs[n] = entry->second;
        }
      }
      return tiles;
    };
    for (const Range inner : outline.rounds) {
      task.rounds.push_back(
          pass([&](const StageInput& input, const Region& tile) -> std::optional<Region> {
            if (input.role == Role::kLeft) return Region{tile.rows, inner};
            if (input.role == Role::kRight) return Region{inner, tile.cols};
            return std::nullopt;
          }));
    }
    task.tiles = pass([&](const StageInput& input, const Region& tile) -> std::optional<Region> {
      if (IsMultiplied(input) && !task.rounds.empty()) return std::nullopt;
      return Needed(input, tile, outline.inner);
    });
    return task;
  }

  SliceRef SliceOf(const LocatedSlice& located, WorkerId worker) const {
    const auto& [block, mapping, slot, share, plain_bytes] = located;
    const WorkerId holder = ChooseHolder(block->object, worker, cluster_, slots_[slot].name);
    return {{block->object.id, holder},
            mapping,
            block->cells,
            plain_bytes,
            share,
            block->bytes < plain_bytes ? block->bytes : 0};
  }

  SubmatrixRef BuildInput(Shape shape, std::span<const LocatedSlice> slices, WorkerId worker) {
    SubmatrixRef input{shape, {}};
    for (const LocatedSlice& located : slices) input.slices.push_back(SliceOf(located, worker));
    CheckPieceCount(stage_.description, stage_.shape,
                    static_cast<double>(pieces_ += std::ssize(input.slices)));
    return input;
  }

  const Stage& stage_;
  Slots slots_;
  const Cluster& cluster_;
  int64_t pieces_ = 0;
  int64_t task_count_ = 0;
  double tile_count_ = 0;
  Assignment tasks_;
};

}  // namespace

Assignment CutIntoTasks(const Stage& stage, Slots slots, const Cluster& cluster) {
  if (stage.shape.empty()) return {};
  TaskCutter cutter(stage, slots, cluster);
  if (stage.products.empty()) return stage.merge ? cutter.ByPlane(*stage.merge) : cutter.ByTile();
  const CommPatternPtr& pattern = stage.products.front().choice.schedule.pattern;
  return pattern ? cutter.ByNode(*pattern) : cutter.ByCuboid();
}

WorkerId ChooseHolder(const PlacedObject& object, std::optional<WorkerId> preferred,
                      const Cluster& cluster, std::string_view owner) {
  if (std::ranges::find(object.holders, preferred) != object.holders.end()) return *preferred;
  if (const std::optional<WorkerId> up = cluster.FirstOf(object.holders)) return *up;
  throw Error(ErrorCode::kUnavailable,
              Format("part of {} is on worker {}, which is down", owner, object.holders.front()),
              "start that worker again; SHOW WORKERS lists them");
}

}  // namespace cuboid
