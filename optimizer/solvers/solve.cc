#include <array>
#include <cmath>

#include "core/base/string_format.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/solvers/blocked_cholesky.h"
#include "optimizer/solvers/row_block_call.h"
#include "optimizer/solvers/solvers.h"

namespace cuboid {
namespace {

using Method = Routine::Method;

NodePtr InFloat64(const NodePtr& a, BindContext& context) {
  return context.MaterializeNow(MakeConvert(WithoutLabels(a), a->type.kind, kDouble));
}

double LargestOf(const NodePtr& a, BindContext& context) {
  return context.Compute(
      RebuildReduce(ReduceOp::kMax, RebuildCell(CellOp::kAbs, {a}), ReduceAxis::kWhole));
}

bool IsSymmetric(const NodePtr& a, ElementType precision, BindContext& context) {
  return context.only_plans() ||
         LargestOf(RebuildCell(CellOp::kSubtract, {a, MakeTranspose(a)}), context) <=
             std::sqrt(EpsilonOf(precision)) * LargestOf(a, context);
}

// Each block on the diagonal may look regular although the whole is not. With A scaled to a unit
// diagonal, solving for a random vector z magnifies it by about cond(A) / √n.
NodePtr SolveDefinite(const NodePtr& a, const NodePtr& b, ElementType precision,
                      BindContext& context) {
  const auto [n, count] = b->shape();
  const BlockedCholesky cholesky(precision, context);
  const NodePtr l = cholesky.Factor(a);
  const NodePtr scales =
      context.MaterializeNow(RebuildCell(CellOp::kSqrt, {MakeDiagonalOf(a, context)}));
  const NodePtr z = MakeGenerated({.formula = Generator::Formula::kNormal, .shape = {n, 1}});
  const NodePtr x =
      cholesky.Solve(l, context.MaterializeNow(MakeStack(
                            true, {b, RebuildCell(CellOp::kMultiply, {z, scales})}, context)));
  if (!context.only_plans()) {
    const NodePtr probe = MakeSlice(x, {{0, n}, {count, count + 1}}, context);
    const double growth = LargestOf(RebuildCell(CellOp::kMultiply, {probe, scales}), context) *
                          std::sqrt(static_cast<double>(n));
    if (growth * EpsilonOf(precision) > 1) {
      throw Error(ErrorCode::kArgument,
                  Format("the matrix is singular in {}: its condition number is about {:.0e}",
                         NameOf(precision), growth));
    }
  }
  return MakeSlice(x, Region::Of({n, count}), context);
}

// For a matrix that is `too_large` for elimination: `by_cholesky` of it in float64, without labels.
NodePtr IfDefinite(const NodePtr& a, const Error& too_large, BindContext& context,
                   const auto& by_cholesky) {
  const NodePtr precise = InFloat64(a, context);
  if (!IsSymmetric(precise, a->type.element, context)) throw Error(too_large);
  try {
    return by_cholesky(precise);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kArgument) throw;
    throw Error(error.code(), error.what(),
                Format("any other method is ruled out: {}", too_large.what()));
  }
}

}  // namespace

void RequireMeeting(const Axis& first, const Axis& second, std::string_view function,
                    BindContext& context) {
  if (first.length() != second.length()) {
    throw Error(ErrorCode::kShape, Format("{} needs as many {}s of {} as {}s of {}", function,
                                          second.noun(), DescribeWithShape(*second.node),
                                          first.noun(), DescribeWithShape(*first.node)));
  }
  MeetLabels(std::array{first, second}, first.length(), context);
}

void RequireSquare(std::string_view function, const Node& a) {
  if (a.shape().rows == a.shape().cols) return;
  throw Error(ErrorCode::kShape,
              Format("{} needs a square matrix, not {}", function, DescribeWithShape(a)),
              function == "solve" ? "lstsq solves in the sense of least squares" : "");
}

NodePtr MakeSolve(const NodePtr& a, const NodePtr& b, BindContext& context) {
  RequireMeeting({a.get(), true}, {b.get(), true}, "solve", context);
  const Cluster cluster = context.Resources().cluster;
  const auto [n, count] = b->shape();
  const ElementType type = CommonElementType(std::array{a, b});
  const auto labelled = [&](const NodePtr& x) {
    return WithLabels(MakeConvert(x, Kind::kDense, type), a->type.col_labels, b->type.col_labels);
  };

  // Every band of right-hand sides factors A anew, so there are as few as can be.
  const RowBlockBuilder call{
      {Method::kSolve, type, a->type.element}, {count, n}, {MakeTranspose(b)}, {a}};
  const int64_t preferred = PowerOfTwoAtLeast(std::max(4 * n, count / cluster.threads()));
  const int64_t least = PowerOfTwoAtLeast(std::min(count, n / 8));
  if (const auto band = call.BandWithin(LoneTileBytes(cluster), preferred, least))
    return labelled(MakeTranspose(call.In(*band)));

  const Error too_large = call.TooLarge(least, "solving with " + DescribeWithShape(*a), cluster);
  return IfDefinite(a, too_large, context, [&](const NodePtr& precise) {
    return labelled(SolveDefinite(precise, InFloat64(b, context), a->type.element, context));
  });
}

NodePtr MakeInverse(const NodePtr& a, BindContext& context) {
  const ElementType type = a->type.element;
  const RowBlockBuilder call{{Method::kInvert, type, type}, a->shape(), {a}};
  if (call.FitsAtOnce(context.Resources().cluster))
    return WithLabels(call.In(call.AllRows()), a->type.col_labels, a->type.row_labels);
  const Generator eye{.formula = Generator::Formula::kEye, .shape = a->shape(), .type = type};
  return MakeSolve(a, MakeGenerated(eye, nullptr, a->type.row_labels), context);
}

NodePtr MakeLogDet(const NodePtr& a, BindContext& context) {
  if (a->shape().empty()) return MakeConstant(0);
  const Cluster cluster = context.Resources().cluster;
  const RowBlockBuilder call{{Method::kLogDet}, {1, 1}, {a}};
  if (call.FitsAtOnce(cluster)) return RebuildSum(call.In(call.AllRows()), ReduceAxis::kWhole);

  const Error too_large =
      call.TooLarge(call.AllRows(), "logdet of " + DescribeWithShape(*a), cluster);
  return IfDefinite(a, too_large, context, [&](const NodePtr& precise) {
    const NodePtr l = BlockedCholesky(a->type.element, context).Factor(precise);
    const NodePtr logarithms = RebuildCell(CellOp::kLog, {MakeDiagonalOf(l, context)});
    return RebuildCell(CellOp::kMultiply,
                       {MakeConstant(2), RebuildSum(logarithms, ReduceAxis::kWhole)});
  });
}

NodePtr MakeCholesky(const NodePtr& a, BindContext& context) {
  const ElementType type = a->type.element;
  const BlockedCholesky cholesky(type, context);
  const RowBlockBuilder call{{Method::kCholesky, type, type},
                             a->shape(),
                             {a},
                             {MakeDiagonalOf(WithoutLabels(a), context)}};
  NodePtr l;
  if (!cholesky.Pays(call)) {
    l = call.In(call.AllRows());
  } else {
    const NodePtr precise = InFloat64(a, context);
    if (!IsSymmetric(precise, type, context))
      throw Error(ErrorCode::kArgument, DescribeWithShape(*a) + " is not symmetric, or not finite");
    l = MakeConvert(cholesky.Factor(precise), Kind::kDense, type);
  }
  return WithLabels(l, a->type.row_labels, a->type.col_labels);
}

}  // namespace cuboid
