#include "server/transfer/block_uploader.h"

#include <algorithm>
#include <utility>

#include "core/data/block_packing.h"

namespace cuboid {
namespace {

// A smaller block is not worth a thread.
constexpr int64_t kSmallBlockBytes = 1 << 18;
// Each batch ends by waiting for the disk.
constexpr double kLeastBatchBytes = 8 << 20;
constexpr double kMostBatchBytes = 256 << 20;

void Await(BackgroundJob<void>& work) {
  if (work.pending()) work.Take();
}

}  // namespace

BlockUploader::BlockUploader(const Attempt& attempt, double matrix_bytes, bool to_be_stored)
    : attempt_(attempt),
      view_(*attempt.view()),
      stores_(to_be_stored || matrix_bytes > view_.cluster.total_memory_bytes()) {}

void BlockUploader::Send(const ObjectId& id, const Block& block, WorkerId home) {
  attempt_.cancellation()();
  Await(delivering_);
  if (block.bytes() < kSmallBlockBytes) {
    Deliver(id, block, home);
  } else {
    delivering_.Start([this, id, block, home] { Deliver(id, block, home); });
  }
}

std::vector<BlockEntry> BlockUploader::Finish() && {
  Await(delivering_);
  Await(storing_);
  attempt_.cancellation()();
  return std::move(delivered_);
}

void BlockUploader::Deliver(const ObjectId& id, const Block& block, WorkerId home) {
  const Buffer packed = PackBlock(block, block.pool()).buffer();
  delivered_.push_back({attempt_.Put(id, packed.bytes(), home), block.cells(), std::ssize(packed)});
  if (!stores_) return;
  unstored_[home].push_back({{id, home}, std::ssize(packed)});
  unstored_bytes_ += static_cast<double>(packed.size());
  // One batch is stored while the next gathers, and both should stay in memory.
  const double most = std::min(kMostBatchBytes, view_.cluster.least_memory_bytes() / 4);
  if (unstored_bytes_ >= most || (unstored_bytes_ >= kLeastBatchBytes && storing_.EndsWithin({})))
    StoreDelivered();
}

void BlockUploader::StoreDelivered() {
  Await(storing_);
  unstored_bytes_ = 0;
  storing_.Start([this, batch = std::exchange(unstored_, {})] {
    view_.OnEach(view_.cluster.ids(), [&](WorkerId worker, WorkerLink& link) {
      if (batch.contains(worker))
        link.Replicate({batch.at(worker), /*peers=*/{}, /*durably=*/true}, attempt_.cancellation());
    });
  });
}

}  // namespace cuboid
