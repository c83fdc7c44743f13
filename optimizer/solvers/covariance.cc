#include "optimizer/solvers/covariance.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/solvers/quantiles.h"

namespace cuboid {
namespace {

// Sums of products of deviations. Each column is first shifted by about its mean, and what that
// leaves of the mean is then taken out of the sums: the corrected two-pass algorithm.
class CoMoments {
 public:
  CoMoments(const ColumnPairs& pairs, BindContext& context)
      : context_(context),
        type_(CommonElementType(std::array{pairs.left, pairs.right ? pairs.right : pairs.left})) {
    const auto [left, left_unit] = InRange(pairs.left, pairs.mask);
    const auto [right, right_unit] =
        pairs.right ? InRange(pairs.right, nullptr) : std::pair(NodePtr(), left_unit);
    left_unit_ = MakeTranspose(left_unit);
    right_unit_ = right_unit;
    if (pairs.mask) {
      SumPairwise(left, pairs.mask);
    } else {
      SumAllRows(left, right);
    }
  }

  NodePtr Covariance(double ddof) const {
    const NodePtr freedom = Apply(kSubtract, {count_, MakeConstant(ddof)});
    const NodePtr in_units = Apply(kDivide, {products_, freedom});
    return Typed(
        WhereAbove(freedom, MakeConstant(0),
                   Apply(kMultiply, {Apply(kMultiply, {in_units, left_unit_}), right_unit_})));
  }

  NodePtr Correlation() const {
    const NodePtr scale =
        Apply(kMultiply, {Apply(kSqrt, {left_squares_}), Apply(kSqrt, {right_squares_})});
    const NodePtr ratio = WhereAbove(scale, MakeConstant(0), Apply(kDivide, {products_, scale}));
    return Typed(Apply(kLeast, {Apply(kGreatest, {ratio, MakeConstant(-1)}), MakeConstant(1)}));
  }

 private:
  using enum CellOp;

  static NodePtr Dense(const NodePtr& matrix) { return MakeConvert(matrix, Kind::kDense, kDouble); }
  NodePtr Typed(const NodePtr& matrix) const { return MakeConvert(matrix, Kind::kDense, type_); }

  NodePtr Apply(CellOp op, std::vector<NodePtr> operands) const {
    return MakeCell(op, std::move(operands), context_);
  }
  // NaN elsewhere.
  NodePtr WhereAbove(const NodePtr& value, const NodePtr& least, const NodePtr& result) const {
    return Apply(kSelect, {Apply(kGreater, {value, least}), result,
                           MakeConstant(std::numeric_limits<double>::quiet_NaN())});
  }
  NodePtr OverRows(ReduceOp op, const NodePtr& matrix, const NodePtr& mask = nullptr) const {
    return MakeReduce(matrix, {op, ReduceAxis::kColumns}, mask, context_);
  }
  NodePtr Gram(const NodePtr& left, const NodePtr& right) const {
    return Dense(MakeProduct(MakeTranspose(left), right, context_));
  }

  // The matrix in float64, and the units of its columns. Those are powers of two if a square could
  // leave the range, and else 1.
  std::pair<NodePtr, NodePtr> InRange(const NodePtr& matrix, const NodePtr& mask) const {
    constexpr double kMostExponent = 300;
    const NodePtr cells = MakeConvert(ValuesOf(matrix), matrix->type.kind, kDouble);
    const NodePtr one = MakeConstant(1);
    if (matrix->type.element != kDouble || matrix->shape().empty()) return {cells, one};
    const NodePtr largest =
        context_.MaterializeNow(OverRows(ReduceOp::kMax, Apply(kAbs, {cells}), mask));
    const NodePtr usable = Apply(kAnd, {largest, Apply(kIsFinite, {largest})});
    const NodePtr exponent = Apply(
        kSubtract, {Apply(kCeil, {Apply(kLog2, {Apply(kSelect, {usable, largest, one})})}), one});
    if (context_.Compute(RebuildReduce(ReduceOp::kMax, Apply(kAbs, {exponent}),
                                       ReduceAxis::kWhole)) <= kMostExponent)
      return {cells, one};
    const NodePtr unit =
        Apply(kPower, {MakeConstant(2), Apply(kGreatest, {exponent, MakeConstant(-1022)})});
    return {Apply(kDivide, {cells, unit}), unit};
  }

  // A Gram matrix in float32, which takes half the time. Columns of norm 1 stay within its range.
  NodePtr SingleGram(const NodePtr& left, const NodePtr& right) const {
    const auto normalized = [&](const NodePtr& matrix) {
      const NodePtr norm = OverRows(ReduceOp::kNorm, matrix);
      const NodePtr scale = context_.MaterializeNow(Apply(kSelect, {norm, norm, MakeConstant(1)}));
      return std::pair(Typed(Apply(kDivide, {matrix, scale})), scale);
    };
    const auto [x, x_scale] = normalized(left);
    const auto [y, y_scale] = right == left ? std::pair(x, x_scale) : normalized(right);
    return Apply(kMultiply, {Gram(x, y), Apply(kMultiply, {MakeTranspose(x_scale), y_scale})});
  }

