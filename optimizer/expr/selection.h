#pragma once

#include <span>
#include <vector>

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/label_rules.h"
#include "optimizer/expr/node.h"

// The typing rules of the operators that pick cells and compute nothing, as in algebra.h.
// All keep stored zeros.
namespace cuboid {

NodePtr WithLabels(const NodePtr& operand, LabelSetPtr rows, LabelSetPtr cols);
inline NodePtr WithoutLabels(const NodePtr& operand) { return WithLabels(operand, {}, {}); }

// The same values as a sparse matrix, if the node is only a view of dense(S); else null.
NodePtr BeforeDensifying(const NodePtr& node);

// Sparse: 1 at the stored cells of a sparse operand, or where a dense one is not NaN.
NodePtr MakeObserved(const NodePtr& operand);

// The node, or one that costs less because it may drop stored zeros.
NodePtr ValuesOf(const NodePtr& node);

// Sparse: the operand's cells, absent ones too, where the mask is not zero. It may be broadcast.
NodePtr MakeKeep(const NodePtr& operand, const NodePtr& mask, BindContext& context);
// The same values, and 0 elsewhere. It is dense if the mask and the operand are, which is faster.
NodePtr MakeZeroed(const NodePtr& operand, const NodePtr& mask, BindContext& context);
// As `MakeKeep`, but an absent cell stays absent.
NodePtr MakeKeepStored(const NodePtr& operand, const NodePtr& mask, BindContext& context);
// For a mask of the operand's shape, without heed to labels.
NodePtr RebuildKeep(const NodePtr& operand, const NodePtr& mask);

// `exclude` may be null, or broadcast.
NodePtr MakeTop(const NodePtr& operand, Ranking ranking, const NodePtr& exclude,
                BindContext& context);

// The rows or columns at these positions, in their order. They keep their labels unless one
// repeats.
NodePtr MakeTake(const NodePtr& operand, bool rows, std::span<const int64_t> positions,
                 BindContext& context);

// Lays rows or columns out along a new axis of `length`, which has no labels. No two move to one
// place, and where none does the cells are zero.
NodePtr MakeMoved(const NodePtr& operand, bool rows, std::span<const Move> moves, int64_t length,
                  BindContext& context);

// Where a vector is not zero. It is computed now.
std::vector<int64_t> NonZeroPositions(const NodePtr& vector, BindContext& context);

// The operand's cells, row by row, in a shape with as many. It has no labels.
NodePtr MakeReshape(const NodePtr& operand, Shape shape);
// The cells (i, j) for which j - i lies in `kept`; the others are zero or absent.
NodePtr MakeDiagonals(const NodePtr& operand, Range kept);

// `base`, with the stored cells of the sparse `patch` in place of its own, or if it `erases`
// without its own there: a dense matrix gets NaN. It has no labels.
NodePtr MakePatched(const NodePtr& base, const NodePtr& patch, bool erases);

}  // namespace cuboid
