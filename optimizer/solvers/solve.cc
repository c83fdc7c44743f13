#include <array>
#include <cmath>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/solvers/blocked_cholesky.h"
#include "optimizer/solvers/row_block_call.h"
#include "optimizer/solvers/solvers.h"

namespace cuboid {
namespace {

using Method = Routine::Method;

constexpr ElementType kDouble = ElementType::kFloat64;

NodePtr InFloat64(const NodePtr& a, Environment& environment) {
  return environment.Settle(MakeConvert(WithoutLabels(a), a->type.kind, kDouble));
}

double LargestOf(const NodePtr& a, Environment& environment) {
  return environment.Compute(
      RebuildReduce(ReduceOp::kMax, RebuildCell(CellOp::kAbs, {a}), Lanes::kWhole));
}

bool IsSymmetric(const NodePtr& a, ElementType precision, Environment& environment) {
  return environment.only_plans() ||
         LargestOf(RebuildCell(CellOp::kSubtract, {a, MakeTranspose(a)}), environment) <=
             std::sqrt(EpsilonOf(precision)) * LargestOf(a, environment);
}

// Each block on the diagonal may look regular although the whole is not. With A scaled to a unit
// diagonal, solving for a random vector z magnifies it by about cond(A) / √n.
NodePtr SolveDefinite(const NodePtr& a, const NodePtr& b, ElementType precision,
                      Environment& environment) {
  const auto [n, count] = b->shape();
  const BlockedCholesky cholesky(precision, environment);
  const NodePtr l = cholesky.Factor(a);
  const NodePtr scales =
      environment.Settle(RebuildCell(CellOp::kSqrt, {MakeDiagonalOf(a, environment)}));
  const NodePtr z = MakeGenerated({.formula = Generator::Formula::kNormal, .shape = {n, 1}});
  const NodePtr x =
      cholesky.Solve(l, environment.Settle(MakeStack(
                            true, {b, RebuildCell(CellOp::kMultiply, {z, scales})}, environment)));
  if (!environment.only_plans()) {
    const NodePtr probe = MakeSlice(x, {{0, n}, {count, count + 1}}, environment);
    const double growth = LargestOf(RebuildCell(CellOp::kMultiply, {probe, scales}), environment) *
                          std::sqrt(static_cast<double>(n));
    if (growth * EpsilonOf(precision) > 1) {
      throw Error(ErrorCode::kArgument,
                  Format("the matrix is singular in {}: its condition number is about {:.0e}",
                         NameOf(precision), growth));
    }
  }
  return MakeSlice(x, Region::Of({n, count}), environment);
}

void RequireMeeting(const Axis& first, const Axis& second, std::string_view function,
                    Environment& environment) {
  if (first.length() != second.length()) {
    throw Error(ErrorCode::kShape, Format("{} needs as many {}s of {} as {}s of {}", function,
                                          second.noun(), DescribeWithShape(*second.node),
                                          first.noun(), DescribeWithShape(*first.node)));
  }
  MeetLabels(std::array{first, second}, first.length(), environment);
}

}  // namespace

void RequireSquare(std::string_view function, const Node& a) {
  if (a.shape().rows == a.shape().cols) return;
  throw Error(ErrorCode::kShape,
              Format("{} needs a square matrix, not {}", function, DescribeWithShape(a)),
              function == "solve" ? "lstsq solves in the sense of least squares" : "");
}

NodePtr MakeSolve(const NodePtr& a, const NodePtr& b, Environment& environment) {
  RequireMeeting({a.get(), true}, {b.get(), true}, "solve", environment);
  const Cluster cluster = environment.Resources().cluster;
  const auto [n, count] = b->shape();
  const ElementType type = CommonElementType(std::array{a, b});
  const auto labelled = [&](const NodePtr& x) {
    return WithLabels(MakeConvert(x, Kind::kDense, type), a->type.col_labels, b->type.col_labels);
  };

  // Every band of right-hand sides factors A anew, so there are as few as can be.
  const BandedCall call{
      {Method::kSolve, type, a->type.element}, {count, n}, {MakeTranspose(b)}, {a}};
  const int64_t preferred = PowerOfTwoAtLeast(std::max(4 * n, count / cluster.threads()));
  const int64_t least = PowerOfTwoAtLeast(std::min(count, n / 8));
  if (const auto band = call.BandWithin(LoneTileBytes(cluster), preferred, least))
    return labelled(MakeTranspose(call.In(*band)));

  const NodePtr precise = InFloat64(a, environment);
  const std::string what = "solving with " + DescribeWithShape(*a);
  if (!IsSymmetric(precise, a->type.element, environment))
    throw call.TooLarge(least, what, cluster);
  try {
    return labelled(
        SolveDefinite(precise, InFloat64(b, environment), a->type.element, environment));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kArgument) throw;
    throw Error(
        error.code(), error.what(),
        Format("any other method is ruled out: {}", call.TooLarge(least, what, cluster).what()));
  }
}

