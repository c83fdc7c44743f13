#include "server/changes/compactor.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"
#include "core/data/delta.h"
#include "server/cluster/timeout.h"
#include "server/session/statement_context.h"

namespace cuboid {
namespace {

// That a merge would write, about.
double TouchedBytes(const Matrix& matrix) {
  std::set<const BlockEntry*> touched;
  const Shape base = matrix.delta->base_shape;
  const Shape shape = matrix.type.shape;
  for (const DeltaRun& run : matrix.delta->runs) {
    for (const Edit& edit : *run.edits) {
      const auto blocks = matrix.BlocksIn(Region::Of({1, 1}).Shifted(edit.row, edit.col));
      touched.insert(blocks.begin(), blocks.end());
    }
  }
  double bytes = 0;
  for (const BlockEntry& block : matrix.blocks) {
    const ObjectId& id = block.object.id;
    const bool grows =
        matrix.blocking.Cells(id.row, id.col, base) != matrix.blocking.Cells(id.row, id.col, shape);
    if (grows || touched.contains(&block)) bytes += static_cast<double>(block.bytes);
  }
  return bytes;
}

bool WasMergedForReader(const Delta& delta) {
  const std::unique_lock lock(delta.memo->mutex, std::try_to_lock);
  return lock && delta.memo->merged != nullptr;
}

// `current` over the blocks of `merged`, which has the cells of the `earlier` matrix. Null if it
// has not come from that by small changes.
MatrixPtr Rebased(const Matrix& current, const Matrix& earlier, const Matrix& merged) {
  if (!current.delta || current.delta->memo != earlier.delta->memo ||
      !Covers(current.type.shape, merged.type.shape))
    return nullptr;
  std::optional<Edits> edits = current.delta->Since(earlier.delta->runs);
  if (!edits) return nullptr;
  Matrix next = merged;
  next.type = current.type;
  next.schema = current.schema;
  if (!edits->empty() || next.type.shape != merged.type.shape) {
    Delta delta{merged.type.shape, current.cells()};
    delta.Append(*std::move(edits));
    next.delta = std::make_shared<const Delta>(std::move(delta));
  }
  return std::make_shared<const Matrix>(std::move(next));
}

}  // namespace

void Compactor::Serve(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kShortestPause(500);
  constexpr std::chrono::milliseconds kLongestPause(30'000);
  const CancellationPoint cancellation = UntilStopped(stop);
  for (auto pause = kShortestPause; Pause(pause, stop);)
    pause = Round(cancellation) ? kShortestPause : std::min(2 * pause, kLongestPause);
}

bool Compactor::Round(const CancellationPoint& cancellation) {
  upgrader_.Round(cancellation);
  // No snapshot is held across the merges, since it would keep dropped matrices on disk.
  std::map<std::string, VersionId> seen;
  std::map<std::string, MatrixPtr> due;
  for (const MatrixStore::Snapshot snapshot = database_.matrices().Current();
       const auto& [name, stored] : snapshot->matrices) {
    if (!stored->entry().delta) continue;
    seen[name] = stored->revision();
    if (IsDue(name, *stored, snapshot->histories.contains(name))) due[name] = stored->loaded();
  }
  last_seen_ = std::move(seen);

  bool all = true;
  for (auto& [name, matrix] : due) {
    try {
      Merge(name, std::exchange(matrix, nullptr), cancellation);
      database_.membership().CollectGarbage(cancellation);
    } catch (const std::exception&) {
      const Error error = CurrentError();
      all = false;
      if (error.code() != ErrorCode::kCancelled &&
          std::exchange(last_complaint_, error.what()) != error.what())
        Log(LogLevel::kWarning,
            Format("the changes of {} are merged later: {}", name, error.what()));
    }
  }
  return all;
}

// Once the edits have paid for the blocks to be written, or are many. If a reader has needed the
// blocks, they are also kept as soon as the changes pause; unless a history would then keep a block
// for each of them.
bool Compactor::IsDue(const std::string& name, const StoredMatrix& stored, bool has_history) const {
  constexpr double kBytesPerEdit = 16 << 10;
  constexpr int64_t kManyEdits = 1 << 14;
  const MatrixPtr matrix = stored.loaded();
  if (!matrix) return false;
  const Delta& delta = *matrix->delta;
  const bool paused = last_seen_.contains(name) && last_seen_.at(name) == stored.revision();
  return delta.size() >= kManyEdits || (paused && !has_history && WasMergedForReader(delta)) ||
         static_cast<double>(delta.size()) * kBytesPerEdit >= TouchedBytes(*matrix);
}

void Compactor::Merge(const std::string& name, const MatrixPtr& matrix,
                      const CancellationPoint& cancellation) {
  database_.RequireCurrentCatalog();
  Parameters none;
  StatementContext context(database_, {}, none, cancellation);
  const MatrixPtr merged = context.driver().Merged(matrix, name);
  database_.matrices().Reorganize(
      name, *merged, [&](const MatrixPtr& current) { return Rebased(*current, *matrix, *merged); },
      context.driver().retry_runner());
}

}  // namespace cuboid
