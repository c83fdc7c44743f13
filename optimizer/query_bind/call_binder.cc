#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/query/coercion.h"
#include "optimizer/query/sql_functions.h"
#include "optimizer/query_bind/formula_binder.h"

namespace cuboid {
namespace {

// In a query these are aggregates, whatever their arguments.
bool IsAlwaysAggregate(std::string_view name) {
  constexpr std::array<std::string_view, 5> kNames = {"count", "sum", "avg", "min", "max"};
  return std::ranges::count(kNames, name) > 0;
}

std::optional<CellOp> CellFunctionNamed(std::string_view name) {
  for (int n = 0; n <= static_cast<int>(CellOp::kSelect); ++n) {
    const auto op = static_cast<CellOp>(n);
    if (IsFunction(op) && NameOf(op) == name) return op;
  }
  for (const auto& [alias, op] : kCellAliases) {
    if (alias == name) return op;
  }
  return std::nullopt;
}

Error UnknownArgument(const std::string& function, const syntax::Identifier& keyword) {
  return Error(ErrorCode::kArgument,
               Format("in a query, {} has no argument named {}", function, keyword.text))
      .At(keyword.position);
}

bool TakesDistinct(const SqlFunction& function) {
  const std::string& pattern = function.terms.empty() ? function.sql : function.terms.front();
  return IsAlwaysAggregate(function.name) || function.picks_value ||
         pattern.find("{distinct}") != std::string::npos;
}

// For the functions of matrices that a query has by another name, since they differ by default.
void RefuseMatrixName(const std::string& name) {
  constexpr auto kAdvice = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"std", "stddev_pop, which divides by n as std does, or stddev_samp for n - 1"},
       {"var", "var_pop, which divides by n as var does, or var_samp for n - 1"},
       {"cov", "covar_samp, which divides by n - 1 as cov does, or covar_pop for n"},
       {"argmin", "arg_min(col, value)"},
       {"argmax", "arg_max(col, value)"}});
  for (const auto& [function, advice] : kAdvice) {
    if (function != name) continue;
    throw Error(ErrorCode::kArgument, name + " is a function of matrices, and takes no column",
                Format("write {}", advice));
  }
}

// In the unit of the key, which is null for ROWS. For times it is some 100,000 years.
double FarthestFrame(const FormulaPtr& key) {
  if (key && key->type == Column::Type::kDate) return 0x1p25;
  return key && key->type == Column::Type::kTimestamp ? 0x1p42 : 0x1p62;
}

// Distinct values have no order but their own.
void OrderByArgument(const FormulaPtr& argument, Formula::Call& call,
                     std::vector<FormulaPtr>& clauses) {
  const Direction direction = call.order.empty() ? Direction() : call.order.front();
  for (; !call.order.empty(); call.order.pop_back(), clauses.pop_back()) {
    if (AreSame(*clauses.back(), *argument)) continue;
    throw Error(ErrorCode::kArgument, "with DISTINCT, ORDER BY can only use the argument")
        .At(clauses.back()->position);
  }
  call.order = {direction};
  clauses.push_back(argument);
}

// Of an aggregate or a window function of the query.
void CheckOperands(const Formula& formula, const Query& query) {
  const std::string_view name = formula.As<Formula::Call>()->function->name;
  if (formula.is_aggregate() && std::ranges::any_of(formula.operands, &Formula::has_aggregate))
    throw Error(ErrorCode::kArgument, "an aggregate cannot hold another");
  if (std::ranges::any_of(formula.operands, &Formula::has_window)) {
    throw Error(ErrorCode::kArgument, Format("{} cannot hold a window function", name),
                "compute that in a subquery");
  }
  const auto is_own = [&](Formula::Field field) {
    return std::ranges::count(query.sources, field.source, &Source::id) > 0;
  };
  if (std::ranges::all_of(formula.reads, is_own)) return;
  if (!formula.is_aggregate())
    throw Error(ErrorCode::kArgument, "a window function cannot read the query around its own");
  if (std::ranges::none_of(formula.reads, is_own)) {
    throw Error(ErrorCode::kArgument, Format("this {} reads only the query around its own", name),
                "compute it there, in a subquery of FROM");
  }
}

