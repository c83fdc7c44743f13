#include "optimizer/query/query.h"

#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "optimizer/expr/selection.h"
#include "optimizer/query/coercion.h"
#include "optimizer/query/formula_binder.h"

namespace cuboid {
namespace {

// Text can meet a number only in the equality that a join looks up.
void RequireComparable(const Formula& formula) {
  if (formula.Applies(CellOp::kEqual)) {
    const Formula& a = *formula.operands[0];
    const Formula& b = *formula.operands[1];
    if (a.reads != 0 && b.reads != 0 && a.is_text() != b.is_text()) {
      throw Error(ErrorCode::kArgument, "cannot compare text with a number").At(formula.position);
    }
  }
  for (const FormulaPtr& operand : formula.operands) RequireComparable(*operand);
}

// The fields that are the same for all tuples of a group.
Fields SettledFields(const Query& query) {
  Fields settled = kAggregateFields;
  for (const FormulaPtr& key : query.group_by) {
    if (key->As<Formula::Field>() != nullptr) settled |= key->reads;
  }
  constexpr Fields kPlace = FieldSet(kRowField) | FieldSet(kColField);
  if ((settled & kPlace) == kPlace) settled |= FieldSet(kValueField);
  for (size_t n = 0; n < query.joins.size(); ++n) {
    if (query.joins[n].FollowsFrom(settled)) settled |= FieldSet(kFirstJoinField + n);
  }
  return settled;
}

void RequireGrouped(const Formula& formula, const Query& query, Fields settled) {
  const auto is_it = [&](const FormulaPtr& key) { return AreSame(*key, formula); };
  if ((formula.reads & ~settled) == 0 || std::ranges::any_of(query.group_by, is_it)) return;
  if (formula.operands.empty()) {
    const Error error(ErrorCode::kArgument, "this column can differ within a group",
                      "add it to GROUP BY, or take its min, max or another aggregate");
    throw formula.position > 0 ? error.At(formula.position) : error;
  }
  for (const FormulaPtr& operand : formula.operands) RequireGrouped(*operand, query, settled);
}

std::string NameOfMatrix(const syntax::From& from) {
  if (from.alias) return from.alias->text;
  if (const auto* as_of = std::get_if<syntax::AsOf>(&from.matrix->form)) return as_of->name.text;
  const auto* name = std::get_if<syntax::Name>(&from.matrix->form);
  return name != nullptr ? name->text : "";
}

class QueryBinder {
 public:
  QueryBinder(const NodePtr& matrix, std::string alias, Binder& binder, BindContext& context)
      : binder_(binder),
        context_(context),
        columns_(matrix->type, std::move(alias), context),
        formulas_(columns_, binder, context),
        query_{.matrix = WithoutLabels(matrix)} {}

  Query Select(const syntax::Select& select, const syntax::From& from, const TableReader& read) && {
    for (const syntax::Join& join : from.joins) AddJoin(join, read);
    for (const syntax::Select::Item& item : select.items) AddItem(item);
    Filter(from.where.get());
    for (const syntax::ExpressionPtr& written : from.group_by) AddGroupKey(*written);
    if (from.having)
      query_.having = Conjuncts(formulas_.BindNumber(*from.having, {"HAVING", true, true}));
    for (const auto& [written, descending] : from.order_by) {
      FormulaPtr key = OutputNamedBy(*written);
      query_.order_by.push_back(
          {key ? key : formulas_.Bind(*written, {"ORDER BY", true, true}), descending});
    }
    query_.limit = Count(from.limit, "LIMIT");
    query_.offset = Count(from.offset, "OFFSET").value_or(0);
    query_.aggregates = formulas_.aggregates();
    query_.grouped = !query_.aggregates.empty() || !from.group_by.empty() || from.having;
    if (query_.grouped) CheckGrouping();
    return std::move(query_);
  }

  Query Change(const syntax::Expression* value, const syntax::Expression* where) && {
    query_.outputs = {value != nullptr ? AsNumber(formulas_.BindNumber(*value, {"SET"}))
                                       : ConstantFormula(1.0, 0)};
    Filter(where);
    return std::move(query_);
  }

