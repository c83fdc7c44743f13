#include "optimizer/sql/integer_bounds.h"

#include <algorithm>

#include "core/data/narrowing.h"

namespace cuboid {
namespace {

IntegerBounds::Interval IntervalOf(const Positions& positions, int64_t count) {
  if (count == 0) return {};
  return {0, Real(positions.listed ? std::ranges::max(*positions.listed) : positions[count - 1])};
}

}  // namespace

void IntegerBounds::Note(const Query& query) {
  for (const Source& source : query.sources) {
    const auto* cells = source.As<Source::Cells>();
    if (cells == nullptr) continue;
    const auto [rows, cols] = cells->matrix->shape();
    fields_[source.Field(Source::Cells::kRow)] = IntervalOf(cells->rows, rows);
    fields_[source.Field(Source::Cells::kCol)] = IntervalOf(cells->cols, cols);
  }
}

std::optional<IntegerBounds::Interval> IntegerBounds::Of(const Formula& formula) const {
  constexpr int kTallest = 16;
  if (formula.type != Column::Type::kInteger || formula.is_null() || formula.height > kTallest)
    return std::nullopt;
  std::optional<Interval> bounds;
  if (const auto* constant = formula.As<Formula::Constant>()) {
    const double value = Real(std::get<int64_t>(constant->value));
    bounds = {value, value};
  } else if (const auto* field = formula.As<Formula::Field>()) {
    if (fields_.contains(*field)) bounds = fields_.at(*field);
  } else if (const auto* apply = formula.As<Formula::Apply>()) {
    bounds = OfOperator(apply->op, formula);
  }
  const bool is_exact =
      bounds && -bounds->least < kExactIntegers && bounds->greatest < kExactIntegers;
  return is_exact ? bounds : std::nullopt;
}

std::optional<IntegerBounds::Interval> IntegerBounds::OfOperator(CellOp op,
                                                                 const Formula& formula) const {
  if (ArityOf(op) != 2) return std::nullopt;
  const std::optional<Interval> a = Of(*formula.operands[0]);
  const std::optional<Interval> b = a ? Of(*formula.operands[1]) : std::nullopt;
  if (!a || !b) return std::nullopt;
  if (op == CellOp::kAdd) return Interval{a->least + b->least, a->greatest + b->greatest};
  if (op == CellOp::kSubtract) return Interval{a->least - b->greatest, a->greatest - b->least};
  if (op == CellOp::kMultiply) {
    const auto [least, greatest] = std::minmax({a->least * b->least, a->least * b->greatest,
                                                a->greatest * b->least, a->greatest * b->greatest});
    return Interval{least, greatest};
  }
  // Only here do DuckDB's remainder and ours agree.
  if (op == CellOp::kModulo && a->least >= 0 && b->least > 0) return Interval{0, b->greatest - 1};
  return std::nullopt;
}

}  // namespace cuboid
