// Every order of a chain of products has the same bound on its error. A product can stay far below
// that bound only if its arithmetic is exact, as with a factor of small whole numbers; and that
// matters only if its result is far smaller than its terms.

#include <algorithm>
#include <array>
#include <limits>

#include "optimizer/expr/algebra.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

// A stencil's weights are multiples of its inverse.
constexpr double kFinestWeight = 256;
// In squares: five bits of each cell.
constexpr double kMostCancellation = 1024;
constexpr int64_t kRandomVectors = 4;

NodePtr Squared(const NodePtr& cells) { return Times(cells, cells); }

// Whether all of its cells are round, and some are negative.
bool IsStencil(const NodePtr& factor, SubqueryRunner& runner) {
  const NodePtr scaled = Times(factor, MakeConstant(kFinestWeight));
  const NodePtr marks =
      RebuildCell(CellOp::kSelect,
                  {RebuildCell(CellOp::kEqual, {scaled, RebuildCell(CellOp::kRound, {scaled})}),
                   RebuildCell(CellOp::kLess, {factor, MakeConstant(0)}),
                   MakeConstant(std::numeric_limits<double>::quiet_NaN())});
  return runner.Probe(std::array{RebuildSum(marks, ReduceAxis::kWhole)}).front() > 0;
}

// Compares ‖A B‖², estimated from random vectors, with the sum of the squares of its terms.
bool Cancels(const NodePtr& a, const NodePtr& b, SubqueryRunner& runner) {
  constexpr ElementType kPrecise = ElementType::kFloat64;
  const auto lane_squares = [&](const NodePtr& factor, ReduceAxis lanes) {
    return RebuildSum(Squared(MakeConvert(factor, factor->type.kind, kPrecise)), lanes);
  };
  const NodePtr vectors = MakeGenerated(
      {.formula = Generator::Formula::kNormal, .shape = {b->shape().cols, kRandomVectors}});
  const NodePtr images = RegroupProduct(a, RegroupProduct(b, vectors, kPrecise), kPrecise);
  const std::vector<double> found =
      runner.Probe(std::array{RebuildSum(Squared(images), ReduceAxis::kWhole),
                              RegroupProduct(lane_squares(a, ReduceAxis::kColumns),
                                             lane_squares(b, ReduceAxis::kRows), kPrecise)});
  return found[0] / kRandomVectors * kMostCancellation < found[1];
}

}  // namespace

bool TakesDifferences(const Node& product, SubqueryRunner& runner) {
  const NodePtr& a = product.operands[0];
  const NodePtr& b = product.operands[1];
  if (product.shape().empty() || a->shape().cols < 2) return false;
  if (!IsCheapToProbe(*a) || !IsCheapToProbe(*b)) return false;
  // Differences take no more room than what they are taken of, and neither may the probe.
  const double room = kRandomVectors * (a->cells + b->cells);
  const auto longest = std::max({a->shape().rows, a->shape().cols, b->shape().cols});
  if (product.cells > room || static_cast<double>(longest) > room) return false;
  return ((a->cells <= b->cells && IsStencil(a, runner)) ||
          (b->cells <= a->cells && IsStencil(b, runner))) &&
         Cancels(a, b, runner);
}

}  // namespace cuboid
