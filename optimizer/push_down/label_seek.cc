#include "optimizer/push_down/label_seek.h"

#include <algorithm>
#include <iterator>
#include <span>

namespace cuboid {
namespace {

using Sought = std::optional<std::vector<int64_t>>;

// Where `operand` is one of the constants, if it is the label of the axis. They have its type.
Sought SeekConstants(const Formula& operand, std::span<const Datum> constants,
                     Formula::Field axis) {
  const auto* label_at = operand.As<Formula::LabelAt>();
  if (label_at == nullptr || !operand.operands[0]->IsField(axis)) return std::nullopt;
  Labels wanted = Labels::None(operand.is_text());
  for (const Datum& constant : constants) {
    if (const auto* text = std::get_if<std::string>(&constant)) wanted.Append(Label(*text));
    if (const auto* integer = std::get_if<int64_t>(&constant)) wanted.Append(Label(*integer));
  }
  std::vector<int64_t> positions = label_at->labels->FindAll(wanted);
  std::erase(positions, Labels::kNotFound);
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
  if (!condition.Applies(CellOp::kEqual) || operands[0]->type != operands[1]->type)
    return std::nullopt;
  for (const size_t side : {0, 1}) {
    if (const auto* constant = operands[side]->As<Formula::Constant>())
      return SeekConstants(*operands[1 - side], {&constant->value, 1}, axis);
  }
  return std::nullopt;
}

}  // namespace

Sought SeekLabels(const Formula& condition, Formula::Field axis) {
  return Seek(condition, axis, /*exactly=*/true);
}

Sought SeekCandidates(const Formula& condition, Formula::Field axis) {
  return Seek(condition, axis, /*exactly=*/false);
}

}  // namespace cuboid
