#include "optimizer/push_down/conditions.h"

#include <algorithm>
#include <utility>

namespace cuboid {

Source* FindSource(Query& query, SourceId id) {
  const auto found = std::ranges::find(query.sources, id, &Source::id);
  return found != query.sources.end() ? &*found : nullptr;
}

const Source* FindSource(const Query& query, SourceId id) {
  return FindSource(const_cast<Query&>(query), id);
}

bool KeepsRightRows(const Query& query) {
  return std::ranges::any_of(query.sources, [](const Source& source) {
    return source.join == syntax::JoinKind::kRight || source.join == syntax::JoinKind::kFull;
  });
}

std::vector<FormulaPtr>* ConditionsOn(Query& query, Source& source) {
  if (source.join == syntax::JoinKind::kLeft) return &source.on;
  return query.MayLack(&source - query.sources.data()) ? nullptr : &query.filters;
}

bool ReadsOnly(const Formula& formula, const SourceIds& sources) {
  return std::ranges::all_of(formula.reads,
                             [&](Formula::Field field) { return sources.contains(field.source); });
}

bool ReadsAny(const Formula& formula, const SourceIds& sources) {
  return std::ranges::any_of(sources, [&](SourceId source) { return formula.Reads(source); });
}

bool ReadsField(const Formula& formula, Formula::Field field) {
  return std::ranges::binary_search(formula.reads, field);
}

bool IsNullWithout(const Formula& formula, SourceId source) {
  using enum CellOp;
  if (const auto* field = formula.As<Formula::Field>()) return field->source == source;
  const auto* apply = formula.As<Formula::Apply>();
  const bool spreads =
      apply != nullptr
          ? apply->op != kAnd && apply->op != kOr && apply->op != kSelect && apply->op != kCoalesce
          : formula.As<Formula::LabelAt>() != nullptr || formula.As<Formula::Like>() != nullptr ||
                formula.As<Formula::Convert>() != nullptr ||
                (formula.As<Formula::Among>() != nullptr &&
                 !formula.As<Formula::Among>()->values->empty());
  return spreads && std::ranges::any_of(formula.operands, [&](const FormulaPtr& operand) {
           return IsNullWithout(*operand, source);
         });
}

std::optional<JoinKey> JoinKeyOf(const Formula& condition, SourceId source) {
  if (!condition.Applies(CellOp::kEqual) || condition.has_subquery) return std::nullopt;
  for (const size_t side : {0, 1}) {
    JoinKey key{condition.operands[side], condition.operands[1 - side]};
    if (key.own->reads.size() == 1 && key.own->Reads(source) && !key.other->reads.empty() &&
        !key.other->Reads(source))
      return key;
  }
  return std::nullopt;
}

bool AnyFormula(const Query& query, const std::function<bool(const Formula&)>& holds) {
  bool any = false;
  ForEachFormula(query, [&](const FormulaPtr& formula) { any = any || holds(*formula); });
  return any;
}

void SubstituteInFormulas(Query& query, const Substitution& substitute) {
  ForEachFormula(query, [&](FormulaPtr& formula) { formula = Substituted(formula, substitute); });
}

}  // namespace cuboid
