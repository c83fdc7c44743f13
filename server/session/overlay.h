#pragma once

#include <span>
#include <string>

#include "core/data/delta.h"
#include "server/session/statement_context.h"

namespace cuboid {

// The cells that a change writes, and those that it deletes: sparse matrices of the changed one's
// shape. Either may be null.
struct Patch {
  MatrixPtr written, deleted;
};

// For the part of a matrix in `window`, which has all the edits.
Patch UploadPatch(std::span<const Edit> edits, const Region& window, StatementContext& context);

// The expression, grown to `shape` and patched. It has no labels.
NodePtr Patched(const NodePtr& base, Shape shape, const Patch& patch, BindContext& context);

// Computes that for a matrix without a delta. If the patch is a small part, the result shares the
// other blocks. It has the labels of `type`, and no schema.
MatrixPtr Overlay(const MatrixPtr& base, const std::string& name, const MatrixType& type,
                  const Patch& patch, StatementContext& context);

}  // namespace cuboid
