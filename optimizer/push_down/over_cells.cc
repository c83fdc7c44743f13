#include "optimizer/push_down/over_cells.h"

#include <array>
#include <utility>

#include "core/data/narrowing.h"
#include "optimizer/expr/algebra.h"

namespace cuboid {
namespace {

NodePtr AsConstantNode(const Formula& constant) {
  constexpr auto kLongest = static_cast<int64_t>(kExactIntegers);
  const Datum& value = constant.As<Formula::Constant>()->value;
  if (const auto* number = std::get_if<double>(&value)) return MakeConstant(*number);
  const auto* integer = std::get_if<int64_t>(&value);
  if (integer == nullptr || *integer < -kLongest || *integer > kLongest) return nullptr;
  return MakeConstant(static_cast<double>(*integer));
}

}  // namespace

NodePtr OverCells(const Formula& formula, const Source& source) {
  using enum Column::Type;
  const NodePtr& matrix = source.As<Source::Cells>()->matrix;
  if (formula.IsField(source.Field(Source::Cells::kValue))) {
    // A stored zero is a value like any other here: 0 / 0 is NaN, and not an absent cell.
    return MakeConvert(matrix, Kind::kDense, matrix->type.element);
  }
  if (formula.type != kNumber && formula.type != kInteger && formula.type != kBoolean)
    return nullptr;
  if (formula.is_constant()) return AsConstantNode(formula);
  if (formula.element != matrix->type.element) return nullptr;
  if (formula.As<Formula::Convert>() != nullptr)
    return formula.type == kNumber ? OverCells(*formula.operands[0], source) : nullptr;
  const auto* apply = formula.As<Formula::Apply>();
  if (apply == nullptr) return nullptr;
  // Workers can choose among integers, but not compute with them exactly.
  if (formula.type == kInteger && apply->op != CellOp::kSelect) return nullptr;
  std::vector<NodePtr> operands;
  for (const FormulaPtr& operand : formula.operands) {
    if (!operands.emplace_back(OverCells(*operand, source))) return nullptr;
  }
  return RebuildCell(apply->op, std::move(operands));
}

double AtAbsentCell(const Node& over_cells) {
  if (const auto* constant = over_cells.As<op::Constant>()) return constant->value;
  const auto* cell = over_cells.As<op::Cell>();
  if (cell == nullptr) return 0;
  return WithElement(over_cells.type.element, [&]<typename T>() -> double {
    std::array<T, 3> operands{};
    for (size_t n = 0; n < over_cells.operands.size(); ++n)
      operands[n] = static_cast<T>(AtAbsentCell(*over_cells.operands[n]));
    return ApplyCellOp(cell->op, operands[0], operands[1], operands[2]);
  });
}

}  // namespace cuboid
