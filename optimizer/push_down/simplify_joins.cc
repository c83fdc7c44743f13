#include <algorithm>
#include <iterator>
#include <utility>

#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/rules.h"

namespace cuboid {
namespace {

// Whether the condition fails where an outer join has found no row of the source.
bool FailsWithout(const Formula& condition, SourceId source) {
  const auto fails = [&](const FormulaPtr& part) { return FailsWithout(*part, source); };
  if (condition.Applies(CellOp::kAnd)) return std::ranges::any_of(condition.operands, fails);
  if (condition.Applies(CellOp::kOr)) return std::ranges::all_of(condition.operands, fails);
  if (condition.Applies(CellOp::kNot) && condition.operands[0]->As<Formula::IsNull>() != nullptr)
    return IsNullWithout(*condition.operands[0]->operands[0], source);
  return IsNullWithout(condition, source);
}

}  // namespace

void SimplifyJoins(Query& query) {
  using enum syntax::JoinKind;
  std::vector<Source>& sources = query.sources;
  if (sources.size() >= 2 && sources[1].join == kRight) {
    std::swap(sources[0], sources[1]);
    std::swap(sources[0].on, sources[1].on);
    sources[0].join = kInner;
    sources[1].join = kLeft;
  }
  // From the last, whose conditions may reject the NULLs of those before it.
  for (size_t n = sources.size(); n-- > 0;) {
    Source& source = sources[n];
    if (source.join == kRight || source.join == kFull) break;
    const auto fails = [&](const FormulaPtr& filter) { return FailsWithout(*filter, source.id); };
    if (std::ranges::any_of(query.filters, fails)) source.join = kInner;
    if (source.join != kInner) continue;
    query.filters.insert(query.filters.begin(), source.on.begin(), source.on.end());
    source.on.clear();
  }
}

}  // namespace cuboid
