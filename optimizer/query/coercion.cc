#include "optimizer/query/coercion.h"

#include <algorithm>
#include <cmath>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/narrowing.h"
#include "optimizer/bind/bound_value.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/query/integer_arithmetic.h"

namespace cuboid {
namespace {

using Type = Column::Type;

// A constant that is whole, or spells an integer, as that integer. Others stay as they are.
FormulaPtr AsInteger(const FormulaPtr& formula) {
  const auto* constant = formula->As<Formula::Constant>();
  if (constant == nullptr) return formula;
  std::optional<int64_t> integer;
  if (const auto* text = std::get_if<std::string>(&constant->value)) {
    integer = ParsePlainInteger(*text);
  } else if (const auto* number = std::get_if<double>(&constant->value)) {
    // A longer one may have been rounded on its way here, unless it is a parameter.
    const double bound = constant->is_parameter ? 0x1p63 : kExactIntegers;
    if (*number == std::trunc(*number) && std::abs(*number) < bound)
      integer = static_cast<int64_t>(*number);
  }
  return integer ? ConstantFormula(*integer, formula->position) : formula;
}

bool IsIntegerColumn(const FormulaPtr& formula) {
  return formula->type == Type::kInteger && formula->reads != 0;
}

void TakeConstantsForIntegers(std::span<FormulaPtr> operands) {
  if (std::ranges::any_of(operands, IsIntegerColumn))
    std::ranges::transform(operands, operands.begin(), AsInteger);
}

bool AreIntegers(std::span<const FormulaPtr> operands) {
  const auto is_integer = [](const FormulaPtr& one) { return one->type == Type::kInteger; };
  return std::ranges::any_of(operands, is_integer) &&
         std::ranges::all_of(
             operands, [&](const FormulaPtr& one) { return is_integer(one) || one->is_null(); });
}

bool IsIntegerPower(CellOp op, std::span<const FormulaPtr> operands) {
  return op == CellOp::kPower && IsIntegerColumn(operands[0]) && operands[1]->reads == 0 &&
         std::is_gteq(Compare(operands[1]->Evaluate({}), int64_t{0}));
}

bool TestsOnly(CellOp op) {
  using enum CellOp;
  return op == kNot || op == kAnd || op == kOr || op == kIsNan || op == kIsFinite;
}

Type MakeNumbers(std::span<FormulaPtr> operands) {
  std::ranges::transform(operands, operands.begin(), AsNumber);
  return Type::kNumber;
}

}  // namespace

FormulaPtr Numeric(const FormulaPtr& formula, std::string_view role) {
  if (!formula->is_text()) return formula;
  throw Error(ErrorCode::kArgument, Format("{} must be a number, and this is text", role))
      .At(formula->position);
}

FormulaPtr AsNumber(const FormulaPtr& formula) {
  if (formula->type != Type::kInteger) return formula;
  return MakeFormula(Formula::Convert{}, {formula}, Type::kNumber, formula->position);
}

FormulaPtr Adapted(const FormulaPtr& formula, const Formula& other) {
  const auto* constant = formula->As<Formula::Constant>();
  if (constant != nullptr && other.type == Type::kInteger && other.reads != 0 &&
      !constant->is_parameter) {
    if (const auto* number = std::get_if<double>(&constant->value))
      RequireExactId(*number, formula->position);
  }
  if (constant == nullptr || formula->is_null() || other.is_null() ||
      formula->is_text() == other.is_text())
    return formula;
  if (formula->is_text()) return AsInteger(formula);
  if (!constant->is_parameter) return formula;
  const auto* integer = std::get_if<int64_t>(&constant->value);
  return ConstantFormula(
      integer != nullptr ? std::to_string(*integer) : SpellAsId(std::get<double>(constant->value)),
      formula->position);
}

Type UnifyArithmetic(CellOp op, std::span<FormulaPtr> operands) {
  if (KeepsIntegers(op) || op == CellOp::kPower) TakeConstantsForIntegers(operands);
  for (const FormulaPtr& operand : operands)
    Numeric(operand, Format("an operand of {}", NameOf(op)));
  if (TestsOnly(op)) return Type::kNumber;
  const bool exact = AreIntegers(operands) && (KeepsIntegers(op) || IsIntegerPower(op, operands));
  return exact ? Type::kInteger : MakeNumbers(operands);
}

Type UnifyChoices(std::span<FormulaPtr> choices) {
  if (std::ranges::any_of(choices, &Formula::is_text)) {
    const auto fits = [](const FormulaPtr& one) { return one->is_text() || one->is_null(); };
    if (std::ranges::all_of(choices, fits)) return Type::kText;
    throw Error(ErrorCode::kArgument, "a column cannot hold both text and numbers");
  }
  TakeConstantsForIntegers(choices);
  return AreIntegers(choices) ? Type::kInteger : MakeNumbers(choices);
}

}  // namespace cuboid
