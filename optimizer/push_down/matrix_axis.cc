#include "optimizer/push_down/matrix_axis.h"

#include <algorithm>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/work.h"

namespace cuboid {
namespace {

Positions Listing(std::vector<int64_t> positions) {
  return {.listed = std::make_shared<const std::vector<int64_t>>(std::move(positions))};
}

}  // namespace

MatrixAxis::MatrixAxis(Source& source, bool rows)
    : source_(source),
      cells_(*source.As<Source::Cells>()),
      positions_(rows ? cells_.rows : cells_.cols),
      field_(source.Field(rows ? Source::Cells::kRow : Source::Cells::kCol)),
      rows_(rows) {}

int64_t MatrixAxis::length() const { return Axis{cells_.matrix.get(), rows_}.length(); }

double MatrixAxis::work() const { return WorkOf(source_); }

bool MatrixAxis::Has(int64_t position) const {
  const int64_t index = IndexOf(position);
  return index < length() && positions_[index] == position;
}

int64_t MatrixAxis::IndexOf(int64_t position) const {
  if (!positions_.listed)
    return std::clamp(position, positions_.first, positions_.first + length()) - positions_.first;
  return std::ranges::lower_bound(*positions_.listed, position) - positions_.listed->begin();
}

Source MatrixAxis::Lanes() const {
  return {Source::Lanes{.count = length(), .positions = positions_, .are_rows = rows_},
          source_.name};
}

Source::Lanes MatrixAxis::LanesAt(std::vector<int64_t> positions) const {
  const int64_t count = std::ssize(positions);
  return {.count = count, .positions = Listing(std::move(positions)), .are_rows = rows_};
}

Substitution MatrixAxis::ReplacedBy(FormulaPtr position) const {
  return [field = field_, position = std::move(position)](const FormulaPtr& part) {
    if (!ReadsField(*part, field)) return part;
    return part->IsField(field) ? position : nullptr;
  };
}

void MatrixAxis::Keep(Range positions, BindContext& context) {
  const int64_t first = IndexOf(positions.begin);
  const Range kept{first, std::max(first, IndexOf(positions.end))};
  Region window = Region::Of(cells_.matrix->shape());
  (rows_ ? window.rows : window.cols) = kept.empty() ? Range() : kept;
  cells_.matrix = MakeSlice(cells_.matrix, window, context);
  if (const auto listed = positions_.listed) {
    positions_ = Listing({listed->begin() + kept.begin, listed->begin() + kept.end});
  } else {
    positions_.first += kept.begin;
  }
}

void MatrixAxis::Keep(std::vector<int64_t> positions, BindContext& context) {
  std::vector<int64_t> indices(positions.size());
  std::ranges::transform(positions, indices.begin(), [&](int64_t at) { return IndexOf(at); });
  cells_.matrix = MakeTake(cells_.matrix, rows_, indices, context);
  positions_ = Listing(std::move(positions));
}

}  // namespace cuboid
