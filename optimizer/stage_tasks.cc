#include "optimizer/stage_tasks.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/hash.h"

#include "optimizer/stage_tiles.h"

namespace cuboid {
namespace {

using Role = StageInput::Role;

bool IsMultiplied(const StageInput& input) {
  return input.role == Role::kLeft || input.role == Role::kRight;
}

// A task before its inputs are looked up.
struct Draft {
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
    const PlannedProduct& product = stage_.products.front();
    const Schedule& schedule = product.choice.schedule;
    const auto [p_count, q_count, r_count] = schedule.split();
    const Load even(schedule.inner.at.back());
    Assignment tasks;
    int64_t task_count = 0;
    double tile_count = 0;
    for (int64_t r = 0; r < r_count; ++r) {
      // Products that share a stage may differ in their common dimension, but then R is 1.
      Draft draft{.inner = r_count > 1 ? std::optional(schedule.inner[r]) : std::nullopt};
      const Cuts rounds = even.Cut(schedule.inner[r], schedule.rounds, product.inner_block);
      for (int64_t n = 0; rounds.size() > 1 && n < rounds.size(); ++n)
        draft.rounds.push_back(rounds[n]);
      for (int64_t p = 0; p < p_count; ++p) {
        for (int64_t q = 0; q < q_count; ++q) {
          draft.tiles =
              TilesOf(stage_, {schedule.rows[p], schedule.cols[q]}, schedule.inner[r], slots_);
          if (draft.tiles.empty()) continue;
          tile_count += Shape{std::ssize(draft.tiles), rounds.size()}.area();
          CheckPieceCount(stage_.description, stage_.shape, tile_count);
          draft.part = folds() ? task_count++ : r;
          const WorkerId worker = schedule.WorkerOf(p, q, r);
          Task& task = tasks[worker].emplace_back(Build(draft, worker));
          task.holds_inputs = schedule.method != MultiplyMethod::kCuboid;
        }
      }
    }
    return tasks;
  }

  // One task a worker.
  Assignment ByTile() {
    std::map<WorkerId, Draft> drafts;
    for (const Region& tile : TilesOf(stage_, Region::Of(stage_.shape), {}, slots_)) {
      drafts[Nearest(tile)].tiles.push_back(tile);
    }
    Assignment tasks;
    for (auto& [worker, draft] : drafts) {
      if (folds()) draft.part = std::ssize(tasks);
      if (HasTooManyColumnLanes()) std::ranges::stable_sort(draft.tiles, {}, &Region::cols);
      Task task = Build(draft, worker);
      tasks[worker].push_back(std::move(task));
    }
    return tasks;
  }

 private:
  // Row by row, a task holds the states of all columns until its last row.
  bool HasTooManyColumnLanes() const {
    const auto* sink = std::get_if<ReduceSink>(&stage_.program.sink);
    return sink != nullptr && sink->reduction.lanes == Lanes::kColumns &&
           Shape{sink->reduction.state_rows(), stage_.shape.cols}.area() * sizeof(double) >
               cluster_.tile_memory_bytes();
  }

