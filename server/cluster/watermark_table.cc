#include "server/cluster/watermark_table.h"

#include <algorithm>
#include <utility>

#include "core/base/log.h"
#include "core/base/string_format.h"

namespace cuboid {
namespace {

Error OldCatalog(WorkerId worker) {
  return {ErrorCode::kStorage,
          Format("the catalog is damaged, or an old copy: it lacks changes that worker {} has "
                 "stored, so nothing is done or deleted",
                 worker),
          "put the current catalog back, or restore a backup in new folders; to go on without "
          "those changes, open the database once with --accept-data-loss"};
}

Error OldFolder(WorkerId worker) {
  return {
      ErrorCode::kStorage,
      Format("this folder is damaged, or an old copy: it lacks blocks that worker {} has stored",
             worker),
      "start the worker on its current folder, or on a new one; to go on without those "
      "blocks, open the database once with --accept-data-loss"};
}

}  // namespace

WatermarkTable::WatermarkTable(Catalog& catalog, Versions& versions, bool accepts_data_loss)
    : catalog_(catalog),
      versions_(versions),
      accepts_data_loss_(accepts_data_loss),
      watermarks_(catalog.WorkerWatermarks()) {}

Watermark WatermarkTable::Of(WorkerId worker) const {
  const std::scoped_lock lock(mutex_);
  return watermarks_.contains(worker) ? watermarks_.at(worker) : Watermark();
}

void WatermarkTable::NoteWritten(WorkerId worker, SequenceNumber sequence) {
  const std::scoped_lock lock(mutex_);
  watermarks_[worker].written = std::max(watermarks_[worker].written, sequence);
}

SequenceNumber WatermarkTable::Commit(Catalog::Changes changes, std::vector<WorkerId> holders) {
  RequireCurrentCatalog();
  const std::scoped_lock one_at_a_time(committing_);
  const SequenceNumber sequence = versions_.NextSequenceNumber();
  std::unique_lock lock(mutex_);
  // One that has stayed away holds nothing new, and may yet prove this catalog old.
  std::erase_if(holders, [&](WorkerId worker) { return !reconciled_.contains(worker); });
  const auto advance = [&](Watermarks& watermarks) {
    for (const WorkerId worker : holders) watermarks[worker].committed = sequence;
  };
  advance(changes.watermarks.emplace(watermarks_));
  lock.unlock();
  catalog_.Commit(changes);
  lock.lock();
  advance(watermarks_);
  return sequence;
}

void WatermarkTable::Reconcile(WorkerId worker, const Watermark& expected, const Watermark& found) {
  const bool folder_is_old = found.written < expected.written;
  const bool catalog_is_old =
      found.committed > Of(worker).committed || worker >= catalog_.worker_count();
  {
    const std::scoped_lock lock(mutex_);
    if (folder_is_old && !accepts_data_loss_) throw OldFolder(worker);
    if (catalog_is_old && !accepts_data_loss_) {
      old_catalog_ = OldCatalog(worker);
      throw Error(*old_catalog_);
    }
    reconciled_.insert(worker);
  }
  if (!folder_is_old && !catalog_is_old) return;

  Log(LogLevel::kWarning, Format("accepting worker {} in spite of lost changes", worker));
  // New sequence numbers must follow those of the history that is given up.
  const uint64_t epoch = (std::max(found.written, found.committed) >> kBitsBelowEpoch) + 1;
  catalog_.CatchUp(epoch, worker);
  versions_.SkipTo(epoch);
  {
    const std::scoped_lock lock(mutex_);
    watermarks_[worker].written = found.written;
  }
  Commit({}, {worker});
}

void WatermarkTable::RequireCurrentCatalog() const {
  const std::scoped_lock lock(mutex_);
  if (old_catalog_) throw Error(*old_catalog_);
}

}  // namespace cuboid
