#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/base/cached_thread_pool.h"
#include "core/data/block.h"
#include "server/cluster/retry_runner.h"

namespace cuboid {

// Packs a new matrix's blocks and takes them to their workers, each while the caller makes the
// next.
//
// A matrix that is `to_be_stored` goes to the disks as it arrives, so that its commit has little
// left to write. So does one that is larger than the workers' memory. Otherwise that would be
// spilled, and then read back only to be stored.
class BlockUploader {
 public:
  // `attempt` must outlive it.
  BlockUploader(const Attempt& attempt, double matrix_bytes, bool to_be_stored = false);

  void Send(const ObjectId& id, const Block& block, WorkerId home);
  // Waits until all have arrived, and lists them in the order of sending.
  std::vector<BlockEntry> Finish() &&;

 private:
  void Deliver(const ObjectId& id, const Block& block, WorkerId home);
  void StoreDelivered();

  const Attempt& attempt_;
  const ClusterView& view_;
  bool stores_;
  std::vector<BlockEntry> delivered_;
  std::map<WorkerId, std::vector<ReplicateRequest::Item>> unstored_;
  double unstored_bytes_ = 0;
  // Last, since each waits for its thread when it is destroyed, and delivering starts storing.
  BackgroundJob<void> storing_;
  BackgroundJob<void> delivering_;
};

}  // namespace cuboid
