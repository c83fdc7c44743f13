#include <limits>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/functions.h"
#include "optimizer/expr/algebra.h"

namespace cuboid {
namespace {

bool IsVector(const Node& node) { return node.shape().rows == 1 || node.shape().cols == 1; }

ReduceAxis LanesOf(const Arguments& arguments) {
  if (!arguments.Has("axis")) return ReduceAxis::kWhole;
  const int64_t axis = arguments.Integer("axis");
  if (axis == 0 || axis == -2) return ReduceAxis::kColumns;
  if (axis == 1 || axis == -1) return ReduceAxis::kRows;
  throw arguments.Invalid("axis", Format("0 or 1, not {}", axis));
}

NodePtr MaskOf(const Arguments& arguments) {
  return arguments.Has("mask") ? arguments.Numeric("mask") : nullptr;
}

NodePtr Reduce(ReduceOp op, const Arguments& arguments) {
  const NodePtr& operand = arguments.Numeric("A");
  const Reduction reduction{
      .op = op, .lanes = LanesOf(arguments), .ddof = arguments.Number("ddof", 0)};
  return MakeReduce(operand, reduction, MaskOf(arguments), arguments.context());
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
  const NodePtr& operand = arguments.Numeric("A");
  ReduceAxis lanes = LanesOf(arguments);
  if (lanes == ReduceAxis::kWhole) {
    if (!IsVector(*operand)) {
      throw Error(ErrorCode::kArgument,
                  Format("cumsum of {} needs an axis", DescribeWithShape(*operand)),
                  "axis => 0 runs down each column, and axis => 1 along each row");
    }
    lanes = operand->shape().cols == 1 ? ReduceAxis::kColumns : ReduceAxis::kRows;
  }
  return MakeScan(operand, lanes, MaskOf(arguments), arguments.context());
}

NodePtr Norm(const Arguments& arguments) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  BindContext& context = arguments.context();
  const NodePtr& operand = arguments.Numeric("A");
  const ReduceAxis lanes = LanesOf(arguments);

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
    return MakeReduce(cells, {op, lanes}, MaskOf(arguments), context);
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
      {"cumsum", {"A", "axis", "mask"}, Cumsum},
      {"norm", {"A", "ord", "axis", "mask"}, Norm},
  };
}

}  // namespace cuboid
