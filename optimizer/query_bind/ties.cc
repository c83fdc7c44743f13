#include "optimizer/query_bind/ties.h"

#include <algorithm>
#include <utility>

#include "optimizer/query/sql_functions.h"

namespace cuboid {
namespace {

FormulaPtr WithTiesBroken(const FormulaPtr& formula, std::span<const SortKey> order) {
  Formula::Call call = *formula->As<Formula::Call>();
  const bool by_rows = call.frame && call.frame->counts_rows;
  if (!by_rows && (!call.function->follows_order || call.distinct)) return formula;
  // More keys would change which rows are peers, and so the frame.
  const bool keeps_peers = call.over && !by_rows && !call.function->ignores_frame;
  std::vector<FormulaPtr> operands = formula->operands;
  const size_t first_key = operands.size() - call.order.size() - call.partition_keys;
  for (const auto& [key, direction] : order) {
    const auto is_it = [&](const FormulaPtr& earlier) { return AreSame(*earlier, *key); };
    if (std::ranges::any_of(std::span(operands).subspan(first_key), is_it)) continue;
    operands.push_back(key);
    call.order.push_back(direction);
    if (keeps_peers) ++call.ties;
  }
  return MakeFormula(std::move(call), std::move(operands), formula->type, formula->position);
}

// It does not go into subqueries, whose calls have their own order.
FormulaPtr WithAllTiesBroken(const FormulaPtr& formula, std::span<const SortKey> order,
                             bool of_windows) {
  if (!(of_windows ? formula->has_window : formula->has_aggregate)) return formula;
  const auto* call = formula->As<Formula::Call>();
  if (call != nullptr && (of_windows ? call->over : formula->is_aggregate()))
    return WithTiesBroken(formula, order);
  std::vector<FormulaPtr> operands = formula->operands;
  for (FormulaPtr& operand : operands) operand = WithAllTiesBroken(operand, order, of_windows);
  if (operands == formula->operands) return formula;
  return MakeFormula(formula->form, std::move(operands), formula->type, formula->position);
}

void BreakTies(Query& query, bool of_windows) {
  const std::vector<SortKey> order = query.natural_order;
  ForEachFormula(
      query, [&](FormulaPtr& formula) { formula = WithAllTiesBroken(formula, order, of_windows); });
}

}  // namespace

void BreakTiesOfAggregates(Query& query) { BreakTies(query, /*of_windows=*/false); }
void BreakTiesOfWindows(Query& query) { BreakTies(query, /*of_windows=*/true); }

}  // namespace cuboid
