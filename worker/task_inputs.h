#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/task/task.h"
#include "worker/tile_program.h"

namespace cuboid {

// Gets an object from this worker's own pool, or from its holder.
using ObjectFetcher = std::function<Buffer(const ObjectRef&)>;

// CuboidMM's repartition step, as seen from one task: an input is gathered when the first tile
// needs it, and let go after the last. Another worker's block is kept from one input to the next.
// This worker's own is not, so that it can be spilled in between.
class TaskInputs {
 public:
  // The references must outlive it.
  // If `at_once`, a tile's blocks are fetched from several holders at a time, on threads of its
  // own.
  TaskInputs(const Program& program, const Task& task, WorkerId worker, const ObjectFetcher& fetch,
             bool at_once);

  // Call it once for each of the task's tiles, in its rounds too. Throws an `Error` if a block
  // is not what the task takes it for.
  std::vector<std::shared_ptr<const LoadedInput>> Load(const Tile& tile);

 private:
  // A value that is made for its first use and kept until its last.
  template <typename T>
  struct Counted {
    int64_t uses_left = 0;
    std::optional<T> value;

    template <typename Make>
    T Use(const Make& make) {
      if (!value) value = make();
      return --uses_left > 0 ? *value : *std::exchange(value, std::nullopt);
    }
  };

  void FetchAtOnce(const Tile& tile);
  Submatrix Gather(const SubmatrixRef& input);

  const Program& program_;
  const Task& task_;
  const ObjectFetcher& fetch_;
  const bool at_once_;
  std::vector<Counted<std::shared_ptr<const LoadedInput>>> inputs_;
  std::map<ObjectId, Counted<Block>> remote_blocks_;
};

}  // namespace cuboid