  // Whether each task writes a partial result of its own.
  bool folds() const {
    return !std::holds_alternative<EmitSink>(stage_.program.sink) &&
           !std::holds_alternative<ScanSink>(stage_.program.sink);
  }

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
      case Role::kTile:
        break;
    }
    return BroadcastWindow(shape, tile);
  }

  // The worker that holds the most of what the tile alone reads; of equals, its home. What many
  // tiles share has no say, or all work would follow a vector to one worker.
  WorkerId Nearest(const Region& tile) const {
    const WorkerId home = stage_.home.OwnerOf(tile);
    // Running sums need all the tiles of a lane in one task.
    if (cluster_.size() == 1 || std::holds_alternative<ScanSink>(stage_.program.sink)) return home;
    std::vector<double> held(cluster_.size() + 1);  // the last is for those that are down
    for (const StageInput& input : stage_.inputs) {
      const bool own = input.role == Role::kStates || input.band > 0 ||
                       (input.role != Role::kRowsByColumns && input.view.shape == stage_.shape);
      if (!own) continue;
      for (const Located& located : input.view.Locate(Needed(input, tile), slots_)) {
        for (const WorkerId holder : located.block->object.holders) {
          held[cluster_.IndexOf(holder)] += located.bytes();
        }
      }
    }
    const auto rank = [&](const Cluster::Member& worker) {
      return std::tuple(held[cluster_.IndexOf(worker.id)], worker.id == home,
                        Mix(Mix(tile.rows.begin) + Mix(tile.cols.begin + 1) + worker.id));
    };
    return std::ranges::max(cluster_.workers, {}, rank).id;
  }

  Task Build(const Draft& draft, WorkerId worker) {
    Task task{.part = draft.part};
    std::vector<std::map<Region, int32_t>> known(stage_.inputs.size());
    // `needs` gives the cells of an input that a tile reads in this pass, if any.
    const auto pass = [&](const auto& needs) {
      std::vector<Tile> tiles;
      for (const Region& region : draft.tiles) {
        Tile& tile = tiles.emplace_back(region, std::vector(stage_.inputs.size(), kNoInput));
        for (size_t n = 0; n < stage_.inputs.size(); ++n) {
          const std::optional<Region> needed = needs(stage_.inputs[n], region);
          if (!needed) continue;
          // An input stays in memory from its first tile to its last. That pays for a product's,
          // which is packed; any other is shared only by tiles that follow each other.
          if (!IsMultiplied(stage_.inputs[n]) && !known[n].contains(*needed)) known[n].clear();
          const auto [entry, fresh] = known[n].try_emplace(*needed, task.inputs.size());
          if (fresh) task.inputs.push_back(BuildInput(stage_.inputs[n].view, *needed, worker));
          tile.inputs[n] = entry->second;
        }
      }
      return tiles;
    };
    for (const Range inner : draft.rounds) {
      task.rounds.push_back(
          pass([&](const StageInput& input, const Region& tile) -> std::optional<Region> {
            if (input.role == Role::kLeft) return Region{tile.rows, inner};
            if (input.role == Role::kRight) return Region{inner, tile.cols};
            return std::nullopt;
          }));
    }
    task.tiles = pass([&](const StageInput& input, const Region& tile) -> std::optional<Region> {
      if (IsMultiplied(input) && !task.rounds.empty()) return std::nullopt;
      return Needed(input, tile, draft.inner);
    });
    return task;
  }

  Input BuildInput(const View& view, const Region& region, WorkerId worker) {
    Input input{region.shape(), {}};
    for (const auto& [block, overlay, slot, share] : view.Locate(region, slots_)) {
      const WorkerId holder = ChooseHolder(block->object, worker, cluster_, slots_[slot].name);
      input.pieces.push_back(
          {{block->object.id, holder}, overlay, block->cells, block->bytes, share});
    }
    CheckPieceCount(stage_.description, stage_.shape,
                    static_cast<double>(pieces_ += std::ssize(input.pieces)));
    return input;
  }

  const Stage& stage_;
  Slots slots_;
  const Cluster& cluster_;
  int64_t pieces_ = 0;
};

}  // namespace

Assignment CutIntoTasks(const Stage& stage, Slots slots, const Cluster& cluster) {
  if (stage.shape.empty()) return {};
  TaskCutter cutter(stage, slots, cluster);
  return stage.products.empty() ? cutter.ByTile() : cutter.ByCuboid();
}

WorkerId ChooseHolder(const PlacedObject& object, std::optional<WorkerId> preferred,
                      const Cluster& cluster, std::string_view owner) {
  if (std::ranges::find(object.holders, preferred) != object.holders.end()) return *preferred;
  const auto up =
      std::ranges::find_first_of(object.holders, cluster.workers, {}, {}, &Cluster::Member::id);
  if (up != object.holders.end()) return *up;
  throw Error(ErrorCode::kUnavailable,
              Format("part of {} is on worker {}, which is down", owner, object.holders.front()),
              "start that worker again; SHOW WORKERS lists them");
}

}  // namespace cuboid
