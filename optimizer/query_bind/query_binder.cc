#include "optimizer/query_bind/query_binder.h"

#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "optimizer/query/coercion.h"
#include "optimizer/query/sql_functions.h"
#include "optimizer/query_bind/formula_binder.h"
#include "optimizer/query_bind/from_binder.h"
#include "optimizer/query_bind/grouping.h"
#include "optimizer/query_bind/set_operations.h"
#include "optimizer/query_bind/ties.h"

namespace cuboid {
namespace {

// One SELECT, or the ORDER BY and LIMIT that follow a UNION.
class SelectBinder {
 public:
  SelectBinder(Binder binder, QueryContext& context, const Scope* outer)
      : binder_(std::move(binder)), context_(context), scope_(outer) {}

  // Without its compounds, and without what follows them if it has any.
  Query Simple(const syntax::Select& select) && {
    for (const syntax::Source& source : select.from)
      BindSource(source, binder_, context_, scope_, query_);
    FormulaBinder formulas(query_, scope_, binder_, context_);
    for (const syntax::Select::Item& item : select.items) AddItem(item, formulas);
    query_.distinct = select.distinct;
    query_.filters = formulas.BindConditions(select.where.get(), {"WHERE"});
    for (const syntax::ExpressionPtr& written : select.group_by) AddGroupKey(*written, formulas);
    query_.having = formulas.BindConditions(
        select.having.get(), {.name = "HAVING", .has_aggregates = true, .prefers_aliases = true});
    query_.qualify = formulas.BindConditions(select.qualify.get(), {"QUALIFY", true, true, true});
    if (select.compounds.empty()) BindOrder(select, formulas);
    return Finish(select.having != nullptr);
  }

  Query Compound(const syntax::Select& select, Query combined) && {
    AddNested(std::move(combined), {}, 0, scope_, query_);
    FormulaBinder formulas(query_, scope_, binder_, context_);
    AddItem({}, formulas);
    BindOrder(select, formulas);
    return Finish(/*has_having=*/false);
  }

 private:
  void AddOutput(std::string name, FormulaPtr formula) {
    query_.names.push_back(std::move(name));
    query_.outputs.push_back(std::move(formula));
  }

  void AddItem(const syntax::Select::Item& item, FormulaBinder& formulas) {
    if (!item.value) {
      for (auto& [name, formula] : scope_.All(item.alias)) AddOutput(name, formula);
      return;
    }
    const FormulaPtr formula = formulas.Bind(*item.value, {"SELECT", true, true});
    std::string name = item.text;
    if (const auto* plain = std::get_if<syntax::Name>(&item.value->form)) name = plain->text;
    if (const auto* qualified = std::get_if<syntax::Qualified>(&item.value->form))
      name = qualified->column.text;
    const auto* transpose = std::get_if<syntax::Transpose>(&item.value->form);
    if (transpose != nullptr && scope_.FindColumnT(*transpose)) name = transpose->letter.text;
    AddOutput(item.alias ? item.alias->text : name, formula);
    if (item.alias) formulas.AddAlias(item.alias->text, formula);
  }

  void AddGroupKey(const syntax::Expression& written, FormulaBinder& formulas) {
    const FormulaPtr key = WrittenInteger(written)
                               ? OutputNamedBy(written)
                               : formulas.Bind(written, {"GROUP BY", true, true, true});
    if (key->has_aggregate || key->has_window) {
      throw Error(ErrorCode::kArgument,
                  Format("GROUP BY cannot hold {}", key->has_window ? "a window" : "an aggregate"))
          .At(written.begin);
    }
    group_by_.push_back(WithoutLabel(key));
  }

  void BindOrder(const syntax::Select& select, FormulaBinder& formulas) {
    for (const auto& [written, descending, nulls_first] : select.order_by) {
      FormulaPtr key = OutputNamedBy(*written);
      if (!key) key = formulas.Bind(*written, {"ORDER BY", true, true, true});
      if (query_.distinct) RequireAmongOutputs(*key, written->begin);
      query_.order_by.push_back({key, {descending, nulls_first}});
    }
    query_.limit = Count(select.limit, "LIMIT");
    query_.offset = Count(select.offset, "OFFSET").value_or(0);
  }

  void RequireAmongOutputs(const Formula& key, size_t position) const {
    const auto is_it = [&](const FormulaPtr& output) { return AreSame(*output, key); };
    if (key.is_constant() || std::ranges::any_of(query_.outputs, is_it)) return;
    if (key.operands.empty() || key.is_aggregate() || key.has_window) {
      throw Error(ErrorCode::kArgument, "with DISTINCT, ORDER BY can only use the result's columns")
          .At(position);
    }
    for (const FormulaPtr& operand : key.operands) RequireAmongOutputs(*operand, position);
  }

