#include "optimizer/solvers/blocked_cholesky.h"

#include <cmath>

#include "optimizer/cost/resource_limits.h"
#include "optimizer/expr/algebra.h"

namespace cuboid {
namespace {

// One worker factors this in a tenth of a second at most, while the others wait.
constexpr int64_t kLargestLeaf = 2048;
// A leaf, its copy, and a band of as many rows with two copies.
constexpr double kLeavesPerTile = 5;

int64_t LeafFor(const PlanContext& resources) {
  int64_t leaf = kLargestLeaf;
  while (leaf > 1 && kLeavesPerTile * Shape{leaf, leaf}.area() * sizeof(double) >
                         resources.cluster.stage_memory_bytes())
    leaf /= 2;
  return std::min(leaf, 4 * resources.settings.block_size.value_or(leaf));
}

}  // namespace

BlockedCholesky::BlockedCholesky(ElementType precision, BindContext& context)
    : precision_(precision),
      context_(context),
      resources_(context.Resources()),
      leaf_(LeafFor(resources_)) {}

bool BlockedCholesky::Pays(const RowBlockBuilder& at_once) const {
  const int64_t order = at_once.shape.rows;
  if (order <= leaf_) return false;
  const Cluster& cluster = resources_.cluster;
  if (resources_.settings.block_size || !at_once.FitsAtOnce(cluster)) return true;
  return order > 2 * leaf_ && (cluster.size() > 1 || cluster.HasCards());
}

std::pair<Range, Range> BlockedCholesky::Halves(int64_t order) const {
  const int64_t cut = CeilDiv(order, leaf_) / 2 * leaf_;
  return {{0, cut}, {cut, order}};
}

NodePtr BlockedCholesky::Part(const NodePtr& matrix, Range rows, Range cols) const {
  return MakeSlice(matrix, {rows, cols}, context_);
}

NodePtr BlockedCholesky::Less(const NodePtr& a, const NodePtr& left, const NodePtr& right) const {
  return context_.MaterializeNow(
      RebuildCell(CellOp::kSubtract, {a, RegroupProduct(left, right, kDouble)}));
}

NodePtr BlockedCholesky::Factor(const NodePtr& a) const {
  RequireRoomFor(*MakeConvert(a, Kind::kDense, kDouble), resources_);
  return Factor(a, MakeDiagonalOf(a, context_), 0);
}

NodePtr BlockedCholesky::Factor(const NodePtr& a, const NodePtr& diagonal,
                                int64_t first_row) const {
  const int64_t n = a->shape().rows;
  if (n <= leaf_) {
    const RowBlockBuilder call{{Routine::Method::kCholesky, kDouble, precision_, first_row},
                               a->shape(),
                               {a},
                               {Part(diagonal, {first_row, first_row + n}, {0, 1})}};
    return context_.MaterializeNow(call.In(call.AllRows()));
  }
  const auto [first, second] = Halves(n);
  const NodePtr settled = context_.MaterializeNow(diagonal);
  const NodePtr l11 = Factor(Part(a, first, first), settled, first_row);
  const NodePtr l21 = Divide(Part(a, second, first), l11, /*transposed=*/true);
  const NodePtr l22 = Factor(Less(Part(a, second, second), l21, MakeTranspose(l21)), settled,
                             first_row + first.end);
  const NodePtr zeros = MakeGenerated({.shape = {first.size(), second.size()}});
  return MakeStack(false,
                   {MakeStack(true, {l11, zeros}, context_), MakeStack(true, {l21, l22}, context_)},
                   context_);
}

NodePtr BlockedCholesky::Divide(const NodePtr& b, const NodePtr& l, bool transposed) const {
  const int64_t n = l->shape().rows;
  if (n <= leaf_) {
    const RowBlockBuilder call{
        {transposed ? Routine::Method::kDivideByLt : Routine::Method::kDivideByL},
        b->shape(),
        {b},
        {l}};
    return context_.MaterializeNow(call.In(call.ParallelBand(
        std::max<int64_t>(1, leaf_ / 8), "a triangular solve", resources_.cluster)));
  }
  const auto [first, second] = Halves(n);
  const Range rows{0, b->shape().rows};
  const NodePtr l21 = Part(l, second, first);
  // Substitution runs forward through L.T, and backward through L.
  const Range early = transposed ? first : second;
  const Range late = transposed ? second : first;
  const NodePtr known = Divide(Part(b, rows, early), Part(l, early, early), transposed);
  const NodePtr rest =
      Divide(Less(Part(b, rows, late), known, transposed ? MakeTranspose(l21) : l21),
             Part(l, late, late), transposed);
  return MakeStack(true, transposed ? std::vector{known, rest} : std::vector{rest, known},
                   context_);
}

NodePtr BlockedCholesky::Solve(const NodePtr& l, const NodePtr& b) const {
  return MakeTranspose(
      Divide(Divide(MakeTranspose(b), l, /*transposed=*/true), l, /*transposed=*/false));
}

}  // namespace cuboid