NodePtr MakeCholesky(const NodePtr& a, Environment& environment) {
  const ElementType type = a->type.element;
  const BlockedCholesky cholesky(type, environment);
  NodePtr l;
  if (a->shape().rows <= cholesky.leaf()) {
    const BandedCall call{{Method::kCholesky, type, type},
                          a->shape(),
                          {a},
                          {MakeDiagonalOf(WithoutLabels(a), environment)}};
    l = call.In(call.AllRows());
  } else {
    const NodePtr precise = InFloat64(a, environment);
    if (!IsSymmetric(precise, type, environment))
      throw Error(ErrorCode::kArgument, DescribeWithShape(*a) + " is not symmetric, or not finite");
    l = MakeConvert(cholesky.Factor(precise), Kind::kDense, type);
  }
  return WithLabels(l, a->type.row_labels, a->type.col_labels);
}

NodePtr MakeSolveRows(const NodePtr& c, const NodePtr& f, const NodePtr& b, const NodePtr& g,
                      Environment& environment) {
  constexpr std::string_view kName = "solve_rows";
  RequireMeeting({c.get(), false}, {f.get(), true}, kName, environment);
  RequireMeeting({c.get(), true}, {b.get(), true}, kName, environment);
  for (const Axis axis : {Axis{b.get(), false}, Axis{g.get(), true}, Axis{g.get(), false}})
    RequireMeeting({f.get(), false}, axis, kName, environment);

  const PlanContext context = environment.Resources();
  const Cluster& cluster = context.cluster;
  const ElementType type = CommonElementType(std::array{c, f, b, g});
  const std::string what = Format("solve_rows with {}", Counted(f->shape().cols, "unknown"));
  BandedCall call{{Method::kSolveRows, type, type}, b->shape(), {b, c}, {f, g}};
  // A band of C may lie in all of its blocks, and hold most of its cells.
  const bool at_hand =
      c->sparse() && c->shape().cols <= kMaxBlockSide &&
      2 * f->shape().area() * sizeof(double) + c->bytes() / static_cast<double>(cluster.size()) <=
          cluster.tile_memory_bytes();
  if (!at_hand) {
    const auto [n, k] = f->shape();
    const BandedCall outer{{Method::kOuterRows}, {n, k * (k + 1) / 2}, {f}};
    const NodePtr grams =
        RegroupProduct(c, outer.In(outer.ParallelBand(1, what, cluster)), kDouble);
    call = {{Method::kSolveGrams, type, type}, b->shape(), {b, grams}, {g}};
  }
  const auto either = [](const LabelSetPtr& first, const LabelSetPtr& second) {
    return first ? first : second;
  };
  return WithLabels(
      call.In(context.settings.block_size.value_or(call.ParallelBand(1, what, cluster))),
      either(c->type.row_labels, b->type.row_labels),
      either(f->type.col_labels, b->type.col_labels));
}

}  // namespace cuboid
