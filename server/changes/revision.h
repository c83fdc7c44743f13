#pragma once

#include <cstdint>
#include <utility>

#include "core/data/delta.h"
#include "server/changes/changes.h"

namespace cuboid {

// Makes the next version of a matrix. A few cells go into its delta, and many into new blocks.
class Revision {
 public:
  // `type` is the matrix's own, but that it may have grown. The references must outlive it.
  Revision(const op::Source& original, MatrixType type, TripletSchema schema,
           StatementContext& context)
      : original_(original),
        type_(std::move(type)),
        schema_(std::move(schema)),
        context_(context) {}

  // The stored cells of a sparse matrix of the new shape, here or on the workers.
  Changed Write(auto&& cells) const { return Apply(cells, /*deletes=*/false); }
  // Likewise. The matrix has all of them.
  Changed Delete(auto&& cells) const { return Apply(cells, /*deletes=*/true); }

 private:
  Changed Apply(MatrixSource& cells, bool deletes) const;
  Changed Apply(const MatrixPtr& cells, bool deletes) const;
  MatrixPtr WithEdits(Edits edits) const;
  // How many more cells a sparse matrix has after the edits.
  int64_t Growth(const Matrix& matrix, const Edits& edits) const;

  const op::Source& original_;
  MatrixType type_;
  TripletSchema schema_;
  StatementContext& context_;
};

}  // namespace cuboid
