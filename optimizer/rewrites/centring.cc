// (X + s) @ Q, for a sparse X and a shift s that is broadcast, without the dense X + s.
//
// X @ Q + s @ Q is as accurate, unless a stored cell nearly cancels its shift: a year less the mean
// year. So those cells, N, get their shift first, as written, and the others get it in a
// correction:
//
//   (X + s) @ Q = (X + N * s) @ Q + ((1 - N) * s) @ Q
//
// The correction is a sum of all terms less the sum of those in N. It cancels too, but without an
// error, since the terms are first split into parts whose sums are exact (Rump, Ogita and Oishi).

#include <array>
#include <cmath>
#include <optional>

#include "optimizer/expr/algebra.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

// Beyond this the dense product is as fast.
constexpr double kDensestWorthKeeping = 0.25;
constexpr ElementType kPrecise = ElementType::kFloat64;

NodePtr Plus(const NodePtr& a, const NodePtr& b) { return RebuildCell(CellOp::kAdd, {a, b}); }
NodePtr Minus(const NodePtr& a, const NodePtr& b) { return RebuildCell(CellOp::kSubtract, {a, b}); }
NodePtr Abs(const NodePtr& a) { return RebuildCell(CellOp::kAbs, {a}); }
ReduceAxis LanesBy(bool rows) { return rows ? ReduceAxis::kRows : ReduceAxis::kColumns; }
NodePtr InType(const NodePtr& node, ElementType element) {
  return MakeConvert(node, node->type.kind, element);
}

// Whether the node is X + v or X - v, for a sparse X and a dense v that is broadcast.
bool IsShiftedSparse(const Node& node) {
  if (!node.Applies(CellOp::kSubtract) && !node.Applies(CellOp::kAdd)) return false;
  const Node& x = *node.operands[0];
  const Node& shift = *node.operands[1];
  return x.sparse() && !x.shape().empty() && x.shape() == node.shape() &&
         x.density() <= kDensestWorthKeeping && !node.sparse() && !shift.sparse() &&
         shift.shape() != node.shape();
}

// Two parts that add up to the terms. Within a lane, the first are multiples of a power of two that
// leaves any sum of them exact, and the second are some 2⁻⁵⁰ of the lane's size.
std::array<NodePtr, 2> Split(const NodePtr& terms, ReduceAxis lanes) {
  constexpr double kBitsKept = 50;
  constexpr double kLeastExponent = -1000;
  const NodePtr bits = RebuildCell(CellOp::kLog2, {RebuildSum(Abs(terms), lanes)});
  const NodePtr exponent = RebuildCell(
      CellOp::kGreatest, {Minus(RebuildCell(CellOp::kCeil, {bits}), MakeConstant(kBitsKept)),
                          MakeConstant(kLeastExponent)});
  const NodePtr unit = RebuildCell(CellOp::kPower, {MakeConstant(2), exponent});
  const NodePtr high =
      Times(RebuildCell(CellOp::kRound, {RebuildCell(CellOp::kDivide, {terms, unit})}), unit);
  return {high, Minus(terms, high)};
}

// The stored cells that are within half of their shift from cancelling it.
struct NearCells {
  NodePtr marks;    // N
  NodePtr shifted;  // X + N * s
  NodePtr most;     // how many one lane has at most
};

// It reads X the way round that it is stored.
NearCells FindNearCells(const NodePtr& x, const NodePtr& shift, bool by_rows) {
  if (x->As<op::Transpose>() != nullptr) {
    const NearCells near = FindNearCells(x->operands[0], MakeTranspose(shift), !by_rows);
    return {MakeTranspose(near.marks), MakeTranspose(near.shifted), near.most};
  }
  const NodePtr close =
      RebuildCell(CellOp::kLess, {Abs(Plus(x, shift)), Times(Abs(shift), MakeConstant(0.5))});
  const NodePtr marks = RebuildCell(CellOp::kAnd, {x, close});
  const NodePtr counts = RebuildReduce(ReduceOp::kCount, marks, LanesBy(by_rows));
  return {InType(marks, kPrecise), Plus(x, Times(marks, shift)),
          RebuildReduce(ReduceOp::kMax, counts, ReduceAxis::kWhole)};
}

double Evaluate(const NodePtr& number, SubqueryRunner& runner) {
  const std::span numbers(&number, 1);
  return (runner.only_plans() ? runner.Probe(numbers) : runner.ComputeAll(numbers))[0];
}

// Whether `count` of a lane's terms could make up half of its magnitude, by Cauchy and Schwarz.
bool CouldDominate(double count, const NodePtr& terms, ReduceAxis lanes, SubqueryRunner& runner) {
  const NodePtr shares = RebuildCell(CellOp::kDivide, {RebuildReduce(ReduceOp::kNorm, terms, lanes),
                                                       RebuildSum(Abs(terms), lanes)});
  const NodePtr known = RebuildCell(CellOp::kCoalesce, {shares, MakeConstant(0)});
  return std::sqrt(count) *
             Evaluate(RebuildReduce(ReduceOp::kMax, known, ReduceAxis::kWhole), runner) >=
         0.5;
}

