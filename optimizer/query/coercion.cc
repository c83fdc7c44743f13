#include "optimizer/query/coercion.h"

#include <algorithm>
#include <cmath>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "core/data/narrowing.h"
#include "optimizer/bind/bound_value.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/query/integer_arithmetic.h"

namespace cuboid {
namespace {

using Type = Column::Type;

bool IsTemporal(Type type) { return type == Type::kDate || type == Type::kTimestamp; }
bool IsNumeric(Type type) { return type != Type::kText && !IsTemporal(type); }

std::string_view NounFor(Type type) {
  if (IsNumeric(type)) return "a number";
  if (type == Type::kText) return "text";
  return type == Type::kDate ? "a date" : "a timestamp";
}

// A constant that is whole, or spells an integer, as that integer. Others stay as they are.
FormulaPtr AsInteger(const FormulaPtr& formula) {
  std::optional<int64_t> integer;
  if (const auto* text = formula->ValueAs<std::string>()) {
    integer = ParsePlainInteger(*text);
  } else if (const auto* number = formula->ValueAs<double>()) {
    // A longer one may have been rounded on its way here, unless it is a parameter.
    if (std::abs(*number) < kExactIntegers || formula->As<Formula::Constant>()->is_parameter)
      integer = IntegerEqualTo(*number);
  } else if (formula->type == Type::kBoolean && formula->ValueAs<int64_t>() != nullptr) {
    integer = *formula->ValueAs<int64_t>();
  }
  return integer ? ConstantFormula(*integer, formula->position) : formula;
}

bool IsIntegerColumn(const FormulaPtr& formula) {
  return formula->type == Type::kInteger && !formula->is_constant();
}

void TakeConstantsForIntegers(std::span<FormulaPtr> operands) {
  if (std::ranges::any_of(operands, IsIntegerColumn))
    std::ranges::transform(operands, operands.begin(), AsInteger);
}

// Some are of the type, and any others are NULL.
bool AreAll(std::span<const FormulaPtr> operands, Type type) {
  const auto is_value = [](const FormulaPtr& one) { return !one->is_null(); };
  return std::ranges::any_of(operands, [&](const FormulaPtr& one) { return one->type == type; }) &&
         std::ranges::none_of(
             operands, [&](const FormulaPtr& one) { return is_value(one) && one->type != type; });
}

bool IsIntegerPower(CellOp op, std::span<const FormulaPtr> operands) {
  if (op != CellOp::kPower || !IsIntegerColumn(operands[0])) return false;
  const auto* exponent = operands[1]->ValueAs<int64_t>();
  return exponent != nullptr && *exponent >= 0;
}

Type ConvertAll(std::span<FormulaPtr> operands, Type type) {
  for (FormulaPtr& operand : operands) operand = ConvertedTo(operand, type, /*may_round=*/false);
  return type;
}

// A year or a month, such as '2024' or '2024-03', which sorts among dates as their text does.
bool IsStartOfDate(const FormulaPtr& formula) {
  constexpr std::string_view kFirstDay = "0001-01-01";
  const auto* text = formula->ValueAs<std::string>();
  return text != nullptr && text->size() >= 4 && text->size() <= 8 &&
         ParseDatum(*text + std::string(kFirstDay.substr(text->size())), Type::kDate);
}

// Ids of which one is text are matched as text. A time or a truth has several spellings.
void SpellAlike(FormulaPtr& text, FormulaPtr& other) {
  if (other->type == Type::kTimestamp || other->type == Type::kBoolean) {
    text =
        MakeFormula(Formula::Convert{.respells = other->type}, {text}, Type::kText, text->position);
  }
  other = ConvertedTo(other, Type::kText, /*may_round=*/false);
}

// A constant as the type of what it is compared with, if it can be.
FormulaPtr Adapted(const FormulaPtr& formula, const Formula& other) {
  const auto* constant = formula->As<Formula::Constant>();
  if (constant == nullptr || other.is_null()) return formula;
  if (formula->is_null()) return ConvertedTo(formula, other.type, /*may_round=*/false);
  const auto* number = formula->ValueAs<double>();
  if (formula->is_text()) {
    if (other.type == Type::kBoolean && ParseDatum(*formula->ValueAs<std::string>(), other.type))
      return ConvertedTo(formula, other.type, /*may_round=*/false);
    if (!IsTemporal(other.type)) return other.is_text() ? formula : AsInteger(formula);
    if (IsStartOfDate(formula)) return formula;
    const bool is_date = ParseDatum(*formula->ValueAs<std::string>(), Type::kDate).has_value();
    return ConvertedTo(formula, is_date ? other.type : Type::kTimestamp, /*may_round=*/false);
  }
  if (other.is_text() && constant->is_parameter) {
    return ConstantFormula(
        number != nullptr ? SpellAsId(*number) : TextOf(constant->value, formula->type),
        formula->position);
  }
  if (number != nullptr && other.type == Type::kInteger && !other.is_constant()) {
    if (!constant->is_parameter) RequireExactId(*number, formula->position);
    return AsInteger(formula);
  }
  return formula;
}

// An integer constant beside a number: in float32 it is rounded as any constant is.
FormulaPtr AsNumberIfSame(const FormulaPtr& formula, const Formula& other) {
  const auto* integer = formula->ValueAs<int64_t>();
  const bool converts = integer != nullptr && other.type == Type::kNumber &&
                        (FitsFloat64(*integer) || other.element == ElementType::kFloat32);
  return converts ? ConvertedTo(formula, Type::kNumber, /*may_round=*/true) : formula;
}

}  // namespace

FormulaPtr Numeric(const FormulaPtr& formula, std::string_view role) {
  if (IsNumeric(formula->type)) return formula;
  throw Error(ErrorCode::kArgument,
              Format("{} must be a number, and this is {}", role, NounFor(formula->type)))
      .At(formula->position);
}

FormulaPtr AsNumber(const FormulaPtr& formula) {
  return ConvertedTo(formula, Type::kNumber, /*may_round=*/false);
}

FormulaPtr AsCondition(const FormulaPtr& formula) {
  if (formula->type == Type::kBoolean) return formula;
  const Datum zero = formula->type == Type::kNumber ? Datum(0.0) : Datum(int64_t{0});
  return MakeFormula(Formula::Apply{CellOp::kNotEqual},
                     {formula, ConstantFormula(zero, formula->position)}, Type::kBoolean,
                     formula->position);
}

FormulaPtr ConvertedTo(const FormulaPtr& formula, Type type, bool may_round) {
  const bool widens = may_round && formula->element == ElementType::kFloat32;
  if (formula->type == type && !widens) return formula;
  if (formula->is_null()) return ConstantFormula({}, type, formula->position);
  if (!IsConvertible(formula->type, type)) {
    throw Error(ErrorCode::kArgument,
                Format("cannot convert {} to {}", NameOf(formula->type), NameOf(type)))
        .At(formula->position);
  }
  return MakeFormula(Formula::Convert{may_round}, {formula}, type, formula->position);
}

FormulaPtr Widened(const FormulaPtr& formula, Type type) {
  if (type == Type::kInteger && !formula->is_null()) {
    FormulaPtr integer = AsInteger(formula);
    return integer->type == type ? integer : nullptr;
  }
  const auto* text = formula->ValueAs<std::string>();
  const bool fits = formula->is_null() || (type == Type::kNumber && IsNumeric(formula->type)) ||
                    (type == Type::kTimestamp && formula->type == Type::kDate) ||
                    (IsTemporal(type) && text != nullptr && ParseDatum(*text, type));
  return fits ? ConvertedTo(formula, type, /*may_round=*/false) : nullptr;
}

Type UnifyArithmetic(CellOp op, std::span<FormulaPtr> operands) {
  using enum CellOp;
  if (KeepsIntegers(op) || op == kPower) TakeConstantsForIntegers(operands);
  for (const FormulaPtr& operand : operands)
    Numeric(operand, Format("an operand of {}", NameOf(op)));
  if (op == kNot || op == kAnd || op == kOr) {
    std::ranges::transform(operands, operands.begin(), AsCondition);
    return Type::kBoolean;
  }
  if (op == kIsNan || op == kIsFinite) {
    if (operands[0]->type != Type::kNumber)
      operands[0] = ConvertedTo(operands[0], Type::kNumber, /*may_round=*/true);
    return Type::kBoolean;
  }
  const bool exact =
      AreAll(operands, Type::kInteger) && (KeepsIntegers(op) || IsIntegerPower(op, operands));
  return ConvertAll(operands, exact ? Type::kInteger : Type::kNumber);
}

Type UnifyChoices(std::span<FormulaPtr> choices) {
  using enum Column::Type;
  const auto any_is = [&](Type type) {
    return std::ranges::any_of(choices, [&](const FormulaPtr& one) { return one->type == type; });
  };
  if (!any_is(kText)) TakeConstantsForIntegers(choices);
  for (const Type type : {kText, kBoolean, kInteger}) {
    if (AreAll(choices, type)) return ConvertAll(choices, type);
  }
  const Type widest = any_is(kTimestamp) ? kTimestamp : any_is(kDate) ? kDate : kNumber;
  // As in coalesce(day, 'unknown'): beside other text, dates and truths are spelled out.
  const auto is_word = [&](const FormulaPtr& one) {
    return one->is_text() && !Widened(one, widest);
  };
  const auto is_number = [](const FormulaPtr& one) {
    return (one->type == kNumber || one->type == kInteger) && !one->is_null();
  };
  if (std::ranges::any_of(choices, is_word) && std::ranges::none_of(choices, is_number))
    return ConvertAll(choices, kText);
  for (FormulaPtr& choice : choices) {
    const Type own = choice->type;
    if (own != widest) choice = Widened(choice, widest);
    if (choice) continue;
    throw Error(ErrorCode::kArgument,
                widest == kNumber
                    ? "a column cannot hold both text and numbers"
                    : Format("a column cannot hold both {} and {}", NounFor(own), NounFor(widest)));
  }
  return widest;
}

void UnifyComparison(FormulaPtr& a, FormulaPtr& b, bool ids) {
  b = Adapted(b, *a);
  a = Adapted(a, *b);
  if (a->type == b->type) return;
  if (IsNumeric(a->type) && IsNumeric(b->type)) {
    for (FormulaPtr* side : {&a, &b}) {
      if ((*side)->type == Type::kBoolean) *side = AsNumber(*side);
    }
    b = AsNumberIfSame(b, *a);
    a = AsNumberIfSame(a, *b);
    return;
  }
  const bool has_text = a->is_text() || b->is_text();
  const bool temporal = !IsNumeric(a->type) && !IsNumeric(b->type);
  if ((has_text && ids) || (temporal && (IsStartOfDate(a) || IsStartOfDate(b)))) {
    a->is_text() ? SpellAlike(a, b) : SpellAlike(b, a);
    return;
  }
  if (temporal || a->is_null()) {
    const Type type = temporal ? Type::kTimestamp : b->type;
    a = ConvertedTo(a, type, /*may_round=*/false);
    b = ConvertedTo(b, type, /*may_round=*/false);
    return;
  }
  if (has_text) {
    throw Error(
        ErrorCode::kArgument, "cannot compare text with a number",
        "these ids are strings, so put the other side in single quotes, with any leading zeros");
  }
  throw Error(ErrorCode::kArgument,
              Format("cannot compare {} with {}", NounFor(a->type), NounFor(b->type)),
              "a date is written '2024-01-31', and CAST converts a column");
}

}  // namespace cuboid
