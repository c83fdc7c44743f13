#include <algorithm>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/over_cells.h"
#include "optimizer/push_down/rules.h"

namespace cuboid {

void MaskValues(Query& query, Source& source) {
  Source::Cells& cells = *source.As<Source::Cells>();
  std::vector<FormulaPtr>& conditions = *ConditionsOn(query, source);
  const auto test_of = [&](const FormulaPtr& condition) {
    return condition->Reads(source.id) ? OverCells(*condition, source) : nullptr;
  };
  const auto rejects_zero = [&](const FormulaPtr& condition) {
    const NodePtr test = test_of(condition);
    return test && AtAbsentCell(*test) == 0;
  };
  // A mask that keeps the zeros would store them.
  if (cells.with_zeros && std::ranges::none_of(conditions, rejects_zero)) return;
  NodePtr mask = cells.matrix->sparse() ? MakeObserved(cells.matrix) : nullptr;
  const auto pushed = std::erase_if(conditions, [&](const FormulaPtr& condition) {
    const NodePtr test = test_of(condition);
    if (test) mask = mask ? RebuildCell(CellOp::kAnd, {mask, test}) : test;
    return test != nullptr;
  });
  if (pushed == 0) return;
  cells.matrix = RebuildKeep(cells.matrix, mask);
  cells.with_zeros = false;
}

}  // namespace cuboid
