#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/task/task.h"
#include "optimizer/context/cost.h"
#include "optimizer/expr/node.h"
#include "optimizer/layout/view.h"
#include "optimizer/methods/multiply_method.h"

namespace cuboid {

// The cells of a matrix that a tile needs. They lie apart.
using TileWindows = std::function<std::vector<Region>(const Region& tile)>;

struct StageInput {
  // Which cells of the view a tile needs.
  enum class Role : uint8_t {
    kTile,           // its own, or the row, column or cell that is broadcast to them
    kLeft,           // its rows, over the task's part of the common dimension
    kRight,          // its columns, likewise
    kStates,         // the reduction states of its lanes
    kRowsByRows,     // the whole rows that have the positions of its rows
    kRowsByColumns,  // or of its columns
    kBand,           // for the n-th row of tiles, its n-th `band` rows; or all, if that is 0
    kWindows,        // its `windows`, where they lie in the whole view
    kSharedWindows,  // likewise, but they have no say in where it runs
  };

  View view;
  Role role = Role::kTile;
  int64_t band = 0;
  TileWindows windows;
};

// The tiles in which a sparse step can have cells: no loop need run over the others.
struct Support {
  bool everywhere = true;
  bool diagonal = false;
  std::vector<int32_t> inputs;  // wherever one of these has a block
  std::vector<Region> regions;

  static Support Nowhere() { return {.everywhere = false}; }
  static Support In(int32_t input) { return {.everywhere = false, .inputs = {input}}; }
  // Neither has regions.
  void Unite(const Support& more) {
    everywhere = everywhere || more.everywhere;
    diagonal = diagonal || more.diagonal;
    inputs.insert(inputs.end(), more.inputs.begin(), more.inputs.end());
  }
};

struct PlannedProduct {
  NodePtr node;
  ProductSize size;         // in voxels and bytes
  int64_t inner_block = 1;  // the length of a voxel along the common dimension
  MultiplyChoice choice;
  bool strassen = false;
};

// One step of adding up a product's planes.
struct Merge {
  Schedule schedule;
  std::vector<int64_t> into;  // for each plane, the one that gets its partial sums
};

// What the simulator expects of a stage.
struct StageEstimate {
  // Of one worker.
  struct Footprint {
    int32_t tiles_ahead = 1;    // the most that suits its memory
    double working_bytes = 0;   // the most that is in use at once, and so cannot be spilled
    double borrowed_bytes = 0;  // likewise, but without the worker's own blocks
    double least_bytes = 0;     // what a single tile certainly needs
    bool on_gpu = false;
    double seconds = 0;
  };

  Cost cost;  // its peak memory is the largest working set
  std::map<WorkerId, Footprint> workers;
};

// Where a program has the value of a constant node, or the generator of a generated one.
struct PlanParameter {
  const Node* node = nullptr;
  int32_t step = 0;
  int32_t instruction = 0;  // of a cell program
};

class TaskCache;

// One pass over a grid of tiles, on all workers at once.
struct Stage {
  std::string description;
  Shape shape;
  Blocking tile;
  Program program;
  std::vector<StageInput> inputs;
  Support support;
  // Those that its program multiplies, in order. They share a schedule, which makes the tasks.
  std::vector<PlannedProduct> products;
  // Or else this may make them.
  std::optional<Merge> merge;
  // With neither, a tile goes where its inputs are; and if they have no say, here.
  Placement home;
  DeviceChoice device = DeviceChoice::kAuto;
  bool in_loop = false;
  SlotId output = 0;
  int32_t wave = 0;                // those of one wave run at once, after all of the wave before
  std::vector<SlotId> last_reads;  // the slots that can be freed after its wave
  StageEstimate estimate;
  std::vector<PlanParameter> parameters;
  std::shared_ptr<TaskCache> tasks;  // which the copies of a plan share

  // Each once, in the order of its inputs.
  std::vector<SlotId> Reads() const;
};

struct Plan {
  std::vector<Slot> slots;
  std::vector<Stage> stages;    // in the order of their waves
  std::vector<SlotId> results;  // one for each expression

  // Among the stages.
  std::vector<Range> Waves() const;
};

}  // namespace cuboid
