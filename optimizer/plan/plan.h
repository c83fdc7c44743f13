#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/task/task.h"
#include "optimizer/context/cost.h"
#include "optimizer/expr/node.h"
#include "optimizer/layout/view.h"
#include "optimizer/methods/multiply_method.h"

namespace cuboid {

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
  };

  View view;
  Role role = Role::kTile;
  int64_t band = 0;
};

// The tiles in which a sparse step can have cells: no loop need run over the others.
struct Support {
  bool everywhere = true;
  bool diagonal = false;
  std::vector<int32_t> inputs;  // wherever one of these has a block
  std::vector<Region> regions;

  static Support Nowhere() { return {.everywhere = false}; }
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

// One pass over a grid of tiles, on all workers at once. Stages run in order.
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
  SlotId output = 0;
  std::vector<SlotId> last_reads;  // the slots that can be freed after it
  StageEstimate estimate;
};

struct Plan {
  std::vector<Slot> slots;
  std::vector<Stage> stages;
  std::vector<SlotId> results;  // one for each expression
};

}  // namespace cuboid
