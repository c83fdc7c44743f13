#include <limits>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/functions.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/solvers/covariance.h"

namespace cuboid {
namespace {

bool IsVector(const Node& node) { return node.shape().rows == 1 || node.shape().cols == 1; }

NodePtr Reduce(ReduceOp op, const Arguments& arguments) {
  const NodePtr& operand = arguments.Numeric("A");
  const Reduction reduction{
      .op = op, .lanes = arguments.Lanes(), .ddof = arguments.Number("ddof", 0)};
  return MakeReduce(operand, reduction, arguments.Mask(), arguments.context());
}

Function Plain(const char* name, ReduceOp op) {
  return {name, {"A", "axis", "mask"}, [op](const Arguments& call) { return Reduce(op, call); }};
}

Function Spread(const char* name, ReduceOp op) {
  return {name, {"A", "axis", "mask", "ddof"}, [op](const Arguments& call) {
            return Reduce(op, call);
          }};
}

Function Extreme(const char* name, ReduceOp op) {
  return {name, {"A", "axis", "mask"}, [name, op](const Arguments& arguments) {
            if (arguments.Has("axis") && arguments.Numeric("A")->is_number) {
              throw Error(
                  ErrorCode::kArgument,
                  Format("the second argument of {} is an axis, and a number has none", name),
                  "greatest(a, b) and least(a, b) compare two values");
            }
            NodePtr result = Reduce(op, arguments);
            const ReduceAxis lanes = result->As<op::Reduce>()->reduction.lanes;
            const Node& operand = *arguments.Numeric("A");
            if ((lanes != ReduceAxis::kRows && operand.shape().rows == 0) ||
                (lanes != ReduceAxis::kColumns && operand.shape().cols == 0)) {
              throw Error(ErrorCode::kShape, Format("cannot take the {} of {}: it is empty", name,
                                                    DescribeWithShape(operand)));
            }
            return result;
          }};
}

NodePtr Cumsum(const Arguments& arguments) {
  return MakeScan(arguments.Numeric("A"), arguments.LanesAlong(), arguments.Mask(),
                  arguments.context());
}

// `all` holds where as many cells are true as take part.
Function Quantifier(const char* name, bool all) {
  return {
      name, {"A", "axis", "mask"}, [all](const Arguments& arguments) {
        BindContext& context = arguments.context();
        const ReduceAxis lanes = arguments.Lanes();
        const NodePtr& operand = arguments.Numeric("A");
        const NodePtr mask = arguments.Mask();
        const NodePtr cells = mask ? MakeKeep(operand, mask, context) : ValuesOf(operand);
        const auto count = [&](const NodePtr& matrix) {
          return MakeReduce(matrix, {ReduceOp::kCount, lanes}, nullptr, context);
        };
        const NodePtr zero = MakeConstant(0);
        const NodePtr trues =
            count(cells->sparse() ? MakeCell(CellOp::kNotEqual, {cells, zero}, context) : cells);
        const auto [rows, cols] = cells->shape();
        const Shape lane{lanes == ReduceAxis::kRows ? 1 : rows,
                         lanes == ReduceAxis::kColumns ? 1 : cols};
        const NodePtr holds =
            all ? MakeCell(CellOp::kEqual, {trues, mask ? count(cells) : MakeConstant(lane.area())},
                           context)
                : MakeCell(CellOp::kGreater, {trues, zero}, context);
        return holds->is_number ? holds : MakeConvert(holds, Kind::kDense, operand->type.element);
      }};
}

// The columns to compare, which with `axis => 1` are the rows.
ColumnPairs PairsOf(const Arguments& arguments) {
  BindContext& context = arguments.context();
  ColumnPairs pairs{arguments.Numeric("A"), arguments.Has("B") ? arguments.Numeric("B") : nullptr,
                    arguments.Mask()};
  const bool by_rows = arguments.Lanes() == ReduceAxis::kRows;
  if (pairs.left->is_number) throw arguments.Invalid("A", "a matrix");
  if (pairs.right) {
    const Axis own{pairs.left.get(), !by_rows};
    if (pairs.right->is_number || Axis{pairs.right.get(), !by_rows}.length() != own.length()) {
      throw arguments.Invalid(
          "B", Format("a matrix with the {} of {}, not {}", Counted(own.length(), own.noun()),
                      Describe(*pairs.left), DescribeWithShape(*pairs.right)));
    }
  }
  if (pairs.mask) MakeKeep(pairs.left, pairs.mask, context);  // which checks that it fits
  for (NodePtr* matrix : {&pairs.left, &pairs.right, &pairs.mask}) {
    if (*matrix && by_rows) *matrix = MakeTranspose(*matrix);
  }
  std::vector<Axis> observations;
  for (const NodePtr& matrix : {pairs.left, pairs.right, pairs.mask}) {
    if (matrix) observations.push_back({matrix.get(), true});
  }
  MeetLabels(observations, pairs.left->shape().rows, context);
  if (pairs.mask && pairs.mask->shape() == Shape{pairs.left->shape().rows, 1}) {
    const std::vector<int64_t> kept = NonZeroPositions(std::exchange(pairs.mask, nullptr), context);
    for (NodePtr* matrix : {&pairs.left, &pairs.right}) {
      if (*matrix) *matrix = MakeTake(*matrix, /*rows=*/true, kept, context);
    }
  }
  if (pairs.mask && pairs.right)
    throw arguments.Invalid("mask", "a vector with a cell for each observation, if B is given");
  return pairs;
}

NodePtr RowDistances(const Arguments& arguments) {
  return MakeDistances(arguments.Numeric("A"), arguments.Numeric("B"),
                       arguments.Has("cells") ? arguments.Numeric("cells") : nullptr,
                       arguments.context());
}

NodePtr Cov(const Arguments& arguments) {
  return MakeCovariance(PairsOf(arguments), arguments.Number("ddof", 1), arguments.context());
}

NodePtr Corr(const Arguments& arguments) {
  return MakeCorrelation(PairsOf(arguments), arguments.context());
}

NodePtr Norm(const Arguments& arguments) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  BindContext& context = arguments.context();
  const NodePtr& operand = arguments.Numeric("A");
  const ReduceAxis lanes = arguments.Lanes();

