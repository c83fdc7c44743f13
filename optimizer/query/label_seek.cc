#include "optimizer/query/label_seek.h"

#include <algorithm>
#include <cmath>

namespace cuboid {
namespace {

using Sought = std::optional<std::vector<int64_t>>;

// The label that equals the constant, if one of this type can.
std::optional<Label> LabelEqualTo(const Datum& constant, bool is_string) {
  const auto* text = std::get_if<std::string>(&constant);
  if (is_string != (text != nullptr)) return std::nullopt;
  if (text != nullptr) return *text;
  if (const auto* integer = std::get_if<int64_t>(&constant)) return *integer;
  const auto* number = std::get_if<double>(&constant);
  if (number == nullptr || *number != std::trunc(*number) || *number < -0x1p63 || *number >= 0x1p63)
    return std::nullopt;
  return static_cast<int64_t>(*number);
}

// Where `operand` is one of the constants, if it is the label of the axis.
Sought SeekConstants(const Formula& operand, std::span<const Datum> constants, size_t field) {
  const auto* label_at = operand.As<Formula::LabelAt>();
  if (label_at == nullptr || !operand.operands[0]->IsField(field)) return std::nullopt;
  Labels wanted = Labels::None(operand.is_text());
  for (const Datum& constant : constants) {
    if (const auto label = LabelEqualTo(constant, operand.is_text())) wanted.Append(*label);
  }
  std::vector<int64_t> positions = label_at->labels->FindAll(wanted);
  std::erase(positions, Labels::kNotFound);
  return positions;
}

Sought SeekAllOf(std::span<const FormulaPtr> conditions, size_t field);

// In any order, and some perhaps twice.
Sought SeekOne(const Formula& condition, size_t field) {
  const std::vector<FormulaPtr>& operands = condition.operands;
  if (const auto* among = condition.As<Formula::Among>())
    return SeekConstants(*operands[0], among->values, field);
  if (condition.Applies(CellOp::kAnd)) return SeekAllOf(operands, field);
  if (condition.Applies(CellOp::kOr)) {
    Sought either = SeekOne(*operands[0], field);
    const Sought other = either ? SeekOne(*operands[1], field) : std::nullopt;
    if (!either || !other) return std::nullopt;
    either->insert(either->end(), other->begin(), other->end());
    return either;
  }
  if (!condition.Applies(CellOp::kEqual)) return std::nullopt;
  for (const size_t side : {0, 1}) {
    if (const auto* constant = operands[side]->As<Formula::Constant>())
      return SeekConstants(*operands[1 - side], {&constant->value, 1}, field);
  }
  return std::nullopt;
}

Sought SeekAllOf(std::span<const FormulaPtr> conditions, size_t field) {
  for (const FormulaPtr& condition : conditions) {
    if (Sought positions = SeekOne(*condition, field)) return positions;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::vector<int64_t>> SeekLabels(std::span<const FormulaPtr> conditions,
                                               size_t field) {
  Sought positions = SeekAllOf(conditions, field);
  if (!positions) return std::nullopt;
  std::ranges::sort(*positions);
  positions->erase(std::ranges::unique(*positions).begin(), positions->end());
  return positions;
}

}  // namespace cuboid
