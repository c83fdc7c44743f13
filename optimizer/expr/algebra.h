#pragma once

#include <span>
#include <string>
#include <vector>

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/node.h"

// The typing rules: each function checks its operands, throws an `Error` that names them if they
// do not fit, and derives the shape, kind, element type, labels and size of the result.
namespace cuboid {

NodePtr MakeSource(MatrixPtr matrix, std::string name);
NodePtr MakeConstant(double value, std::string name = {});
NodePtr MakeGenerated(Generator generator, LabelSetPtr row_labels = {},
                      LabelSetPtr col_labels = {});

// Constants are folded. A number on which the kind depends is computed now.
NodePtr MakeCell(CellOp op, std::vector<NodePtr> operands, BindContext& context);
// An associative operator over one or more operands, as a balanced tree.
NodePtr FoldCells(CellOp op, std::span<const NodePtr> operands, BindContext& context);

NodePtr MakeProduct(const NodePtr& left, const NodePtr& right, BindContext& context);

// Between the rows of the two. `cells` may be null.
NodePtr MakeDistances(const NodePtr& left, const NodePtr& right, const NodePtr& cells,
                      BindContext& context);

// The cells of the product of two sparse matrices, supposing that theirs are scattered evenly.
double EstimateProductCells(Shape result, int64_t inner, double left_density, double right_density);

NodePtr MakeTranspose(const NodePtr& operand);
NodePtr MakeSlice(const NodePtr& operand, const Region& window, BindContext& context);
NodePtr MakeStack(bool horizontal, std::vector<NodePtr> parts, BindContext& context);
NodePtr MakeConvert(const NodePtr& operand, Kind kind, ElementType element);

// `mask` may be null, or broadcast. Over the whole matrix the result is a number.
NodePtr MakeReduce(const NodePtr& operand, Reduction reduction, const NodePtr& mask,
                   BindContext& context);
NodePtr MakeScan(const NodePtr& operand, ReduceAxis lanes, const NodePtr& mask,
                 BindContext& context);

// `operand` on the diagonal of an n×n matrix, and nothing elsewhere: a product with the identity,
// whose absent cells stay absent.
NodePtr MakeOnDiagonal(const NodePtr& operand, int64_t n, const LabelSetPtr& labels,
                       BindContext& context);
// The main diagonal as a column, or with `ReduceAxis::kWhole` its sum.
NodePtr MakeDiagonalOf(const NodePtr& matrix, BindContext& context,
                       ReduceAxis lanes = ReduceAxis::kRows);

// The constant that the operator gives, or null if an operand is none.
NodePtr Folded(CellOp op, std::span<const NodePtr> operands);

// For rewrites, whose operands are known to fit. These pay no heed to labels, and store no zero.
NodePtr RegroupProduct(const NodePtr& left, const NodePtr& right, ElementType element);
NodePtr RebuildCell(CellOp op, std::vector<NodePtr> operands);
NodePtr RebuildReduce(ReduceOp op, const NodePtr& operand, ReduceAxis lanes,
                      ElementType element = ElementType::kFloat64);
inline NodePtr RebuildSum(const NodePtr& operand, ReduceAxis lanes,
                          ElementType element = ElementType::kFloat64) {
  return RebuildReduce(ReduceOp::kSum, operand, lanes, element);
}

// The operands of a cell operator that make its result zero wherever they are absent.
std::vector<NodePtr> AbsorbingOperands(CellOp op, std::span<const NodePtr> operands);

// Shares a finished node. Every node comes from here, so that a chain of any depth can be freed.
NodePtr FinishNode(Node node);
// Float32 if every operand that is not a number is, and there is one.
ElementType CommonElementType(std::span<const NodePtr> operands);

}  // namespace cuboid