 private:
  void AddJoin(const syntax::Join& join, const TableReader& read) {
    const size_t field = columns_.Add(join.alias, read(join.file));
    const FormulaPtr condition =
        formulas_.BindNumber(*join.condition, {.name = "ON", .is_join = true});
    const Join& added = PointingAt(join.condition->begin, [&]() -> const Join& {
      return query_.joins.emplace_back(join.alias.text, join.left, field, Conjuncts(condition),
                                       [this] { context_.CheckCancelled(); });
    });
    for (const FormulaPtr& other : added.conditions()) RequireComparable(*other);
  }

  void AddOutput(std::string name, FormulaPtr formula) {
    query_.columns.push_back({std::move(name), formula->type});
    query_.outputs.push_back(std::move(formula));
  }

  void AddItem(const syntax::Select::Item& item) {
    if (!item.value) {
      for (auto& [name, formula] : columns_.All(item.alias)) AddOutput(name, formula);
      return;
    }
    const FormulaPtr formula = formulas_.Bind(*item.value, {"SELECT", true});
    std::string name = item.text;
    if (const auto* plain = std::get_if<syntax::Name>(&item.value->form)) name = plain->text;
    if (const auto* qualified = std::get_if<syntax::Qualified>(&item.value->form))
      name = qualified->column.text;
    AddOutput(item.alias ? item.alias->text : name, formula);
    if (item.alias) formulas_.AddAlias(item.alias->text, formula);
  }

  void Filter(const syntax::Expression* where) {
    if (where != nullptr) query_.filters = Conjuncts(formulas_.BindNumber(*where, {"WHERE"}));
  }

  void AddGroupKey(const syntax::Expression& written) {
    FormulaPtr key = WrittenInteger(written) ? OutputNamedBy(written)
                                             : formulas_.Bind(written, {"GROUP BY", true, true});
    if ((key->reads & kAggregateFields) != 0)
      throw Error(ErrorCode::kArgument, "GROUP BY cannot hold an aggregate").At(written.begin);
    // Labels are unique, and their positions give the matrix's own order.
    query_.group_by.push_back(key->As<Formula::LabelAt>() != nullptr ? key->operands[0] : key);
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
    const auto found = std::ranges::find(query_.columns, name->text, &Column::name);
    return found != query_.columns.end() ? query_.outputs[found - query_.columns.begin()] : nullptr;
  }

  std::optional<int64_t> Count(const syntax::ExpressionPtr& written, std::string_view clause) {
    if (!written) return std::nullopt;
    std::optional<int64_t> count = WrittenInteger(*written);
    if (!count) {
      const BoundValue term = binder_.Bind(*written);
      if (term.is_null()) return std::nullopt;
      count = term.Integer(clause, context_);
    }
    if (count >= 0) return std::min(*count, kMaxAxisLength - 1);  // two of them must have a sum
    throw Error(ErrorCode::kArgument, Format("{} must be 0 or more, not {}", clause, *count))
        .At(written->begin);
  }

  void CheckGrouping() const {
    const Fields settled = SettledFields(query_);
    const auto check = [&](const FormulaPtr& formula) {
      context_.CheckCancelled();
      RequireGrouped(*formula, query_, settled);
    };
    std::ranges::for_each(query_.outputs, check);
    std::ranges::for_each(query_.having, check);
    std::ranges::for_each(query_.order_by, check, &Query::Key::formula);
  }

  Binder& binder_;
  BindContext& context_;
  Columns columns_;
  FormulaBinder formulas_;
  Query query_;
};

}  // namespace

std::vector<NodePtr> Query::Needs() const {
  if (!totals) return {matrix};
  std::vector<NodePtr> needs = totals->values;
  needs.push_back(totals->counts);
  std::erase(needs, nullptr);
  return needs;
}

Query BindQuery(const syntax::Select& select, const TableReader& read, BindContext& context) {
  const syntax::From& from = select.from.value();
  Binder binder(context);
  binder.Define(select.with);
  const BoundValue matrix = binder.Bind(*from.matrix);
  if (matrix.is_string()) {
    throw Error(ErrorCode::kArgument, "FROM takes a matrix, not a string",
                "load a file with CREATE MATRIX name FROM 'path', or JOIN it")
        .At(matrix.position);
  }
  return QueryBinder(matrix.Numeric("what follows FROM"), NameOfMatrix(from), binder, context)
      .Select(select, from, read);
}

Query BindChange(const NodePtr& matrix, const syntax::Expression* value,
                 const syntax::Expression* where, BindContext& context) {
  Binder binder(context);
  return QueryBinder(matrix, Describe(*matrix), binder, context).Change(value, where);
}

}  // namespace cuboid
