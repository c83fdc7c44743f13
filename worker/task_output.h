#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/data/block.h"
#include "core/task/task.h"
#include "worker/tile_program.h"

namespace cuboid {

// Keeps a block that a task wrote. It is called from several threads at once.
using BlockKeeper = std::function<void(const ObjectId&, const Block&)>;

// A program's sink, for one task. Each tile goes through `Accept`, on any thread and in any order.
// What that returns goes through `Fold` in the order of the tiles, so that sums do not depend on
// which thread was faster.
class TaskOutput {
 public:
  // The references must outlive it.
  TaskOutput(const TaskBatch& batch, const Task& task, MemoryPool& pool, const BlockKeeper& keep);

  std::optional<Block> Accept(const Region& region, const Block& tile, LoadedInputs inputs) const;
  void Fold(const Region& region, const Block& accepted);

 private:
  // What has been gathered from the tiles that are folded together.
  struct Group {
    int64_t tiles_left = 0;
    std::optional<Block> state;  // of a reduction, a projection or a ranking
    std::vector<double> carry;   // of running sums
  };

  Region GroupOf(const Region& tile) const;
  void Emit(const Region& region, const Block& tile, bool transposed = false) const;

  const TaskBatch& batch_;
  int64_t part_;
  int64_t tile_count_;
  MemoryPool& pool_;
  const BlockKeeper& keep_;
  std::map<Region, Group> groups_;  // each until its last tile
};

}  // namespace cuboid
