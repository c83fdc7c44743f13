#include "optimizer/push_down/label_seek.h"

#include <algorithm>
#include <iterator>
#include <span>

#include "optimizer/query/integer_arithmetic.h"

namespace cuboid {
namespace {

using Sought = std::optional<std::vector<int64_t>>;

// Where `operand` is one of the constants, if it is the axis's label or position. They have its
// type.
Sought SeekConstants(const Formula& operand, std::span<const Datum> constants,
                     Formula::Field axis) {
  const Formula* label = LabelIn(operand);
  if (!(label != nullptr ? *label->operands[0] : operand).IsField(axis)) return std::nullopt;
  ColumnBuilder wanted(operand.type);
  for (const Datum& constant : constants) wanted.Add(constant);
  ColumnVector found;
  if (label != nullptr) {
    label->As<Formula::LabelAt>()->labels->Locate(wanted.Finish(), found);
  } else {
    found = wanted.Finish();
  }
  std::vector<int64_t> positions;
  for (int64_t n = 0; n < std::ssize(constants); ++n) {
    if (!found.IsNull(n)) positions.push_back(found.integers[n]);
  }
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  return positions;
}

Sought Seek(const Formula& condition, Formula::Field axis, bool exactly) {
  const std::vector<FormulaPtr>& operands = condition.operands;
  if (const auto* among = condition.As<Formula::Among>())
    return SeekConstants(*operands[0], *among->values, axis);
  if (const bool both = condition.Applies(CellOp::kAnd); both || condition.Applies(CellOp::kOr)) {
    Sought a = Seek(*operands[0], axis, exactly);
    Sought b = Seek(*operands[1], axis, exactly);
    if (!a || !b) return both && !exactly ? (a ? std::move(a) : std::move(b)) : std::nullopt;
    std::vector<int64_t> positions;
    if (both) {
      std::ranges::set_intersection(*a, *b, std::back_inserter(positions));
    } else {
      std::ranges::set_union(*a, *b, std::back_inserter(positions));
    }
    return positions;
  }
  if (!condition.Applies(CellOp::kEqual)) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const auto* constant = operands[side]->As<Formula::Constant>();
    if (constant == nullptr) continue;
    const Formula& operand = *operands[1 - side];
    const auto* number = std::get_if<double>(&constant->value);
    if (number == nullptr || operand.type != Column::Type::kInteger) {
      if (operand.type != operands[side]->type) return std::nullopt;
      return SeekConstants(operand, {&constant->value, 1}, axis);
    }
    std::vector<Datum> equal;
    if (const std::optional<int64_t> integer = IntegerEqualTo(*number))
      equal.emplace_back(*integer);
    return SeekConstants(operand, equal, axis);
  }
  return std::nullopt;
}

}  // namespace

const Formula* LabelIn(const Formula& formula) {
  const bool spells = formula.As<Formula::Convert>() != nullptr && formula.is_text() &&
                      formula.operands[0]->type == Column::Type::kInteger;
  const Formula& label = spells ? *formula.operands[0] : formula;
  return label.As<Formula::LabelAt>() != nullptr ? &label : nullptr;
}

Sought SeekLabels(const Formula& condition, Formula::Field axis) {
  return Seek(condition, axis, /*exactly=*/true);
}

Sought SeekCandidates(const Formula& condition, Formula::Field axis) {
  return Seek(condition, axis, /*exactly=*/false);
}

}  // namespace cuboid
