#include "optimizer/expr/spy.h"

#include <algorithm>
#include <utility>

#include "core/ops/bins.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"

namespace cuboid {
namespace {

NodePtr SizesOf(BinnedAxis axis, Shape shape) {
  Generator sizes{.formula = Generator::Formula::kLiteral, .shape = shape};
  for (int64_t bin = 0; bin < axis.bins; ++bin)
    sizes.values.push_back(static_cast<double>(axis.PositionsIn(bin).size()));
  return MakeGenerated(std::move(sizes));
}

}  // namespace

NodePtr MakeSpy(const NodePtr& operand, Shape most, BindContext& context) {
  const Shape shape{std::min(most.rows, operand->shape().rows),
                    std::min(most.cols, operand->shape().cols)};
  if (shape.empty()) return MakeGenerated({.formula = Generator::Formula::kOnes, .shape = shape});
  const auto sums = [&](NodePtr cells) {
    return FinishNode({.op = op::Bin{}, .operands = {std::move(cells)}, .type = {shape}});
  };
  const auto divided = [&](NodePtr a, NodePtr b) {
    return MakeCell(CellOp::kDivide, {std::move(a), std::move(b)}, context);
  };
  if (operand->sparse()) {
    const Bins bins = Bins::Over(operand->shape(), shape);
    return divided(divided(sums(MakeObserved(operand)), SizesOf(bins.rows, {shape.rows, 1})),
                   SizesOf(bins.cols, {1, shape.cols}));
  }
  const NodePtr finite = MakeCell(CellOp::kIsFinite, {operand}, context);
  return divided(sums(MakeCell(CellOp::kSelect, {finite, operand, MakeConstant(0)}, context)),
                 sums(finite));
}

}  // namespace cuboid