// One operand of a product, as cells + (1 - near) * shift.
class Shifted {
 public:
  Shifted(const Node& product, bool left, SubqueryRunner& runner) : left_(left) {
    const Node& sum = *product.operands[left ? 0 : 1];
    const NodePtr& other = product.operands[left ? 1 : 0];
    NodePtr shift = InType(sum.operands[1], sum.type.element);
    if (sum.Applies(CellOp::kSubtract)) shift = RebuildCell(CellOp::kNegate, {shift});
    const bool along_inner = (left ? shift->shape().cols : shift->shape().rows) > 1;
    NodePtr& own_shift = along_inner ? inner_shift_ : outer_shift_;
    own_shift = InType(shift, kPrecise);
    cells_ = sum.operands[0];

    // Mostly there are no near cells, or too few to matter beside the others' terms.
    const NearCells near = FindNearCells(cells_, shift, /*by_rows=*/left);
    if (IsCheapToProbe(sum)) {
      const double most = Evaluate(near.most, runner);
      if (most == 0) return;
      if (IsCheapToProbe(*other) && !IsShiftedSparse(*other) &&
          !CouldDominate(most, TermsWith(other), LanesBy(!left), runner))
        return;
    }
    cells_ = near.shifted;
    near_ = near.marks;
    // A lane that has got its shift in every cell needs no correction, however large the shift.
    const bool by_rows = along_inner != left;
    const auto length = static_cast<double>(by_rows ? sum.shape().cols : sum.shape().rows);
    own_shift = Times(own_shift, RebuildCell(CellOp::kLess, {RebuildSum(near_, LanesBy(by_rows)),
                                                             MakeConstant(length)}));
  }

  const NodePtr& cells() const { return cells_; }

  // The product of (1 - near) * shift with the other operand. It may be a row or a column.
  NodePtr Correction(const NodePtr& other) const {
    const ReduceAxis lanes = LanesBy(!left_);
    const NodePtr terms = TermsWith(other);
    if (!near_) return Times(outer_shift_, RebuildSum(terms, lanes));
    const auto outside = [&](const NodePtr& part) {
      return Minus(RebuildSum(part, lanes),
                   RegroupProduct(left_ ? near_ : part, left_ ? part : near_, kPrecise));
    };
    const auto [high, low] = Split(InType(terms, kPrecise), lanes);
    return Times(outer_shift_, Plus(outside(high), outside(low)));
  }

  // Likewise with the (1 - near) * shift of the right operand.
  NodePtr Correction(const Shifted& right) const {
    // A column, along the common dimension.
    const NodePtr weights =
        Times(inner_shift_ ? MakeTranspose(inner_shift_) : nullptr, right.inner_shift_);
    const auto outside = [&](const NodePtr& part) {
      NodePtr sum = part ? RebuildSum(part, ReduceAxis::kWhole)
                         : MakeConstant(static_cast<double>(cells_->shape().cols));
      const NodePtr weighted = near_ ? Times(near_, part ? MakeTranspose(part) : nullptr) : nullptr;
      if (near_) sum = Minus(sum, RebuildSum(weighted, ReduceAxis::kRows));
      if (right.near_) sum = Minus(sum, RebuildSum(Times(right.near_, part), ReduceAxis::kColumns));
      return near_ && right.near_ ? Plus(sum, RegroupProduct(weighted, right.near_, kPrecise))
                                  : sum;
    };
    NodePtr sum;
    if (weights && (near_ || right.near_)) {
      const auto [high, low] = Split(weights, ReduceAxis::kWhole);
      sum = Plus(outside(high), outside(low));
    } else {
      sum = outside(weights);
    }
    return Times(Times(outer_shift_, sum), right.outer_shift_);
  }

 private:
  NodePtr TermsWith(const NodePtr& other) const {
    return inner_shift_ ? Times(other, MakeTranspose(inner_shift_)) : other;
  }

  bool left_;
  NodePtr cells_;
  NodePtr near_;  // null if there is no such cell
  // One is the shift, by whether it varies along the common dimension, and the other is null.
  NodePtr inner_shift_, outer_shift_;
};

NodePtr Distribute(const NodePtr& product, SubqueryRunner& runner) {
  const ElementType element = product->type.element;
  const auto match = [&](bool left) -> std::optional<Shifted> {
    const Node& operand = *product->operands[left ? 0 : 1];
    if (!IsShiftedSparse(operand) || operand.type.element != element) return std::nullopt;
    return Shifted(*product, left, runner);
  };
  const std::optional<Shifted> left = match(true);
  const std::optional<Shifted> right = match(false);
  if (!left && !right) return product;
  const NodePtr& a = left ? left->cells() : product->operands[0];
  const NodePtr& b = right ? right->cells() : product->operands[1];
  NodePtr correction = left ? left->Correction(b) : right->Correction(a);
  if (left && right)
    correction = Plus(Plus(correction, right->Correction(a)), left->Correction(*right));
  const NodePtr sum = Plus(RegroupProduct(a, b, element), InType(correction, element));
  return MakeConvert(sum, Kind::kDense, element);
}

}  // namespace

NodePtr KeepCentredSparse(const NodePtr& root, SubqueryRunner& runner) {
  return RewriteDown(root, [&](const NodePtr& node) {
    const bool product = node->As<op::Product>() != nullptr && !node->shape().empty();
    return product ? Distribute(node, runner) : node;
  });
}

}  // namespace cuboid