  const bool by_name = arguments.Has("ord") && arguments["ord"].is_string();
  const std::string name = by_name ? Lowercase(arguments["ord"].String("ord")) : "";
  double order = 2;
  if (arguments.Has("ord") && name != "fro") {
    order = by_name ? (name == "inf" ? kInfinity : 0) : arguments.Number("ord", 2);
    if (order != 1 && order != 2 && order != kInfinity) {
      throw arguments.Invalid("ord", "'fro', 1, 2 or 'inf'");
    }
    // For a matrix NumPy means an operator norm by these, which is something else.
    if (lanes == ReduceAxis::kWhole && !IsVector(*operand)) {
      throw arguments.Invalid(
          "ord", Format("'fro' for {}, unless there is an axis", DescribeWithShape(*operand)));
    }
  }
  const auto reduce = [&](ReduceOp op, const NodePtr& cells) {
    return MakeReduce(cells, {op, lanes}, arguments.Mask(), context);
  };
  if (order == 2) return reduce(ReduceOp::kNorm, operand);
  const bool summed = order == 1 || operand->shape().empty();
  return reduce(summed ? ReduceOp::kSum : ReduceOp::kMax,
                MakeCell(CellOp::kAbs, {operand}, context));
}

}  // namespace

std::vector<Function> ReduceFunctions() {
  return {
      Plain("sum", ReduceOp::kSum),
      Plain("mean", ReduceOp::kMean),
      Extreme("min", ReduceOp::kMin),
      Extreme("max", ReduceOp::kMax),
      Extreme("argmin", ReduceOp::kArgMin),
      Extreme("argmax", ReduceOp::kArgMax),
      Spread("var", ReduceOp::kVariance),
      Spread("std", ReduceOp::kDeviation),
      Quantifier("any", false),
      Quantifier("all", true),
      {"cov", {"A", "B", "axis", "mask", "ddof"}, Cov},
      {"corr", {"A", "B", "axis", "mask"}, Corr},
      {"row_distances", {"A", "B", "cells"}, RowDistances},
      {"cumsum", {"A", "axis", "mask"}, Cumsum},
      {"norm", {"A", "ord", "axis", "mask"}, Norm},
  };
}

}  // namespace cuboid
