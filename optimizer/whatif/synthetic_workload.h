#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/cost/event_simulation.h"
#include "optimizer/methods/comm_pattern.h"

namespace cuboid {

// A schedule for evenly filled matrices on equal workers, without lists of blocks or tasks. Each
// part of an operand starts at its home, and travels as one message a round.
struct SyntheticWorkload {
  ProductSize size;                  // in voxels and bytes
  double seconds_of_arithmetic = 0;  // on one worker
  int64_t workers = 1;
  CommPatternPtr pattern;
  int64_t rounds = 1;
  bool relayed = true;  // or else every task fetches from the homes
  bool hashed = false;  // to the workers by RMM's hash, and not in runs

  // A worker's first `most_jobs` rounds.
  Workload Multiplying(int64_t most_jobs) const;
  // Of the busiest worker.
  double jobs() const;
  // Of all the rounds. Among very many panels, a sample stands for the rest.
  double BytesOfOperands() const;
  // The stages that add up partial products.
  std::vector<Workload> AddingUp(double seconds_per_byte) const;
};

}  // namespace cuboid
