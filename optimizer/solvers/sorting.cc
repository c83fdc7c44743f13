#include "optimizer/solvers/sorting.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"

namespace cuboid {
namespace {

using OrderMethod = Ordering::Method;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

int64_t RunsToFit(const Node& rows, const Cluster& cluster) {
  // A merge holds two runs of pairs, their copies, and its result twice.
  constexpr double kBytesPerCell = 12 * sizeof(double);
  if (rows.cells > Real(kMaxAxisLength / 2)) return 1;  // the planner refuses it
  const double cells = rows.cells / Real(std::max<int64_t>(rows.shape().rows, 1));
  const double most =
      std::min(cluster.tile_memory_bytes() / kBytesPerCell, Real(kMaxBlockSide / 2));
  return PowerOfTwoAtLeast(std::llround(std::ceil(cells / most)));
}

NodePtr DenseCells(const NodePtr& rows) {
  return MakeConvert(WithoutLabels(rows), Kind::kDense, rows->type.element);
}

// Batcher's bitonic network, in which a merge of two sorted runs stands for each comparison. Unlike
// a sample sort, it moves the same cells whatever their values, so its plan is known beforehand.
// It gives the sorted values, or their positions.
NodePtr SortInRuns(NodePtr rows, int64_t runs, bool positions, BindContext& context) {
  const Shape shape = rows->shape();
  const int64_t run = CeilDiv(shape.cols, runs);
  if (const int64_t spare = run * runs - shape.cols; spare > 0) {
    const NodePtr ones = MakeGenerated({.formula = Generator::Formula::kOnes,
                                        .shape = {shape.rows, spare},
                                        .type = rows->type.element});
    rows = MakeStack(true, {rows, RebuildCell(CellOp::kMultiply, {ones, MakeConstant(kNan)})},
                     context);
  }
  NodePtr sorted = MakeOrdered(
      MakeReshape(rows, {shape.rows * runs, run}),
      {.method = positions ? OrderMethod::kSortPairs : OrderMethod::kSort, .runs = runs});
  const auto merge = [&](int64_t partner_bits) {
    sorted =
        MakeOrdered(sorted, {.method = positions ? OrderMethod::kMergePairs : OrderMethod::kMerge,
                             .runs = runs,
                             .partner_bits = partner_bits});
  };
  for (int64_t group = 2; group <= runs; group *= 2) {
    merge(group - 1);
    for (int64_t distance = group / 4; distance > 0; distance /= 2) merge(distance);
  }
  if (positions) sorted = MakeSlice(sorted, {{0, shape.rows * runs}, {run, 2 * run}}, context);
  return MakeSlice(MakeReshape(sorted, {shape.rows, run * runs}), Region::Of(shape), context);
}

NodePtr Sorted(const NodePtr& rows, OrderMethod method, BindContext& context) {
  const NodePtr cells = DenseCells(rows);
  const int64_t runs = RunsPerRow(*cells, context.Resources().cluster);
  return runs == 1 ? MakeOrdered(cells, {method})
                   : SortInRuns(cells, runs, method == OrderMethod::kArgsort, context);
}

}  // namespace

NodePtr MakeOrdered(const NodePtr& rows, Ordering ordering) {
  const MatrixType type{{rows->shape().rows, ordering.WidthFor(rows->shape().cols)},
                        Kind::kDense,
                        ordering.TypeFor(rows->type.element)};
  return FinishNode({.op = op::Order{std::move(ordering)}, .operands = {rows}, .type = type});
}

int64_t RunsPerRow(const Node& rows, const Cluster& cluster) {
  constexpr double kShortestRun = 1 << 18;
  int64_t runs = RunsToFit(rows, cluster);
  const double count = Real(rows.shape().rows);
  while (count * Real(2 * runs) <= Real(cluster.threads()) &&
         rows.cells >= count * Real(2 * runs) * kShortestRun && !rows.shape().empty())
    runs *= 2;
  return runs;
}

NodePtr MakeSorted(const NodePtr& rows, BindContext& context) {
  return Sorted(rows, OrderMethod::kSort, context);
}

NodePtr MakeArgsorted(const NodePtr& rows, BindContext& context) {
  return Sorted(rows, OrderMethod::kArgsort, context);
}

NodePtr MakeRanks(const NodePtr& rows, BindContext& context) {
  const NodePtr cells = DenseCells(rows);
  if (RunsToFit(*cells, context.Resources().cluster) == 1)
    return MakeOrdered(cells, {OrderMethod::kRanks});
  // A stable sort counts through a group of ties upwards, and one in reverse order downwards, so
  // the mean of the two places is the group's.
  const auto places = [&](const NodePtr& keys) {
    return MakeArgsorted(MakeArgsorted(keys, context), context);
  };
  using enum CellOp;
  const NodePtr missing = MakeConvert(RebuildCell(kIsNan, {cells}), Kind::kDense, kDouble);
  const NodePtr count = RebuildSum(RebuildCell(kNot, {missing}), ReduceAxis::kRows);
  const NodePtr twice = RebuildCell(
      kAdd, {RebuildCell(kSubtract, {places(cells), places(RebuildCell(kNegate, {cells}))}),
             RebuildCell(kAdd, {count, MakeConstant(1)})});
  return RebuildCell(kSelect,
                     {missing, MakeConstant(kNan), RebuildCell(kDivide, {twice, MakeConstant(2)})});
}

}  // namespace cuboid