  // A column in which half the cells are zero has a mean no larger than its spread. So only the
  // fuller columns of a sparse matrix are shifted, which at most doubles their cells.
  NodePtr Shifted(const NodePtr& matrix) const {
    const NodePtr mean = OverRows(ReduceOp::kMean, matrix);
    if (!matrix->sparse()) return Apply(kSubtract, {matrix, context_.MaterializeNow(mean)});
    const int64_t rows = matrix->shape().rows;
    const NodePtr is_full =
        Apply(kGreater, {OverRows(ReduceOp::kCount, matrix), MakeConstant(Real(rows) / 2)});
    if (context_.Compute(RebuildSum(is_full, ReduceAxis::kWhole)) == 0) return matrix;
    const NodePtr ones = MakeGenerated({.formula = Generator::Formula::kOnes, .shape = {rows, 1}});
    const auto sparse = [](const NodePtr& dense) {
      return MakeConvert(dense, Kind::kSparse, kDouble);
    };
    const NodePtr shift = sparse(Apply(kSelect, {is_full, mean, MakeConstant(0)}));
    return context_.MaterializeNow(
        Apply(kSubtract, {matrix, MakeProduct(sparse(ones), shift, context_)}));
  }

  void SumAllRows(const NodePtr& left, const NodePtr& right) {
    count_ = MakeConstant(Real(left->shape().rows));
    const NodePtr x = Shifted(left);
    const NodePtr y = right ? Shifted(right) : x;
    const NodePtr x_mean = OverRows(ReduceOp::kMean, x);
    const NodePtr y_mean = right ? OverRows(ReduceOp::kMean, y) : x_mean;
    const auto corrected = [&](const NodePtr& sums, const NodePtr& a, const NodePtr& b) {
      return Apply(kSubtract, {sums, Apply(kMultiply, {Apply(kMultiply, {a, b}), count_})});
    };
    const auto squares = [&](const NodePtr& cells, const NodePtr& mean) {
      return corrected(OverRows(ReduceOp::kSum, Apply(kMultiply, {cells, cells})), mean, mean);
    };
    // With few columns the passes over the cells take longer than the product.
    constexpr int64_t kFewestColumns = 256;
    const bool in_float32 = type_ == ElementType::kFloat32 && !x->sparse() && !y->sparse() &&
                            std::min(x->shape().cols, y->shape().cols) >= kFewestColumns;
    products_ =
        corrected(in_float32 ? SingleGram(x, y) : Gram(x, y), MakeTranspose(x_mean), y_mean);
    right_squares_ = squares(y, y_mean);
    left_squares_ = MakeTranspose(right ? squares(x, x_mean) : right_squares_);
  }

  void SumPairwise(const NodePtr& matrix, const NodePtr& mask) {
    // Unlike the mean, the median is not carried off by outliers in rows that a pair does not
    // share.
    const NodePtr median = MakeQuantiles(MakeKeep(matrix, mask, context_), ReduceAxis::kColumns,
                                         {0.5}, /*stored_only=*/true, context_);
    const NodePtr deviations = Apply(kSubtract, {matrix, MakeTranspose(median)});
    NodePtr x = MakeKeep(deviations, mask, context_);
    NodePtr taking_part = MakeObserved(x);
    if (!matrix->sparse() && !mask->sparse()) {
      x = Apply(kSelect, {mask, deviations, MakeConstant(0)});
      const NodePtr ones =
          MakeGenerated({.formula = Generator::Formula::kOnes, .shape = x->shape()});
      taking_part = Apply(kAnd, {ones, mask});
    }
    x = context_.MaterializeNow(x);
    taking_part = context_.MaterializeNow(taking_part);
    count_ = Gram(taking_part, taking_part);
    const NodePtr sums = Gram(x, taking_part);
    const auto corrected = [&](const NodePtr& products, const NodePtr& other_sums) {
      return Apply(kSubtract,
                   {products, Apply(kDivide, {Apply(kMultiply, {sums, other_sums}), count_})});
    };
    products_ = corrected(Gram(x, x), MakeTranspose(sums));
    // Only rounding is left of a column that is constant in the rows that it shares with another.
    constexpr double kRounding = 64 * std::numeric_limits<double>::epsilon();
    const NodePtr raw = Gram(Apply(kMultiply, {x, x}), taking_part);
    const NodePtr squares = corrected(raw, sums);
    left_squares_ = WhereAbove(squares, Apply(kMultiply, {raw, MakeConstant(kRounding)}), squares);
    right_squares_ = MakeTranspose(left_squares_);
  }

  BindContext& context_;
  ElementType type_;  // of the result
  // Each has the shape of the result, or broadcasts to it.
  NodePtr count_, products_, left_squares_, right_squares_, left_unit_, right_unit_;
};

}  // namespace

NodePtr MakeCovariance(const ColumnPairs& pairs, double ddof, BindContext& context) {
  return CoMoments(pairs, context).Covariance(ddof);
}

NodePtr MakeCorrelation(const ColumnPairs& pairs, BindContext& context) {
  return CoMoments(pairs, context).Correlation();
}

}  // namespace cuboid