void CheckClauses(const SqlFunction& function, const syntax::Call& call) {
  using enum SqlFunction::Kind;
  const auto refuse = [&](std::string_view cause, std::string hint = {}) {
    throw Error(ErrorCode::kArgument, Format("{} {}", function.name, cause), std::move(hint));
  };
  const bool as_aggregate = call.distinct || call.filter || !call.order_by.empty();
  if (function.kind == kScalar && call.has_clauses()) refuse("is no aggregate");
  if (function.kind == kWindow && as_aggregate) refuse("is no aggregate");
  if (function.kind == kWindow && !call.window)
    refuse("is a window function", Format("write {}(...) OVER (ORDER BY ...)", function.name));
  if (call.window && !call.order_by.empty()) refuse("takes its order from OVER");
  if (call.distinct && call.window && !IsAlwaysAggregate(function.name))
    refuse("takes no DISTINCT with OVER");
  if (call.distinct && !TakesDistinct(function)) refuse("takes no DISTINCT");
  if (call.star && function.name != "count") refuse("takes no *");
  if (!IsAlwaysAggregate(function.name) || call.star) return;
  if (call.arguments.size() == 1 && !call.arguments[0].name) return;
  throw Error(ErrorCode::kArgument,
              Format("in a query, {} is an aggregate of one column", call.function),
              Format("to reduce a matrix, begin with WITH x AS ({}(...))",
                     function.name == "avg" ? "mean" : call.function));
}

}  // namespace

bool FormulaBinder::IsAboutRows(const syntax::Expression& expression) const {
  const auto any = [this](const auto&... parts) { return ((parts && IsAboutRows(*parts)) || ...); };
  const Overloaded is_about_rows{
      [&](const syntax::Name& name) {
        return scope_.Find({name.text, expression.begin}) ||
               (aliases_.contains(name.text) && !binder_.Knows(name.text));
      },
      [](const syntax::Qualified&) { return true; },
      [&](const syntax::Transpose& form) { return scope_.FindColumnT(form) != nullptr; },
      [](const syntax::InSet&) { return true; },
      [&](const syntax::Operator& form) { return std::ranges::any_of(form.operands, any); },
      [&](const syntax::In& in) {
        return any(in.operand) || std::ranges::any_of(in.candidates, any);
      },
      [&](const syntax::Between& form) { return any(form.operand, form.low, form.high); },
      [&](const syntax::Like& like) { return any(like.operand, like.pattern); },
      [&](const syntax::IsNull& test) { return any(test.operand); },
      [&](const syntax::Cast& cast) { return any(cast.operand); },
      [&](const syntax::Case& form) {
        return any(form.subject, form.otherwise) ||
               std::ranges::any_of(form.branches, [&](const syntax::Case::Branch& branch) {
                 return any(branch.when, branch.then);
               });
      },
      [&](const syntax::Call& call) {
        return call.star || call.has_clauses() ||
               std::ranges::any_of(call.arguments, any, &syntax::Call::Argument::value);
      },
      [](const auto&) { return false; },
  };
  return std::visit(is_about_rows, expression.form);
}

// A function of matrices, or a procedure, keeps its meaning where no column is in sight.
FormulaPtr FormulaBinder::BindForm(const syntax::Call& call, size_t position) {
  const std::string name = Lowercase(call.function);
  const std::optional<CellOp> op = CellFunctionNamed(name);
  if (op && !call.arguments.empty() && !call.has_clauses())
    return BindCellFunction(*op, call, position);
  const std::vector<const SqlFunction*> overloads = OverloadsOf(name);
  const auto is_about_rows = [&] {
    return call.has_clauses() || std::ranges::any_of(call.arguments, [&](const auto& argument) {
             return IsAboutRows(*argument.value);
           });
  };
  const auto has_other_meaning = [&] {
    return FindFunction(name) != nullptr ||
           std::ranges::count(context_.matrices().ProcedureNames(), name) > 0;
  };
  if (!overloads.empty() && (IsAlwaysAggregate(name) || is_about_rows() || !has_other_meaning()))
    return BindSqlFunction(*overloads.front(), call, position);
  if (is_about_rows()) RefuseMatrixName(name);
  if (has_other_meaning()) return nullptr;
  std::vector<std::string> names = SqlFunctionNames();
  for (const Function& function : AllFunctions()) names.push_back(function.name);
  const std::string suggestion = SuggestSpelling(name, names);
  if (suggestion.empty()) return nullptr;
  throw Error(ErrorCode::kName, "there is no function named " + call.function, suggestion);
}

FormulaPtr FormulaBinder::BindCellFunction(CellOp op, const syntax::Call& call, size_t position) {
  const std::string name = Lowercase(call.function);
  const bool has_digits = op == CellOp::kRound && call.arguments.size() == 2;
  if (ArityOf(op) == 1 && call.arguments.size() > 1 && !has_digits) {
    throw Error(ErrorCode::kArgument, "too many arguments for " + name);
  }
  if (op == CellOp::kPower && call.arguments.size() != 2)
    throw Error(ErrorCode::kArgument, name + " takes two arguments");
  std::vector<FormulaPtr> operands;
  for (const auto& [keyword, value] : call.arguments) {
    if (keyword && (!has_digits || operands.empty() || Lowercase(keyword->text) != "digits"))
      throw UnknownArgument(name, *keyword);
    operands.push_back(Bind(*value));
  }
  if (ArityOf(op) == 2) return Fold(op, operands, position);
  if (!has_digits) return Operate(op, operands, position);

  const int64_t digits =
      binder_.Bind(*call.arguments[1].value).Integer("the digits of round", context_.matrices());
  const Rounding rounding = RoundingTo(digits, operands[0]->element);
  if (digits >= 0 && operands[0]->type == Column::Type::kInteger) return operands[0];
  const FormulaPtr scale = ConstantFormula(rounding.scale, position);
  const FormulaPtr scaled = Operate(rounding.there, {operands[0], scale}, position);
  return Operate(rounding.back, {Operate(CellOp::kRound, {scaled}, position), scale}, position);
}

