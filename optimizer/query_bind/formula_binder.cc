#include "optimizer/query_bind/formula_binder.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "core/base/calendar.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "optimizer/bind/subquery.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/query/coercion.h"
#include "optimizer/query/sql_functions.h"
#include "optimizer/query_bind/from_binder.h"
#include "optimizer/query_bind/query_binder.h"

namespace cuboid {
namespace {

using Type = Column::Type;

// A chain of WHENs is walked by recursion.
constexpr size_t kMostBranches = 1000;

// Whether they are columns of different items of FROM, as in the condition of a join.
bool AreFromDifferentSources(const Formula& a, const Formula& b) {
  return !a.reads.empty() && !b.reads.empty() &&
         std::ranges::none_of(a.reads, [&](Formula::Field field) { return b.Reads(field.source); });
}

// Dates and texts have operators of their own.
bool IsOverloaded(CellOp op, std::span<const FormulaPtr> operands) {
  const auto is_other = [&](const FormulaPtr& one) {
    return one->type == Type::kDate || one->type == Type::kTimestamp ||
           (one->is_text() && IsFunction(op));
  };
  return std::ranges::any_of(operands, is_other) && !OverloadsOf(NameOf(op)).empty();
}

// Whether the operand equals one of the candidates.
// The value of the operand's type that equals the constant, if there is one.
std::optional<Datum> ValueEqualTo(const Formula& constant, const Formula& operand) {
  const Datum& value = std::get<Formula::Constant>(constant.form).value;
  const auto* number = std::get_if<double>(&value);
  if (number != nullptr && std::isnan(*number)) return std::nullopt;
  if (number != nullptr && operand.type == Type::kNumber &&
      operand.element == ElementType::kFloat32)
    return double{static_cast<float>(*number)};
  return ExactlyConverted(value, constant.type, operand.type);
}

// `candidates` is a range of formulas. A long one becomes a list, and not an operator for each.
FormulaPtr Membership(const FormulaPtr& operand, auto&& candidates, size_t position) {
  // A test of a cell's value is left as operators, which workers can apply.
  constexpr size_t kMostOperators = 64;
  const bool lists = operand->type != Type::kNumber || std::size(candidates) > kMostOperators;
  std::vector<FormulaPtr> tests;
  std::vector<Datum> values;
  bool has_null = false;
  bool has_miss = false;
  for (FormulaPtr candidate : candidates) {
    FormulaPtr tested = operand;
    PointingAt(candidate->position, [&] { UnifyComparison(tested, candidate, /*ids=*/false); });
    if (candidate->is_null()) {
      if (std::exchange(has_null, true)) continue;
    } else if (lists && candidate->is_constant() && !operand->is_constant() &&
               tested->is_text() == operand->is_text()) {
      if (std::optional<Datum> value = ValueEqualTo(*candidate, *operand)) {
        values.push_back(std::move(*value));
        continue;
      }
      // One test that never holds stands for all: it is NULL where the operand is.
      if (std::exchange(has_miss, true)) continue;
    }
    tests.push_back(Operate(CellOp::kEqual, {tested, candidate}, position));
  }
  if (!values.empty()) {
    const Formula::Among among{std::make_shared<const std::vector<Datum>>(std::move(values))};
    tests.push_back(MakeFormula(among, {operand}, Type::kBoolean, position));
  }
  return tests.empty() ? ConstantFormula(int64_t{0}, Type::kBoolean, position)
                       : Fold(CellOp::kOr, tests, position);
}

FormulaPtr MembershipOfQuery(FormulaPtr operand, Query set, size_t position) {
  RequireOneColumn(set.Columns(), "a query after IN");
  FormulaPtr& member = set.outputs.front();
  UnifyComparison(operand, member, /*ids=*/true);
  if (operand->type != member->type) {
    operand = AsNumber(operand);
    member = AsNumber(member);
  }
  return MakeFormula(Formula::Subquery{std::make_shared<const Query>(std::move(set)),
                                       Formula::Subquery::Test::kContains},
                     {operand}, Type::kBoolean, position);
}

}  // namespace

FormulaPtr Operate(CellOp op, std::vector<FormulaPtr> operands, size_t position) {
  Type type = Type::kBoolean;
  if (IsComparison(op)) {
    UnifyComparison(operands[0], operands[1],
                    op == CellOp::kEqual && AreFromDifferentSources(*operands[0], *operands[1]));
  } else if (op == CellOp::kSelect) {
    operands[0] = AsCondition(Numeric(operands[0], "a condition"));
    type = UnifyChoices(std::span(operands).subspan(1));
  } else if (op == CellOp::kCoalesce) {
    type = UnifyChoices(operands);
  } else if (IsOverloaded(op, operands)) {
    return MakeCall(NameOf(op), std::move(operands), position);
  } else {
    type = UnifyArithmetic(op, operands);
  }
  return MakeFormula(Formula::Apply{op}, std::move(operands), type, position);
}

FormulaPtr Fold(CellOp op, std::span<const FormulaPtr> operands, size_t position) {
  if (operands.size() == 1) return operands.front();
  const size_t half = operands.size() / 2;
  return Operate(
      op, {Fold(op, operands.first(half), position), Fold(op, operands.subspan(half), position)},
      position);
}

FormulaBinder::FormulaBinder(const Query& query, const Scope& scope, const Binder& binder,
                             QueryContext& context)
    : query_(query), scope_(scope), outer_binder_(binder), binder_(binder), context_(context) {
  for (const std::string& column : scope.Names())
    binder_.Reserve(column, /*hides=*/scope.IsMatrixColumn(column));
}

FormulaPtr FormulaBinder::Bind(const syntax::Expression& expression, Clause clause) {
  clause_ = clause;
  FormulaPtr formula = Bind(expression);
  if (formula->has_window && !clause.has_windows) {
    throw Error(ErrorCode::kArgument, Format("{} cannot hold a window function", clause.name),
                "QUALIFY filters by one")
        .At(expression.begin);
  }
  if (clause.has_aggregates || !formula->has_aggregate) return formula;
  throw Error(ErrorCode::kArgument, Format("{} cannot hold an aggregate", clause.name),
              clause.name == "WHERE" ? "HAVING filters groups" : "")
      .At(expression.begin);
}

std::vector<FormulaPtr> FormulaBinder::BindConditions(const syntax::Expression* expression,
                                                      Clause clause) {
  if (expression == nullptr) return {};
  return Conjuncts(
      AsCondition(Numeric(Bind(*expression, clause), Format("the expression in {}", clause.name))));
}

FormulaPtr FormulaBinder::Bind(const syntax::Expression& expression) {
  context_.matrices().CheckCancelled();
  const auto* number = std::get_if<syntax::Number>(&expression.form);
  if (const std::optional<int64_t> integer = WrittenInteger(expression)) {
    return ConstantFormula(*integer,
                           number != nullptr && number->is_truth ? Type::kBoolean : Type::kInteger,
                           expression.begin);
  }
  return PointingAt(expression.position, [&] {
    const FormulaPtr formula = std::visit(
        [&](const auto& form) { return BindForm(form, expression.begin); }, expression.form);
    return formula ? formula : BindConstant(expression);
  });
}

FormulaPtr FormulaBinder::BindConstant(const syntax::Expression& expression) {
  const BoundValue term = binder_.Bind(expression);
  Datum value;
  if (term.is_string()) value = term.String("a value");
  if (term.long_integer) value = *term.long_integer;
  if (term.is_numeric()) {
    const Node& node = *term.Numeric("a value");
    if (node.shape() != Shape{1, 1}) {
      throw Error(ErrorCode::kArgument,
                  Format("a value in {} must be a number, not the matrix {}", clause_.name,
                         DescribeWithShape(node)),
                  "here count, sum, avg, min and max are aggregates of a column; to reduce a "
                  "matrix, begin with WITH x AS (max(A))");
    }
    value = term.Number("a value", context_.matrices());
  }
  const auto* parameter = std::get_if<syntax::Parameter>(&expression.form);
  FormulaPtr constant = ConstantFormula(std::move(value), expression.begin, parameter != nullptr);
  const auto type =
      parameter != nullptr ? context_.matrices().ParameterType(parameter->name) : std::nullopt;
  if (!type) return constant;
  Formula typed = *ConvertedTo(constant, *type, /*may_round=*/false);
  std::get<Formula::Constant>(typed.form).is_parameter = true;
  return std::make_shared<const Formula>(std::move(typed));
}

FormulaPtr FormulaBinder::BindForm(const syntax::Name& name, size_t position) {
  const auto alias = aliases_.find(name.text);
  if (scope_.IsMatrixColumn(name.text)) return scope_.Find({name.text, position});
  // After `sum(x) AS x`, x is the sum in HAVING x > 1, and the column in HAVING sum(x) > 1.
  const bool may_be_alias = alias != aliases_.end() && clause_.prefers_aliases;
  if (may_be_alias && !in_aggregate_ && (alias->second->has_aggregate || alias->second->has_window))
    return alias->second;
  if (may_be_alias && scope_.IsAmbiguous(name.text)) return alias->second;
  FormulaPtr column = scope_.Find({name.text, position});
  if (may_be_alias && (!column || !scope_.FindOwn({name.text, position}))) return alias->second;
  if (column && binder_.KnowsValue(name.text)) {
    throw Error(ErrorCode::kName, name.text + " is both a variable and a column",
                Format("write the column after the name of its table, as in t.{}, and give the "
                       "variable another name to use it here",
                       name.text));
  }
  if (column) return column;
  if (NamedQuery* named = binder_.QueryNamed(name.text))
    return BindScalar(BindQuery(named->select, named->binder, context_), position);
  if (binder_.Knows(name.text)) return nullptr;
  if (alias != aliases_.end()) return alias->second;
  if (Lowercase(name.text) == "current_timestamp")
    return ConstantFormula(context_.Now(), Type::kTimestamp, position);
  if (Lowercase(name.text) == "current_date")
    return ConstantFormula(DateOf(context_.Now()), Type::kDate, position);
  if (context_.matrices().IsTable(name.text)) {
    throw Error(ErrorCode::kName, name.text + " is a table, and not a column",
                Format("SELECT * FROM {} reads it", name.text));
  }
  std::vector<std::string> names = scope_.Names();
  constexpr size_t kListedBytes = 200;
  const std::string columns = Abridged(Joined(names, " and "), kListedBytes);
  std::ranges::move(context_.matrices().Names(), std::back_inserter(names));
  const std::string suggestion = SuggestSpelling(name.text, names);
  throw Error(ErrorCode::kName, "there is no column or variable named " + name.text,
              suggestion.empty() && !columns.empty() ? "the columns are " + columns : suggestion);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Qualified& name, size_t /*position*/) {
  return scope_.Get(name);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Operator& form, size_t position) {
  std::vector<FormulaPtr> operands;
  operands.reserve(form.operands.size());
  for (const auto& operand : form.operands) operands.push_back(Bind(*operand));
  return Operate(form.op, std::move(operands), position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::In& in, size_t position) {
  const FormulaPtr operand = Bind(*in.operand);
  if (in.candidates.size() == 1 && !IsAboutRows(*in.candidates.front())) {
    if (const QueryPtr set = QueryIn(*in.candidates.front(), outer_binder_, context_, &scope_))
      return MembershipOfQuery(operand, *set, position);
  }
  std::vector<FormulaPtr> candidates;
  candidates.reserve(in.candidates.size());
  for (const auto& written : in.candidates) candidates.push_back(Bind(*written));
  return Membership(operand, candidates, position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::InSet& in, size_t position) {
  const FormulaPtr operand = Bind(*in.operand);
  if (const auto* list = std::get_if<syntax::Parameter>(&in.set)) {
    const std::vector<Datum> values = binder_.BindList(*list);
    const auto constant = [&](const Datum& value) {
      context_.matrices().CheckCancelled();
      return ConstantFormula(value, position, /*is_parameter=*/true);
    };
    return Membership(operand, std::views::transform(values, constant), position);
  }
  const syntax::Select& select = *std::get<syntax::SelectPtr>(in.set);
  return MembershipOfQuery(operand, BindQuery(select, outer_binder_, context_, &scope_), position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Subquery& subquery, size_t position) {
  using Use = syntax::Subquery::Use;
  if (subquery.use == Use::kMatrix) return nullptr;
  Query query = BindQuery(*subquery.query, outer_binder_, context_, &scope_);
  if (subquery.use == Use::kPlain) return BindScalar(std::move(query), position);
  return MakeFormula(Formula::Subquery{std::make_shared<const Query>(std::move(query)),
                                       Formula::Subquery::Test::kExists},
                     {}, Type::kBoolean, position);
}

FormulaPtr FormulaBinder::BindScalar(Query query, size_t position) {
  RequireOneColumn(query.Columns(), "a query that stands for a value");
  const Type type = query.outputs.front()->type;
  if (OuterFields(query).empty())
    return ConstantFormula(OnlyValueOf(*context_.Run(std::move(query))), type, position);
  return MakeFormula(Formula::Subquery{std::make_shared<const Query>(std::move(query))}, {}, type,
                     position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Between& between, size_t position) {
  const FormulaPtr operand = Bind(*between.operand);
  return Operate(CellOp::kAnd,
                 {Operate(CellOp::kGreaterEqual, {operand, Bind(*between.low)}, position),
                  Operate(CellOp::kLessEqual, {operand, Bind(*between.high)}, position)},
                 position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Like& like, size_t position) {
  std::vector<FormulaPtr> operands{Bind(*like.operand), Bind(*like.pattern)};
  const auto* pattern = operands[1]->As<Formula::Constant>();
  if (operands[0]->is_text() && pattern != nullptr && pattern->is_parameter)
    UnifyComparison(operands[0], operands[1], /*ids=*/false);
  for (FormulaPtr& operand : operands) {
    if ((operand->type == Type::kNumber || operand->type == Type::kInteger) &&
        !operand->is_null()) {
      throw Error(ErrorCode::kArgument, "LIKE matches text, and this is a number",
                  "CAST(... AS text) spells it")
          .At(operand->position);
    }
    operand = ConvertedTo(operand, Type::kText, /*may_round=*/false);
    if (like.ignores_case) operand = MakeCall("lower", {operand}, position);
  }
  return MakeFormula(Formula::Like{}, std::move(operands), Type::kBoolean, position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::IsNull& test, size_t position) {
  const FormulaPtr operand = Bind(*test.operand);
  if (operand->is_constant())
    return ConstantFormula(int64_t{operand->is_null()}, Type::kBoolean, position);
  for (size_t n = 0; n < query_.sources.size(); ++n) {
    const Source& source = query_.sources[n];
    if (source.As<Source::Cells>() == nullptr || query_.MayLack(n) ||
        !operand->IsField(source.Field(Source::Cells::kValue)))
      continue;
    throw Error(ErrorCode::kArgument, "a cell is never NULL", "a blank is NaN: write isnan(value)");
  }
  return MakeFormula(Formula::IsNull{}, {WithoutLabel(operand)}, Type::kBoolean, position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Case& form, size_t position) {
  if (form.branches.size() > kMostBranches) {
    throw Error(ErrorCode::kLimit,
                Format("a CASE in a query can have at most {} branches", kMostBranches),
                "put them in a table, and JOIN it");
  }
  const FormulaPtr subject = form.subject ? Bind(*form.subject) : nullptr;
  FormulaPtr rest = form.otherwise ? Bind(*form.otherwise) : ConstantFormula({}, position);
  for (const auto& [when, then] : std::views::reverse(form.branches)) {
    FormulaPtr condition = Bind(*when);
    if (subject) condition = Operate(CellOp::kEqual, {subject, condition}, when->begin);
    rest = Operate(CellOp::kSelect, {condition, Bind(*then), rest}, position);
  }
  return rest;
}

FormulaPtr FormulaBinder::BindForm(const syntax::Cast& cast, size_t position) {
  if (Lowercase(cast.type.text) == NameOf(ElementType::kFloat32) && !IsAboutRows(*cast.operand))
    return nullptr;
  const Type type = PointingAt(cast.type.position, [&] { return ColumnTypeNamed(cast.type.text); });
  const FormulaPtr operand = Bind(*cast.operand);
  if (type != Type::kBoolean || operand->type != type)
    return ConvertedTo(operand, type, /*may_round=*/true);
  // It marks a test that is to be shown as a boolean.
  return MakeFormula(Formula::Convert{.may_round = true}, {operand}, type, position);
}

}  // namespace cuboid