  // By its number from 1, or by its name. Null if the expression is neither.
  FormulaPtr OutputNamedBy(const syntax::Expression& written) const {
    if (const std::optional<int64_t> number = WrittenInteger(written)) {
      if (*number >= 1 && *number <= std::ssize(query_.outputs)) return query_.outputs[*number - 1];
      throw Error(ErrorCode::kArgument,
                  Format("there is no column {}: the result's are numbered from 1 to {}", *number,
                         query_.outputs.size()))
          .At(written.begin);
    }
    const auto* name = std::get_if<syntax::Name>(&written.form);
    if (name == nullptr) return nullptr;
    const auto found = std::ranges::find(query_.names, name->text);
    return found != query_.names.end() ? query_.outputs[found - query_.names.begin()] : nullptr;
  }

  std::optional<int64_t> Count(const syntax::ExpressionPtr& written, std::string_view clause) {
    if (!written) return std::nullopt;
    std::optional<int64_t> count = WrittenInteger(*written);
    if (!count) {
      const BoundValue term = binder_.Bind(*written);
      if (term.is_null()) return std::nullopt;
      count = term.Integer(clause, context_.matrices());
    }
    if (count >= 0) return std::min(*count, kMaxAxisLength - 1);  // two of them must have a sum
    throw Error(ErrorCode::kArgument, Format("{} must be 0 or more, not {}", clause, *count))
        .At(written->begin);
  }

  Query Finish(bool has_having) {
    bool aggregates = false;
    bool windows = false;
    ForEachFormula(std::as_const(query_), [&](const FormulaPtr& formula) {
      aggregates |= formula->has_aggregate;
      windows |= formula->has_window;
    });
    if (!query_.qualify.empty() && !windows) {
      throw Error(ErrorCode::kArgument, "QUALIFY tests a window function, and there is none",
                  "WHERE filters rows, and HAVING groups")
          .At(query_.qualify.front()->position);
    }
    if (aggregates) BreakTiesOfAggregates(query_);
    if (aggregates || has_having || !group_by_.empty()) Group(query_, group_by_, context_);
    if (windows) BreakTiesOfWindows(query_);
    if (query_.distinct) {
      query_.natural_order.clear();
      for (const FormulaPtr& output : query_.outputs)
        query_.natural_order.push_back({WithoutLabel(output)});
    }
    return std::move(query_);
  }

  Binder binder_;
  QueryContext& context_;
  Scope scope_;
  Query query_;
  std::vector<FormulaPtr> group_by_;
};

// Whether it has a column or a parameter of booleans, or a CAST to one, and not only tests.
bool IsMeantAsBoolean(const Formula& formula, const Query& query) {
  return AnyPart(formula, [&](const Formula& part) {
    const auto* field = part.As<Formula::Field>();
    if (field != nullptr && query.grouping && field->source == query.grouping->id) {
      const auto& [id, keys, aggregates] = *query.grouping;
      const size_t n = field->column;
      return IsMeantAsBoolean(n < keys.size() ? *keys[n] : *aggregates[n - keys.size()], query);
    }
    const auto* constant = part.As<Formula::Constant>();
    return part.type == Column::Type::kBoolean &&
           (field != nullptr || (constant != nullptr && constant->is_parameter) ||
            part.As<Formula::Convert>() != nullptr);
  });
}

}  // namespace

Query BindQuery(const syntax::Select& select, const Binder& binder, QueryContext& context,
                const Scope* outer) {
  Binder inner = binder;
  inner.Define(select.with);
  Query first = SelectBinder(inner, context, outer).Simple(select);
  if (select.compounds.empty()) return first;
  std::vector<Query> others;
  others.reserve(select.compounds.size());
  for (const syntax::Select::Compound& compound : select.compounds)
    others.push_back(BindQuery(*compound.query, inner, context, outer));
  return SelectBinder(inner, context, outer)
      .Compound(select, Combine(std::move(first), select.compounds, std::move(others)));
}

Query BindSubquery(const syntax::Select& select, const Binder& binder, RowsNeeded needed,
                   QueryContext& context) {
  Query query = BindQuery(select, binder, context);
  ShowTestsAsNumbers(query);
  const bool order_picks_rows = query.limit || query.offset > 0;
  if (needed == RowsNeeded::kAnyOne) {
    query.limit = std::min<int64_t>(query.limit.value_or(1), 1);
  } else if (needed == RowsNeeded::kInOrder || order_picks_rows) {
    return query;
  }
  query.order_by.clear();
  query.natural_order.clear();
  query.distinct |= needed == RowsNeeded::kEachOnce;
  return query;
}

void ShowTestsAsNumbers(Query& query) {
  for (FormulaPtr& output : query.outputs) {
    if (output->type == Column::Type::kBoolean && !IsMeantAsBoolean(*output, query))
      output = AsNumber(output);
  }
}

}  // namespace cuboid