FormulaPtr FormulaBinder::BindSqlFunction(const SqlFunction& function, const syntax::Call& call,
                                          size_t position) {
  CheckClauses(function, call);
  const bool was_in_aggregate = std::exchange(
      in_aggregate_,
      in_aggregate_ || (function.kind == SqlFunction::Kind::kAggregate && !call.window));
  std::vector<FormulaPtr> arguments;
  for (const auto& [keyword, value] : call.arguments) {
    if (keyword) throw UnknownArgument(call.function, *keyword);
    arguments.push_back(Bind(*value));
    if (function.name == "count") arguments.back() = WithoutLabel(arguments.back());
    if (function.name == "sum" || function.name == "avg")
      Numeric(arguments.back(), "the argument of " + call.function);
  }
  Formula::Call bound{.distinct = call.distinct, .filtered = call.filter != nullptr};
  std::vector<FormulaPtr> clauses;
  if (call.filter)
    clauses.push_back(AsCondition(Numeric(Bind(*call.filter), "the condition of FILTER")));
  BindOrder(call.order_by, bound, clauses);
  if (call.window) BindWindow(*call.window, bound, clauses);
  in_aggregate_ = was_in_aggregate;
  if (function.ignores_frame) bound.frame.reset();
  if (call.distinct && function.follows_order && !arguments.empty())
    OrderByArgument(arguments.front(), bound, clauses);

  if (function.name == "now" && arguments.empty())
    return ConstantFormula(context_.Now(), Column::Type::kTimestamp, position);
  if (function.name == "nullif" && arguments.size() == 2) {
    const FormulaPtr same = Operate(CellOp::kEqual, arguments, position);
    const FormulaPtr null = ConstantFormula({}, arguments[0]->type, position);
    return Operate(CellOp::kSelect, {same, null, arguments[0]}, position);
  }
  FormulaPtr formula = MakeCall(function.name, std::move(arguments), position, bound, clauses);
  if (function.kind != SqlFunction::Kind::kScalar) CheckOperands(*formula, query_);
  return formula;
}

void FormulaBinder::BindOrder(std::span<const syntax::SortKey> keys, Formula::Call& call,
                              std::vector<FormulaPtr>& clauses) {
  for (const auto& [written, descending, nulls_first] : keys) {
    clauses.push_back(Bind(*written));
    call.order.push_back({descending, nulls_first});
  }
}

void FormulaBinder::BindWindow(const syntax::Window& window, Formula::Call& call,
                               std::vector<FormulaPtr>& clauses) {
  call.over = true;
  call.partition_keys = window.partition_by.size();
  for (const syntax::ExpressionPtr& key : window.partition_by)
    clauses.push_back(WithoutLabel(Bind(*key)));
  BindOrder(window.order_by, call, clauses);
  if (!window.frame) return;
  const bool counts_rows = window.frame->counts_rows;
  const auto bind = [&](const syntax::Window::Bound& bound) -> Formula::Call::Bound {
    if (!bound.distance) return {bound.side};
    const BoundValue term = binder_.Bind(*bound.distance);
    const double distance = term.Number("the length of a frame", context_.matrices());
    const bool measures = call.order.size() == 1 && !clauses.back()->is_text() &&
                          clauses.back()->type != Column::Type::kBoolean;
    const bool may_be_fraction =
        !counts_rows && measures && clauses.back()->type == Column::Type::kNumber;
    if (!counts_rows && !measures) {
      throw Error(ErrorCode::kArgument, "RANGE with a distance needs ORDER BY one number or date")
          .At(term.position);
    }
    if (distance >= 0 && distance < FarthestFrame(counts_rows ? nullptr : clauses.back()) &&
        (may_be_fraction || distance == std::trunc(distance)))
      return {bound.side, distance};
    throw Error(ErrorCode::kArgument, Format("a frame cannot reach {} far", FormatNumber(distance)))
        .At(term.position);
  };
  call.frame = {counts_rows, bind(window.frame->first), bind(window.frame->last)};
  // DuckDB would count fewer rows than none.
  if (call.frame->first.offset() > call.frame->last.offset())
    throw Error(ErrorCode::kArgument, "this frame ends before it begins");
}

}  // namespace cuboid
