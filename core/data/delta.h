#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/data/matrix.h"

namespace cuboid {

// What became of one cell.
struct Edit {
  int64_t row = 0;
  int64_t col = 0;
  std::optional<double> value;  // none if it was deleted
};
// In row-major order, with each cell once.
using Edits = std::vector<Edit>;

struct DeltaRun {
  std::shared_ptr<const Edits> edits;
  PlacedObject object;
  VersionPin pin;  // null until a commit has put the run on the workers
};

// The latest matrix that was made by applying a delta to some blocks. All deltas over those blocks
// share it, so the next one need only apply what is new.
struct DeltaMemo {
  std::timed_mutex mutex;
  std::vector<DeltaRun> runs;
  MatrixPtr merged;
};

// The small changes that a matrix's blocks do not show yet. They lie in runs, as in a
// log-structured merge tree: each is more than twice the size of the next, and overruled by it.
struct Delta {
  Shape base_shape;  // that of the blocks; the matrix may have grown since
  double cells = 0;  // of the changed matrix
  std::vector<DeltaRun> runs;
  std::shared_ptr<DeltaMemo> memo = std::make_shared<DeltaMemo>();

  // A cell counts once for each run that has it.
  int64_t size() const;
  // The latest edit of a cell, or null.
  const Edit* Find(int64_t row, int64_t col) const;
  Edits In(const Region& window) const;
  // The edits that lead from `older` runs to these. Empty if none can, since those have edited a
  // cell that these leave alone.
  std::optional<Edits> Since(std::span<const DeltaRun> older) const;

  void Append(Edits edits);
};

// The matrix that the blocks show, without labels.
Matrix BaseOf(Matrix matrix);

}  // namespace cuboid
