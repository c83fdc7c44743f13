#include <cmath>

#include "optimizer/bind/functions.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/cell_operators.h"

namespace cuboid {
namespace {

NodePtr Round(const Arguments& arguments) {
  BindContext& context = arguments.context();
  const NodePtr& operand = arguments.Numeric("A");
  if (!arguments.Has("digits")) return MakeCell(CellOp::kRound, {operand}, context);
  const int64_t digits = arguments.Integer("digits");
  const auto [factor, there, back] = PointingAt(
      arguments["digits"].position, [&] { return RoundingTo(digits, operand->type.element); });
  const NodePtr scale = MakeConstant(factor);
  const NodePtr scaled = MakeCell(there, {operand, scale}, context);
  return MakeCell(back, {MakeCell(CellOp::kRound, {scaled}, context), scale}, context);
}

NodePtr Clip(const Arguments& arguments) {
  NodePtr cells = arguments.Numeric("A");
  for (const auto& [bound, op] : {std::pair("low", CellOp::kGreatest), {"high", CellOp::kLeast}}) {
    if (arguments.Has(bound))
      cells = MakeCell(op, {cells, arguments.Numeric(bound)}, arguments.context());
  }
  return cells;
}

Function Plain(const std::string& name, CellOp op) {
  if (op == CellOp::kPower) {
    return {name, {"A", "B"}, [op](const Arguments& arguments) {
              return MakeCell(op, {arguments.Numeric("A"), arguments.Numeric("B")},
                              arguments.context());
            }};
  }
  if (ArityOf(op) == 2) {
    return {name, {}, [op](const Arguments& arguments) {
              return FoldCells(op, arguments.Operands(), arguments.context());
            }};
  }
  return {name, {"A"}, [op](const Arguments& arguments) {
            return MakeCell(op, {arguments.Numeric("A")}, arguments.context());
          }};
}

}  // namespace

Rounding RoundingTo(int64_t digits, ElementType element) {
  const int64_t most = element == ElementType::kFloat32 ? 38 : 308;
  if (std::abs(digits) > most) {
    throw Error(ErrorCode::kArgument, "the argument digits of round must be at most " +
                                          std::to_string(most) + " either way");
  }
  const double scale = std::pow(10.0, std::abs(digits));
  return digits >= 0 ? Rounding{scale} : Rounding{scale, CellOp::kDivide, CellOp::kMultiply};
}

std::vector<Function> CellFunctions() {
  std::vector<Function> functions{{"round", {"A", "digits"}, Round},
                                  {"clip", {"A", "low", "high"}, Clip}};
  for (int n = 0; n <= static_cast<int>(CellOp::kSelect); ++n) {
    const auto op = static_cast<CellOp>(n);
    if (IsFunction(op) && op != CellOp::kRound)
      functions.push_back(Plain(std::string(NameOf(op)), op));
  }
  for (const auto& [name, op] : kCellAliases) functions.push_back(Plain(std::string(name), op));
  return functions;
}

}  // namespace cuboid
