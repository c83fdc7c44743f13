#include "optimizer/plan/stage_routes.h"

#include <algorithm>
#include <set>

namespace cuboid {
namespace {

// By block, and by the worker that receives it.
using Trees = std::map<ObjectId, std::map<WorkerId, Relay>>;

void Follow(const PanelRoute& route, const Schedule& schedule, const LocatedSlice& located,
            Slots slots, const Cluster& cluster, Trees& trees) {
  const PlacedObject& object = located.block->object;
  const auto holds = [&](WorkerId worker) {
    return std::ranges::count(object.holders, worker) > 0;
  };
  auto& tree = trees[object.id];
  const auto pass = [&](WorkerId from, WorkerId to) {
    if (!holds(to))
      tree.try_emplace(to, Relay{object.id, located.block->bytes, 0, from, holds(from)});
  };
  pass(ChooseHolder(object, std::nullopt, cluster, slots[located.slot].name),
       schedule.hosts[route.home]);
  for (const Hop& hop : route.hops) pass(schedule.hosts[hop.from], schedule.hosts[hop.to]);
}

Trees TreesOf(const Stage& stage, const Schedule& schedule, Slots slots, const Cluster& cluster) {
  Trees trees;
  for (const StageInput& input : stage.inputs) {
    const bool left = input.role == StageInput::Role::kLeft;
    if (!left && input.role != StageInput::Role::kRight) continue;
    const Cuts& bands = left ? schedule.rows : schedule.cols;
    for (int64_t band = 0; band < bands.size(); ++band) {
      for (int64_t panel = 0; panel < schedule.panels.size(); ++panel) {
        const Region cells{bands[band], schedule.panels[panel]};
        const std::vector<LocatedSlice> blocks =
            input.view.Locate(left ? cells : cells.Transposed(), slots);
        if (blocks.empty()) continue;
        const PanelRoute route =
            left ? schedule.pattern->OfLeft(band, panel) : schedule.pattern->OfRight(band, panel);
        for (const LocatedSlice& located : blocks)
          Follow(route, schedule, located, slots, cluster, trees);
      }
    }
  }
  return trees;
}

// A relay's first taker makes it a taker of its source.
void AddTaker(std::map<WorkerId, Relay>& tree, WorkerId worker) {
  for (auto relay = tree.find(worker); relay != tree.end() && relay->second.takers++ == 0;)
    relay = tree.find(relay->second.source);
}

}  // namespace

Relays RouteBlocks(const Stage& stage, const Assignment& tasks, Slots slots,
                   const Cluster& cluster) {
  if (stage.products.empty() || !stage.products.front().choice.schedule.pattern) return {};
  Trees trees = TreesOf(stage, stage.products.front().choice.schedule, slots, cluster);
  for (const auto& [worker, list] : tasks) {
    for (const Task& task : list) {
      std::set<ObjectId> fetched;
      for (const SubmatrixRef& input : task.inputs) {
        for (const SliceRef& slice : input.slices) {
          if (slice.block.holder != worker && fetched.insert(slice.block.id).second)
            AddTaker(trees[slice.block.id], worker);
        }
      }
    }
  }
  Relays relays;
  for (int64_t number = 0; auto& [block, tree] : trees) {
    for (auto& [worker, relay] : tree) {
      relay.number = number;
      if (relay.takers > 0) relays[worker].push_back(relay);
    }
    ++number;
  }
  return relays;
}

}  // namespace cuboid
