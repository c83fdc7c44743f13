#include "optimizer/query/formula.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/narrowing.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/query/integer_arithmetic.h"

namespace cuboid {
namespace {

Scalar Truth(bool holds) { return holds ? 1.0 : 0.0; }

constexpr int64_t kLargestFormula = 100'000;
constexpr int kTallestFormula = 2000;

bool IsLongInteger(const Scalar& scalar) {
  constexpr auto kLongest = static_cast<int64_t>(kExactIntegers);
  const auto* integer = std::get_if<int64_t>(&scalar);
  return integer != nullptr && (*integer > kLongest || *integer < -kLongest);
}

// A long id is refused even if it happens to fit, since what is computed from it would not.
void RequireExact(const Scalar& scalar, const Formula& formula) {
  if (!IsLongInteger(scalar)) return;
  const auto integer = std::get<int64_t>(scalar);
  if (formula.reads == 0 && FitsFloat64(integer)) return;
  throw Error(ErrorCode::kArgument,
              Format("{} would be rounded here: a float64 holds integers only up to 2^53", integer),
              "+, -, * and % of integers are exact, and CAST(... AS float64) rounds")
      .At(formula.position);
}

// An operand as the result of a choice.
Scalar Chosen(const Formula& formula, const Scalar& scalar) {
  if (formula.type != Column::Type::kNumber || IsNull(scalar)) return scalar;
  return formula.element == ElementType::kFloat32 ? NumberIn<float>(scalar) : NumberIn(scalar);
}

// One operand can settle it even if the other is NULL.
Scalar Connect(const Formula& formula, bool settling, Tuple tuple) {
  bool unknown = false;
  for (const FormulaPtr& operand : formula.operands) {
    const Scalar value = operand->Evaluate(tuple);
    if (!IsNull(value) && IsTrue(value) == settling) return Truth(settling);
    unknown = unknown || IsNull(value);
  }
  return unknown ? Scalar() : Truth(!settling);
}

Scalar ApplyOperator(CellOp op, const Formula& formula, Tuple tuple) {
  const auto operand = [&](size_t n) { return formula.operands[n]->Evaluate(tuple); };
  if (op == CellOp::kAnd || op == CellOp::kOr) return Connect(formula, op == CellOp::kOr, tuple);
  const Scalar a = operand(0);
  if (op == CellOp::kSelect) return Chosen(formula, operand(IsTrue(a) ? 1 : 2));
  if (op == CellOp::kCoalesce) return Chosen(formula, IsNullOrNan(a) ? operand(1) : a);
  const Scalar b = ArityOf(op) == 2 ? operand(1) : Scalar(int64_t{0});
  if (IsNull(a) || IsNull(b)) return {};
  if (formula.type == Column::Type::kInteger) {
    return PointingAt(formula.position, [&] {
      return ApplyToIntegers(op, std::get<int64_t>(a), std::get<int64_t>(b));
    });
  }
  if (formula.element == ElementType::kFloat32) {
    return static_cast<double>(ApplyCellOp(op, NumberIn<float>(a), NumberIn<float>(b)));
  }
  if (!IsComparison(op)) return ApplyCellOp(op, NumberIn(a), NumberIn(b));
  const std::partial_ordering order = Compare(a, b);
  if (order == std::partial_ordering::unordered) return Truth(op == CellOp::kNotEqual);
  return ApplyCellOp<double>(op, std::is_gt(order) ? 1 : 0, std::is_lt(order) ? 1 : 0);
}

}  // namespace

Scalar Formula::Evaluate(Tuple tuple) const {
  const auto first = [&] { return operands[0]->Evaluate(tuple); };
  const Overloaded evaluate{
      [](const Constant& constant) { return ScalarOf(constant.value); },
      [&](const Field& field) { return tuple[field.index]; },
      [&](const Aggregate& aggregate) { return tuple[aggregate.field]; },
      [&](const Apply& apply) { return ApplyOperator(apply.op, *this, tuple); },
      [&](const Convert& convert) {
        const Scalar value = first();
        if (!convert.may_round) RequireExact(value, *this);
        return cuboid::IsNull(value) ? value : NumberIn(value);
      },
      [&](const IsNull&) { return Truth(cuboid::IsNull(first())); },
      [&](const LabelAt& at) -> Scalar {
        const auto [near, index] = at.labels->Around(std::get<int64_t>(first()));
        if (near.are_strings()) return std::string_view(near.strings()[index]);
        return near.integers()[index];
      },
      [&](const ColumnAt& at) {
        const Scalar row = first();
        return cuboid::IsNull(row) ? row
                                   : ScalarOf(at.table->rows[std::get<int64_t>(row)][at.column]);
      },
      [&](const Among& among) {
        const Scalar value = first();
        const auto precedes = [](const Scalar& a, const Scalar& b) {
          return std::is_lt(Order(a, b));
        };
        return cuboid::IsNull(value)
                   ? value
                   : Truth(std::ranges::binary_search(among.values, value, precedes, ScalarOf));
      },
      [&](const Like&) {
        const Scalar text = first();
        const Scalar pattern = operands[1]->Evaluate(tuple);
        if (cuboid::IsNull(text) || cuboid::IsNull(pattern)) return Scalar();
        return Truth(IsLike(std::get<std::string_view>(text), std::get<std::string_view>(pattern)));
      },
  };
  return std::visit(evaluate, form);
}

Datum DatumOf(const Scalar& scalar) {
  return std::visit(Overloaded{[](std::string_view text) { return Datum(std::string(text)); },
                               [](const auto& value) { return Datum(value); }},
                    scalar);
}

FormulaPtr ConstantFormula(Datum value, size_t position, bool is_parameter) {
  Formula formula{.position = position};
  if (std::holds_alternative<std::string>(value)) formula.type = Column::Type::kText;
  if (std::holds_alternative<int64_t>(value)) formula.type = Column::Type::kInteger;
  formula.form = Formula::Constant{std::move(value), is_parameter};
  return std::make_shared<const Formula>(std::move(formula));
}

FormulaPtr MakeFormula(Formula::Form form, std::vector<FormulaPtr> operands, Column::Type type,
                       size_t position) {
  Formula formula{
      .form = std::move(form),
      .operands = std::move(operands),
      .type = type,
      .element = type == Column::Type::kNumber ? ElementType::kFloat32 : ElementType::kFloat64,
      .position = position};
  for (const FormulaPtr& operand : formula.operands) {
    formula.reads |= operand->reads;
    formula.size += operand->size;
    formula.height = std::max(formula.height, operand->height + 1);
    if (operand->reads != 0 && operand->element == ElementType::kFloat64)
      formula.element = ElementType::kFloat64;
  }
  if (formula.size > kLargestFormula || formula.height > kTallestFormula) {
    throw Error(ErrorCode::kLimit,
                Format("the expression unfolds to more than {} operators or {} levels",
                       kLargestFormula, kTallestFormula));
  }
  if (formula.As<Formula::Convert>() != nullptr) formula.element = ElementType::kFloat64;
  if (formula.As<Formula::Aggregate>() != nullptr) {
    formula.reads = kAggregateFields;
    const ReduceOp op = formula.As<Formula::Aggregate>()->op;
    if (op != ReduceOp::kMin && op != ReduceOp::kMax) formula.element = ElementType::kFloat64;
  }
  if (formula.reads != 0) return std::make_shared<const Formula>(std::move(formula));
  formula.element = ElementType::kFloat64;
  return ConstantFormula(DatumOf(formula.Evaluate({})), position);
}

bool AreSame(const Formula& a, const Formula& b) {
  return a.form == b.form &&
         std::ranges::equal(a.operands, b.operands, [](const FormulaPtr& x, const FormulaPtr& y) {
           return AreSame(*x, *y);
         });
}

std::vector<FormulaPtr> Conjuncts(const FormulaPtr& condition) {
  if (!condition) return {};
  if (!condition->Applies(CellOp::kAnd)) return {condition};
  std::vector<FormulaPtr> all = Conjuncts(condition->operands[0]);
  std::ranges::move(Conjuncts(condition->operands[1]), std::back_inserter(all));
  return all;
}

bool AllHold(std::span<const FormulaPtr> conditions, Tuple tuple) {
  return std::ranges::all_of(
      conditions, [&](const FormulaPtr& condition) { return IsTrue(condition->Evaluate(tuple)); });
}

NodePtr OverCells(const Formula& formula, const NodePtr& matrix) {
  if (formula.IsField(kValueField)) {
    // A stored zero is a value like any other here: 0 / 0 is NaN, and not an absent cell.
    return MakeConvert(matrix, Kind::kDense, matrix->type.element);
  }
  if (const auto* constant = formula.As<Formula::Constant>()) {
    const Scalar value = ScalarOf(constant->value);
    if (formula.is_text() || IsNull(value) || IsLongInteger(value)) return nullptr;
    return MakeConstant(NumberIn(value));
  }
  if (formula.element != matrix->type.element) return nullptr;
  if (formula.As<Formula::Convert>() != nullptr) return OverCells(*formula.operands[0], matrix);
  const auto* apply = formula.As<Formula::Apply>();
  if (apply == nullptr) return nullptr;
  // Workers can choose among integers, but not compute with them exactly.
  if (formula.type == Column::Type::kInteger && apply->op != CellOp::kSelect) return nullptr;
  std::vector<NodePtr> operands;
  for (const FormulaPtr& operand : formula.operands) {
    if (!operands.emplace_back(OverCells(*operand, matrix))) return nullptr;
  }
  return RebuildCell(apply->op, std::move(operands));
}

}  // namespace cuboid
