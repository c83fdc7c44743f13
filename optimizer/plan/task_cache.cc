#include "optimizer/plan/task_cache.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace cuboid {
namespace {

constexpr size_t kMostListed = 30'000;

// About how many tiles and slices they list.
size_t LengthOf(const Assignment& assignment) {
  size_t length = 0;
  for (const auto& [worker, tasks] : assignment) {
    for (const Task& task : tasks) {
      length += task.tiles.size() * (task.rounds.size() + 1);
      for (const SubmatrixRef& input : task.inputs) length += input.slices.size();
    }
  }
  return length;
}

auto AllButVersion(const BlockEntry& block) {
  const ObjectId& id = block.object.id;
  return std::tie(id.row, id.col, id.part, block.object.holders, block.cells);
}

}  // namespace

bool TaskCache::IsWorthKeeping(const StageTasks& tasks, const Stage& stage, Slots slots) {
  size_t length = LengthOf(tasks.tasks);
  for (const SlotId slot : stage.Reads()) length += slots[slot].matrix->blocks.size();
  return length <= kMostListed;
}

void TaskCache::Keep(StageTasks tasks, const Stage& stage, Slots slots) {
  tasks_ = std::move(tasks);
  inputs_.clear();
  for (const SlotId slot : stage.Reads()) inputs_.push_back(slots[slot].matrix->blocks);
}

std::optional<StageTasks> TaskCache::Find(const Stage& stage, Slots slots) const {
  if (!tasks_) return std::nullopt;
  // One to one, since a task fetches each block once.
  std::map<VersionId, VersionId> new_of;
  std::map<VersionId, VersionId> old_of;
  const auto correspond = [&](const BlockEntry& before, const BlockEntry& now) {
    const VersionId from = before.object.id.version;
    const VersionId to = now.object.id.version;
    return AllButVersion(before) == AllButVersion(now) &&
           new_of.try_emplace(from, to).first->second == to &&
           old_of.try_emplace(to, from).first->second == from;
  };
  for (size_t n = 0; const SlotId slot : stage.Reads()) {
    if (!std::ranges::equal(inputs_[n++], slots[slot].matrix->blocks, correspond))
      return std::nullopt;
  }

  StageTasks renewed = *tasks_;
  const auto renew = [&](ObjectId& id) { id.version = new_of.at(id.version); };
  for (auto& [worker, tasks] : renewed.tasks) {
    for (Task& task : tasks) {
      for (SubmatrixRef& input : task.inputs) {
        for (SliceRef& slice : input.slices) renew(slice.block.id);
      }
    }
  }
  for (auto& [worker, relays] : renewed.relays) {
    for (Relay& relay : relays) renew(relay.block);
  }
  return renewed;
}

}  // namespace cuboid
