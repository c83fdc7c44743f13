#include "optimizer/query_bind/grouping.h"

#include <algorithm>
#include <map>
#include <utility>

#include "optimizer/query/sql_functions.h"
#include "optimizer/query_bind/formula_binder.h"

namespace cuboid {
namespace {

// Tells which fields are the same for all rows of a group.
class Dependencies {
 public:
  Dependencies(const Query& query, std::span<const FormulaPtr> keys, QueryContext& context)
      : query_(query), keys_(keys), context_(context) {}

  bool IsSettled(const Formula& formula) {
    const auto is_it = [&](const FormulaPtr& key) { return AreSame(*key, formula); };
    if (std::ranges::any_of(keys_, is_it)) return true;
    if (const auto* field = formula.As<Formula::Field>()) return IsSettled(field->source);
    return !formula.has_subquery &&
           std::ranges::all_of(formula.operands,
                               [&](const FormulaPtr& part) { return IsSettled(*part); });
  }

 private:
  // Whether a group has just one of that source's rows.
  bool IsSettled(SourceId id) {
    const auto source = std::ranges::find(query_.sources, id, &Source::id);
    if (source == query_.sources.end()) return true;  // that of an outer query
    const auto [known, is_new] = settled_.try_emplace(id, false);
    if (is_new) known->second = HasOneRow(*source);
    return known->second;
  }

  bool HasOneRow(const Source& source) {
    if (source.As<Source::Cells>() != nullptr) {
      return IsSettled(*FieldFormula(source.Field(Source::Cells::kRow), Column::Type::kInteger)) &&
             IsSettled(*FieldFormula(source.Field(Source::Cells::kCol), Column::Type::kInteger));
    }
    const auto is_own = [&](const FormulaPtr& formula) {
      return !formula->reads.empty() && formula->reads.front().source == source.id &&
             formula->reads.back().source == source.id;
    };
    for (const FormulaPtr& key : keys_) {
      if (is_own(key) && IsUnique(source, key, /*counts_null=*/true)) return true;
    }
    if (!JoinsAlike(source)) return false;
    for (const FormulaPtr& condition : source.on) {
      if (!condition->Applies(CellOp::kEqual)) continue;
      for (const size_t side : {0, 1}) {
        const FormulaPtr& key = condition->operands[side];
        if (is_own(key) && !condition->operands[1 - side]->Reads(source.id) &&
            IsUnique(source, key, /*counts_null=*/false))
          return true;
      }
    }
    return false;
  }

  // Whether all rows of a group find the same partners in the source.
  bool JoinsAlike(const Source& source) {
    using enum syntax::JoinKind;
    const auto keeps_left = [](const Source& any) {
      return any.join == kInner || any.join == kLeft;
    };
    const auto reads_unsettled = [&](const Formula& part) {
      const auto* field = part.As<Formula::Field>();
      return part.has_subquery ||
             (field != nullptr && field->source != source.id && !IsSettled(part));
    };
    return std::ranges::all_of(query_.sources, keeps_left) &&
           std::ranges::none_of(source.on, [&](const FormulaPtr& condition) {
             return AnyPart(*condition, reads_unsettled);
           });
  }

  // By looking at the rows.
  bool IsUnique(const Source& source, const FormulaPtr& key, bool counts_null) {
    Query repeated{.sources = {{.form = source.form, .id = source.id}}, .limit = 1};
    const bool adds_null = counts_null && query_.MayLack(&source - query_.sources.data());
    if (adds_null || !OuterFields(repeated).empty()) return false;
    const Query::Grouping& groups = repeated.grouping.emplace(Query::Grouping{
        .keys = {key},
        .aggregates = {
            MakeCall("count", counts_null ? std::vector<FormulaPtr>() : std::vector{key}, 0)}});
    const FormulaPtr count = FieldFormula({groups.id, 1}, Column::Type::kInteger);
    repeated.having = {Operate(CellOp::kGreater, {count, ConstantFormula(int64_t{1}, 0)}, 0)};
    repeated.names = {"count"};
    repeated.outputs = {count};
    bool is_unique = true;
    context_.Run(std::move(repeated))->Scan([&](const Batch&) { is_unique = false; });
    return is_unique;
  }

