#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "optimizer/context/plan_context.h"

// What each method would cost on a cluster that is only described.
namespace cuboid {

// An M×K matrix times a K×N one, with a dense result, on equal nodes.
struct Scenario {
  int64_t m = 1, k = 1, n = 1;
  double left_density = 1, right_density = 1;
  int64_t nodes = 1;
  int64_t tasks_per_node = 1;
  std::optional<int64_t> task_memory_bytes;  // without it there is no limit
  std::optional<int64_t> block;              // the side of a voxel

  double flops_per_second = 1e11;  // of a node
  Network network;
  bool on_torus = false;
  double startup_ratio = 150;  // a message's start, in the time of one element

  double task_memory() const;
  // In voxels and elements.
  ProductSize Elements(int64_t side) const;
};

struct Estimate {
  MultiplyMethod method = MultiplyMethod::kCuboid;
  double p = 1, q = 1, r = 1;  // the closed forms take roots of any number of nodes
  std::optional<double> cost;  // in elements
  std::optional<double> traffic_bytes;
  double task_bytes = 0;
  std::optional<double> seconds;
  std::optional<double> speedup;
  std::string note;  // why it does not fit, or else how it was laid out

  bool FitsIn(const Scenario& scenario) const { return task_bytes <= scenario.task_memory(); }
};

inline constexpr double kBytesPerElement = 8;
inline constexpr int64_t kPapersBlock = 1000;
// Of the result. The search for the best split takes time in proportion to its blocks.
inline constexpr int64_t kMostBlocksPerSide = 20'000;

// Table 2 and Equations 2 to 4 of "DistME: A Fast and Elastic Distributed Matrix Computation Engine
// using GPUs", for its four methods.
std::vector<Estimate> EstimateAsDistMe(const Scenario& scenario);

// The formulas behind the tables of "New Parallel Matrix Multiplication Algorithms for
// Wormhole-Routed All-Port 2D/3D Torus Networks", for its four. The matrices are square and dense.
std::vector<Estimate> EstimateAsTorusPaper(const Scenario& scenario);

// An evenly filled product on equal workers: all that an approximate price depends on.
struct UniformProduct {
  ProductSize size;  // in voxels and bytes
  double flops = 0;
  int64_t workers = 1;
  double flops_per_second = 0;  // of a worker
  double memory_bytes = 0;      // to which a worker's tasks are cut, if the method lets them be
  double most_bytes = 0;        // a task that needs more gets no time
  Network network;
  bool on_torus = false;
};
// One method, by a synthetic workload. A worker has one task at a time.
Estimate EstimateTime(const UniformProduct& product, MultiplyMethod method);

// All methods in that way. It takes seconds for this many nodes.
inline constexpr int64_t kMostNodesTimed = 20'000;
std::vector<Estimate> EstimateTimes(const Scenario& scenario);

}  // namespace cuboid
