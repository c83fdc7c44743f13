#include <algorithm>

#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/label_seek.h"
#include "optimizer/push_down/rules.h"
#include "optimizer/push_down/work.h"

namespace cuboid {
namespace {

// The other side of the equality as a position of the axis, if that takes fewer look-ups.
FormulaPtr OtherPosition(const Query& query, const Source& source, const Formula& label,
                         const FormulaPtr& other) {
  const LabelLookupPtr& labels = label.As<Formula::LabelAt>()->labels;
  const auto* others = other->As<Formula::LabelAt>();
  if (others != nullptr && others->labels->HasLabelsOf(*labels)) return other->operands[0];
  const auto has_fewer_rows = [&](Formula::Field field) {
    const Source* read = FindSource(query, field.source);
    return read == nullptr || RowsOf(*read) < RowsOf(source) / 2;
  };
  if (!std::ranges::all_of(other->reads, has_fewer_rows)) return nullptr;
  return MakeFormula(Formula::PositionOf{labels}, {other}, Column::Type::kInteger, other->position);
}

// Where NULL counts as false, which an id that the axis lacks then gives.
void ComparePositions(const Query& query, FormulaPtr& condition) {
  for (const Source& source : query.sources) {
    const std::optional<JoinKey> key = JoinKeyOf(*condition, source.id);
    if (!key || source.As<Source::Cells>() == nullptr || key->own->type != key->other->type)
      continue;
    const Formula* label = LabelIn(*key->own);
    const FormulaPtr position =
        label != nullptr ? OtherPosition(query, source, *label, key->other) : nullptr;
    if (!position) continue;
    condition = MakeFormula(condition->form, {label->operands[0], position}, condition->type,
                            condition->position);
    return;
  }
}

}  // namespace

void JoinByPosition(Query& query) {
  for (Source& source : query.sources) {
    for (FormulaPtr& condition : source.on) ComparePositions(query, condition);
  }
  for (FormulaPtr& filter : query.filters) ComparePositions(query, filter);
}

}  // namespace cuboid
