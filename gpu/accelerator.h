#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "core/base/thread_pool.h"
#include "gpu/device.h"
#include "gpu/host.h"

namespace cuboid::gpu {

struct Options {
  std::vector<int> cards;               // all, if empty
  std::optional<int64_t> memory_bytes;  // of each card; never more than 90% of what is free

  // Where "Accelerate Dense Matrix Multiplication on Heterogeneous-GPUs" saw it break even.
  int64_t strassen_cutoff = 8192;
  int sharing = 1;  // how many workers use these cards, and divide that 90%
};

// A worker's GPUs. Thread-safe; each card runs one task at a time.
//
// Results that fit stay on their card, and reach the host only through `Find`, or through the
// keeper when they are evicted. So the worker looks in its own store after `Find` has failed, and
// calls `Erase` before its own: in that order, a block on its way from here to there is never
// missed.
class Accelerator {
 public:
  // Throws an `Error` whose one line says why there is no card to use. Host blocks and scratch come
  // from `pool`, which must outlive it; besides, each card pins up to 32 MiB.
  Accelerator(const Options& options, MemoryPool& pool, Keeper keep);
  // On these devices, instead of those of the plug-in.
  Accelerator(std::vector<std::unique_ptr<Device>> devices, const Options& options,
              MemoryPool& pool, Keeper keep);
  ~Accelerator();

  // The cards that have not failed, each with its budget as its memory.
  std::vector<CardInfo> cards() const;

  // Runs the batch. What runs out of a card's memory is tried in smaller subcuboids. It then goes
  // to the CPU, as does what a card fails at, and a program for which `RunsOnGpu` is false.
  // Whether it returns or throws, none of its work is still running.
  Report Run(const TaskBatch& batch, const Host& host, bool strassen);

  // Downloads a block that only a card has, and is empty for any other. It never waits for a `Run`.
  // Throws if that card has failed.
  std::optional<Buffer> Find(const ObjectId& id, MemoryPool& pool);
  void Erase(VersionId version);
  // Those of which a card has a block, also if it is only a copy.
  std::set<VersionId> Versions() const;

 private:
  class Engine;

  const Keeper keep_;
  const int64_t strassen_cutoff_;
  ThreadPool copiers_;
  std::vector<std::unique_ptr<Engine>> engines_;
};

}  // namespace cuboid::gpu
