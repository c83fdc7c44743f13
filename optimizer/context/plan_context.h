#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/cancellation.h"
#include "core/data/matrix.h"
#include "core/device/card_info.h"
#include "core/ops/cuboid_split.h"
#include "optimizer/context/network.h"

// What a plan is made for: the settings and the workers.
namespace cuboid {

enum class MultiplyMethod : uint8_t {
  kAuto,
  kCuboid,
  kBmm,
  kCpmm,
  kRmm,
  kSumma,
  kRing,
  kCannon,
  kDns,
  kTorus2d,
  kTorus3d
};
inline constexpr auto kMultiplyMethodNames =
    std::to_array<std::string_view>({"auto", "cuboid", "bmm", "cpmm", "rmm", "summa", "ring",
                                     "cannon", "dns", "torus2d", "torus3d"});
constexpr std::string_view NameOf(MultiplyMethod method) {
  return kMultiplyMethodNames[static_cast<size_t>(method)];
}

constexpr bool IsCorner(MultiplyMethod method) {
  return method == MultiplyMethod::kBmm || method == MultiplyMethod::kCpmm ||
         method == MultiplyMethod::kRmm;
}

enum class DeviceChoice : uint8_t { kAuto, kCpu, kGpu };
inline constexpr auto kDeviceChoiceNames = std::to_array<std::string_view>({"auto", "cpu", "gpu"});

struct PlanSettings {
  MultiplyMethod method = MultiplyMethod::kAuto;
  std::optional<CuboidSplit> split;   // forces CuboidMM's
  std::optional<int64_t> block_size;  // forces square blocks
  bool optimize = true;
  bool strassen = false;
  bool papers_cost_model = false;  // CuboidMM's split is that of Equation 2, and not the fastest
  DeviceChoice device = DeviceChoice::kAuto;

  bool operator==(const PlanSettings&) const = default;
};

// The workers that are up: at least one.
struct Cluster {
  struct Member {
    WorkerId id = 0;
    int threads = 1;
    int64_t memory_bytes = 0;
    double flops_per_second = 4e10;  // of one thread in a dense product
    std::vector<CardInfo> cards;
    std::set<VersionId> versions_on_cards;
    bool has_unopened_cards = false;  // or at least a driver for some
  };

  std::vector<Member> workers;  // in the order of their ids
  Network network;

  int64_t size() const { return std::ssize(workers); }
  std::vector<WorkerId> ids() const;
  // Where the worker stands in `workers`; at their end if it is not up.
  size_t IndexOf(WorkerId worker) const;
  bool Has(WorkerId worker) const { return IndexOf(worker) < workers.size(); }
  // The first of them that is up.
  std::optional<WorkerId> FirstOf(std::span<const WorkerId> holders) const;
  bool HasCards() const;
  // Those that have blocks of this version on their cards.
  std::set<WorkerId> WithOnCards(VersionId version) const;
  int64_t threads() const;
  // Each one's `flops_per_second`, or the fastest worker's if the two are alike.
  std::vector<double> speeds() const;
  // The part of a job that each worker should get, by its threads and their speed. They sum to 1.
  std::vector<double> shares() const;
  double total_memory_bytes() const;
  double least_memory_bytes() const;
  // What a stage should hold at most on a worker. The rest is left to the matrices that live there.
  double stage_memory_bytes() const { return least_memory_bytes() / 2; }
  // Its part for one tile: there is one a thread, and one that is being fetched.
  double tile_memory_bytes() const;
};

struct PlanContext {
  PlanSettings settings;
  Cluster cluster;
  // Matrices that the statement can see, with the largest that have an axis of a given length among
  // them. A new one is placed to suit them.
  using Neighbours = std::function<std::vector<MatrixPtr>(int64_t length)>;
  Neighbours neighbours = [](int64_t) { return std::vector<MatrixPtr>(); };
  // How much the workers can spill. It is asked only about a result that exceeds their memory.
  std::function<double()> disk_bytes = [] { return 0.0; };
  CancellationPoint cancellation = [] {};
  bool is_shown = false;  // by EXPLAIN, which also gives a price for what had no chance
  bool in_loop = false;   // so that what it brings to a card will serve again

  bool MayUseCards() const { return settings.device != DeviceChoice::kCpu && cluster.HasCards(); }
};

}  // namespace cuboid
