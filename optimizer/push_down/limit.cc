#include <algorithm>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/rules.h"

namespace cuboid {

void PushDownLimit(const Query& query, Source& source, BindContext& context) {
  const auto keeps_cell = [&](const Source& any) {
    return any.join == (any.id == source.id ? syntax::JoinKind::kInner : syntax::JoinKind::kLeft);
  };
  if (!query.limit || !query.filters.empty() || query.grouping || query.distinct ||
      AnyFormula(query, &Formula::has_window) || !std::ranges::all_of(query.sources, keeps_cell))
    return;
  Source::Cells& cells = *source.As<Source::Cells>();
  const int64_t count = *query.limit + query.offset;
  const auto [rows, cols] = cells.matrix->shape();
  const auto leads = [&](size_t n, size_t column) {
    return n < query.natural_order.size() && query.natural_order[n].direction == Direction() &&
           query.natural_order[n].formula->IsField(source.Field(column));
  };
  // A query that was merged into this one may have given it another order.
  if (!leads(0, Source::Cells::kRow) || !leads(1, Source::Cells::kCol)) return;
  if (query.order_by.empty() && (cells.with_zeros || !cells.matrix->sparse()) && cols > 0) {
    const Shape needed{std::min(rows, CeilDiv(count, cols)), std::min(cols, count)};
    cells.matrix = MakeSlice(cells.matrix, Region::Of(needed), context);
  } else if (query.order_by.size() == 1 &&
             query.order_by[0].formula->IsField(source.Field(Source::Cells::kValue)) &&
             Shape{rows, count}.area() < cells.rows_given() / 2) {
    const Ranking ranking{.count = count,
                          .ascending = !query.order_by[0].direction.descending,
                          .keeps_dense_nan = true};
    if (std::exchange(cells.with_zeros, false))
      cells.matrix = MakeConvert(cells.matrix, Kind::kDense, cells.matrix->type.element);
    cells.matrix = MakeTop(cells.matrix, ranking, nullptr, context);
  }
}

}  // namespace cuboid
