#pragma once

#include "core/task/tile_model.h"

// As step_rules.h, for the sinks.
namespace cuboid {

// How a task's tiles become the blocks that it writes.
enum class SinkMode : uint8_t {
  kStore,  // each by itself
  kFold,   // their partial results are combined, and each task writes a part of its own
  kScan,   // each is given the totals of the tiles before it in its lanes
};
SinkMode ModeOf(const Sink& sink);

// Whether a task can stop after any tile, and another do the rest. Else it is all or nothing.
inline bool IsDivisible(const Task& task, const Program& program) {
  return task.rounds.empty() && ModeOf(program.sink) == SinkMode::kStore;
}

// Where in the output a tile's result goes.
struct SinkTarget {
  Region cells;
  Region written;  // at once, with those of the other tiles that are folded into the same
  Region lanes;    // of a scan: the tiles that have the same follow each other
  // Each tile is added to one block of all the `written` cells. That is for results that may be too
  // large to hold twice, of which a tile covers little.
  bool in_place = false;
};
SinkTarget TargetOf(const Sink& sink, const Task& task, const Tile& tile);

void WireSink(const Sink& sink, Wiring& wiring);
// What it makes of the last step's block.
BlockEstimate ModelSink(const Sink& sink, TileModel& model);

}  // namespace cuboid
