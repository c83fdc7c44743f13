#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/ops/cuboid_split.h"

namespace cuboid {

// The links between workers, which are numbered from 0. Each carries data one way.
struct Network {
  double bytes_per_second = 1.25e9;
  double latency_seconds = 250e-6;  // from asking for a block to its first byte
  // Its sides, with workers in the order of a pattern's nodes. Without them, each worker has one
  // link to a switch and one back.
  std::optional<CuboidSplit> torus;

  // Links are numbered by where they start.
  static constexpr int64_t kLinksPerWorker = 6;
  int64_t LinksFor(int64_t workers) const {
    return kLinksPerWorker * (torus ? torus->p * torus->q * torus->r : workers);
  }

  // Replaces `links` by those that a message takes. On a torus it goes the short way along one axis
  // after another; with a `detour` it first steps aside by that much, and in the end steps back.
  void Route(int64_t from, int64_t to, int64_t detour, std::vector<int64_t>& links) const;
};

}  // namespace cuboid