  const Query& query_;
  std::span<const FormulaPtr> keys_;
  QueryContext& context_;
  std::map<SourceId, bool> settled_;
};

class GroupBinder {
 public:
  GroupBinder(const Query& query, std::vector<FormulaPtr> keys, QueryContext& context)
      : query_(query),
        context_(context),
        grouping_{.keys = std::move(keys)},
        dependencies_(query, grouping_.keys, context) {}

  // The formula, over the fields of the groups.
  FormulaPtr Lifted(const FormulaPtr& formula) {
    return Substituted(formula, [this](const FormulaPtr& part) { return Lift(part); });
  }
  const Query::Grouping& grouping() const { return grouping_; }

 private:
  FormulaPtr Lift(const FormulaPtr& part) {
    if (part->is_constant()) return part;
    if (FormulaPtr key = FieldFor(*part, grouping_.keys, 0)) return key;
    if (part->is_aggregate()) return Collected(part);
    if (const auto* subquery = part->As<Formula::Subquery>())
      return LiftedSubquery(*part, *subquery);
    const auto* field = part->As<Formula::Field>();
    if (field == nullptr) return nullptr;
    if (std::ranges::count(query_.sources, field->source, &Source::id) == 0) return part;
    if (dependencies_.IsSettled(*part))
      return Collected(MakeCall("any_value", {part}, part->position));
    const Error error(ErrorCode::kArgument, "this column can differ within a group",
                      "add it to GROUP BY, or take its min, max or another aggregate");
    throw part->position > 0 ? error.At(part->position) : error;
  }

  // Its aggregates are its own.
  FormulaPtr LiftedSubquery(const Formula& formula, Formula::Subquery subquery) {
    subquery.query = Substituted(*subquery.query, [&](const FormulaPtr& part) -> FormulaPtr {
      if (part->As<Formula::Field>() != nullptr) return Lift(part);
      return part->reads.empty() ? nullptr : FieldFor(*part, grouping_.keys, 0);
    });
    std::vector<FormulaPtr> operands;
    operands.reserve(formula.operands.size());
    for (const FormulaPtr& operand : formula.operands) operands.push_back(Lifted(operand));
    return MakeFormula(std::move(subquery), std::move(operands), formula.type, formula.position);
  }

  FormulaPtr FieldFor(const Formula& part, std::span<const FormulaPtr> among, size_t first) const {
    const auto found =
        std::ranges::find_if(among, [&](const FormulaPtr& one) { return AreSame(*one, part); });
    if (found == among.end()) return nullptr;
    return FieldFormula({grouping_.id, first + (found - among.begin())}, part.type, part.element,
                        part.position);
  }

  FormulaPtr Collected(const FormulaPtr& aggregate) {
    context_.matrices().CheckCancelled();
    const size_t first = grouping_.keys.size();
    if (FormulaPtr known = FieldFor(*aggregate, grouping_.aggregates, first)) return known;
    grouping_.aggregates.push_back(aggregate);
    return FieldFor(*aggregate, grouping_.aggregates, first);
  }

  const Query& query_;
  QueryContext& context_;
  Query::Grouping grouping_;
  Dependencies dependencies_;
};

}  // namespace

void Group(Query& query, std::vector<FormulaPtr> keys, QueryContext& context) {
  query.natural_order.clear();
  for (const FormulaPtr& key : keys) query.natural_order.push_back({key});
  GroupBinder binder(query, std::move(keys), context);
  const auto lift = [&](FormulaPtr& formula) { formula = binder.Lifted(formula); };
  std::ranges::for_each(query.outputs, lift);
  std::ranges::for_each(query.having, lift);
  std::ranges::for_each(query.qualify, lift);
  std::ranges::for_each(query.order_by, lift, &SortKey::formula);
  std::ranges::for_each(query.natural_order, lift, &SortKey::formula);
  query.grouping = binder.grouping();
}

}  // namespace cuboid
