#include "optimizer/bind/binder.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <utility>

#include "core/base/error.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "core/data/narrowing.h"
#include "optimizer/bind/functions.h"
#include "optimizer/bind/membership.h"
#include "optimizer/bind/subquery.h"
#include "optimizer/bind/subscript.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/expr/text_limit.h"
#include "optimizer/expr/traversal.h"
#include "parser/parser.h"

namespace cuboid {
namespace {

using Bound = BoundValue::Value;

Bound FromValue(const Value& value, const std::string& name) {
  return std::visit(Overloaded{
                        [](std::monostate) -> Bound { return {}; },
                        [&](double number) -> Bound { return MakeConstant(number, name); },
                        [](const std::string& text) -> Bound { return text; },
                        [&](const MatrixPtr& matrix) -> Bound { return MakeSource(matrix, name); },
                    },
                    value);
}

bool TestsForNull(const syntax::Expression& condition) {
  const auto* form = std::get_if<syntax::Operator>(&condition.form);
  if (form != nullptr && form->op == CellOp::kNot) return TestsForNull(*form->operands[0]);
  return std::holds_alternative<syntax::IsNull>(condition.form);
}

// `sum(A, axis = 0)` is how NumPy names an argument. Here it would be a comparison, and a silent
// wrong answer if there is a variable of that name.
void RefuseKeywordByEquals(const syntax::Expression& argument, const Signature& function) {
  const auto* form = std::get_if<syntax::Operator>(&argument.form);
  if (form == nullptr || form->op != CellOp::kEqual) return;
  const auto* name = std::get_if<syntax::Name>(&form->operands[0]->form);
  const bool parenthesized = argument.begin != form->operands[0]->begin;
  if (name == nullptr || parenthesized ||
      (name->text.size() == 1 && std::isupper(name->text[0]) != 0) ||
      std::ranges::find(function.parameters, name->text) == function.parameters.end()) {
    return;
  }
  throw Error(ErrorCode::kSyntax, "an argument is named with =>, not with =",
              Format("write {} => ..., or put a comparison in parentheses", name->text))
      .At(argument.position);
}

Error MisplacedColumn(const std::string& name) {
  return {ErrorCode::kArgument,
          Format("the column {} is one cell's, and a matrix is needed here", name),
          "count, sum, avg, min and max take cells together"};
}

// A number is spelled as CAST spells it.
Bound Concatenation(const BoundValue& a, const BoundValue& b, BindContext& context) {
  if (a.is_null() || b.is_null()) return {};
  const auto spelled = [&](const BoundValue& term) {
    constexpr std::string_view kRole = "an operand of || that is no string";
    return term.is_string() ? term.String(kRole) : FormatNumber(term.Number(kRole, context));
  };
  const std::string first = spelled(a);
  const std::string second = spelled(b);
  RequireTextFits(first.size() + second.size(), std::max(first.size(), second.size()));
  return first + second;
}

NodePtr Truth(bool holds) { return MakeConstant(holds ? 1 : 0); }

// Null unless the expression is a query in parentheses.
const syntax::Select* SelectIn(const syntax::Expression& expression) {
  const auto* subquery = std::get_if<syntax::Subquery>(&expression.form);
  const bool plain = subquery != nullptr && subquery->use == syntax::Subquery::Use::kPlain;
  return plain ? subquery->query.get() : nullptr;
}

// Null unless the query is one expression without FROM.
const syntax::Expression* SoleItemOf(const syntax::Select& select) {
  return select.is_plain() && select.items.size() == 1 ? select.items.front().value.get() : nullptr;
}

}  // namespace

std::optional<int64_t> WrittenInteger(const syntax::Expression& expression) {
  if (const auto* number = std::get_if<syntax::Number>(&expression.form)) return number->integer;
  const auto* form = std::get_if<syntax::Operator>(&expression.form);
  if (form == nullptr || form->op != CellOp::kNegate) return std::nullopt;
  constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();  // whose magnitude is no integer
  const auto* number = std::get_if<syntax::Number>(&form->operands[0]->form);
  if (number != nullptr && !number->integer && !number->rounded && number->value == 0x1p63)
    return kLeast;
  const std::optional<int64_t> magnitude = WrittenInteger(*form->operands[0]);
  return magnitude && *magnitude != kLeast ? std::optional(-*magnitude) : std::nullopt;
}

Error UnknownName(const std::string& name, BindContext& context) {
  if (context.IsTable(name)) {
    return {ErrorCode::kArgument, name + " is a table, and not a matrix",
            Format("matrix(SELECT r, c, v FROM {}) makes one of three of its columns", name)};
  }
  return {ErrorCode::kName, "there is no matrix or variable named " + name,
          SuggestSpelling(name, context.Names())};
}

Error UnknownCallee(const std::string& name, std::string_view noun, BindContext& context) {
  std::vector<std::string> names = context.ProcedureNames();
  for (const Function& function : AllFunctions()) names.push_back(function.name);
  std::string hint = SuggestSpelling(name, names);
  if (hint.empty()) hint = "SHOW FUNCTIONS and SHOW PROCEDURES list them";
  if (FindFunction(name) != nullptr) hint = Format("it is a function: LET x = {}(...)", name);
  return {ErrorCode::kName, Format("there is no {} named {}", noun, name), hint};
}

BoundValue Binder::Bind(const syntax::Expression& expression) {
  context_.CheckCancelled();
  if (StackIsLow()) return OnFreshStack([&] { return Bind(expression); });
  BoundValue term = PointingAt(expression.position, [&] {
    return std::visit([this](const auto& form) { return BoundValue{BindForm(form)}; },
                      expression.form);
  });
  term.position = expression.begin;
  return term;
}

Label Binder::BindId(const syntax::Expression& expression, std::string_view role,
                     bool among_strings) {
  if (const std::optional<int64_t> integer = WrittenInteger(expression)) return *integer;
  if (const syntax::Select* select = SelectIn(expression);
      select != nullptr && select->with.empty()) {
    if (const syntax::Expression* item = SoleItemOf(*select))
      return BindId(*item, role, among_strings);
  }
  const BoundValue term = Bind(expression);
  if (term.long_integer && !among_strings) return *term.long_integer;
  if (term.is_string()) return term.String(role);
  const int64_t id = term.Integer(role, context_);
  if (!std::holds_alternative<syntax::Parameter>(expression.form))
    RequireExactId(static_cast<double>(id), term.position);
  return id;
}

NodePtr Binder::BindMatrix(const syntax::Expression& expression, std::string_view role) {
  const syntax::Select* select = SelectIn(expression);
  if (select == nullptr || (select->items.size() == 1 && select->items.front().value))
    return Bind(expression).Numeric(role);
  return PointingAt(expression.position, [&] { return MatrixOfRows(RowsOf(*select), context_); });
}

RowSet Binder::BindRows(const syntax::Expression& expression) const {
  if (const syntax::Select* select = SelectIn(expression)) return RowsOf(*select);
  const auto* name = std::get_if<syntax::Name>(&expression.form);
  const NamedQuery* named = name != nullptr ? QueryNamed(name->text) : nullptr;
  return named != nullptr ? named->binder.RowsOf(named->select) : nullptr;
}

RowSet Binder::RowsOf(const syntax::Select& select) const {
  return [this, &select](RowsNeeded needed) { return context_.RunQuery(select, *this, needed); };
}

RowSet Binder::RowsOf(const syntax::Parameter& list) {
  return [this, &list](RowsNeeded) { return RowsOfList(BindList(list), "$" + list.name); };
}

BoundValue Binder::BindScalar(const syntax::Select& select) const {
  const syntax::Expression* item = SoleItemOf(select);
  if (item == nullptr) return BoundScalar(RowsOf(select));
  Binder inner = *this;
  inner.Define(select.with);
  return inner.Bind(*item);
}

BoundValue Binder::BindRowsOrValue(const syntax::Expression& expression) {
  if (RowSet rows = BindRows(expression))
    return {.position = expression.begin, .rows = std::move(rows)};
  const auto* parameter = std::get_if<syntax::Parameter>(&expression.form);
  const ListForm form =
      parameter != nullptr ? context_.ListFormOf(parameter->name) : ListForm::kNone;
  BoundValue term =
      form == ListForm::kList ? BoundValue{.position = expression.begin} : Bind(expression);
  if (form != ListForm::kNone) term.rows = RowsOf(*parameter);
  return term;
}

void Binder::Define(std::span<const syntax::Binding> bindings) {
  for (const auto& [name, value] : bindings) {
    if (const syntax::Select* select = SelectIn(*value)) {
      if (std::ssize(queries_) == kMaxNesting) {
        throw Error(ErrorCode::kLimit, Format("WITH can name at most {} queries", kMaxNesting))
            .At(name.position);
      }
      queries_[name.text] = std::make_shared<NamedQuery>(*select, *this);
      continue;
    }
    names_[name.text] = Bind(*value).value;
    queries_.erase(name.text);
    defined_.insert(name.text);
  }
}

NamedQuery* Binder::QueryNamed(const std::string& name) const {
  return queries_.contains(name) ? queries_.at(name).get() : nullptr;
}

bool Binder::KnowsValue(const std::string& name) const {
  if (const auto known = names_.find(name); known != names_.end()) {
    const auto* node = std::get_if<NodePtr>(&known->second);
    return node == nullptr || (*node)->shape() == Shape{1, 1};
  }
  const std::optional<Value> value = context_.Lookup(name);
  const auto* matrix = value ? std::get_if<MatrixPtr>(&*value) : nullptr;
  return value && (matrix == nullptr || (*matrix)->type.shape == Shape{1, 1});
}

Moment Binder::BindMoment(const syntax::AsOf& as_of) {
  const BoundValue moment = Bind(*as_of.moment);
  if (as_of.by_time) return moment.String("a timestamp");
  return moment.Integer("the number of a version", context_);
}

std::vector<Datum> Binder::BindList(const syntax::Parameter& parameter) {
  if (auto list = context_.ListParameter(parameter.name)) return std::move(*list);
  if (const auto integer = context_.LongInteger(parameter.name)) return {*integer};
  const BoundValue only{BindForm(parameter)};
  const std::string role = "$" + parameter.name;
  if (only.is_null()) return {Datum()};
  if (only.is_string()) return {only.String(role)};
  if (only.Numeric(role)->shape() == Shape{1, 1}) return {only.Number(role, context_)};
  throw Error(ErrorCode::kArgument,
              Format("the parameter ${} is a matrix, and no list", parameter.name),
              Format("its values are (SELECT value FROM ${})", parameter.name));
}

BoundValue Binder::BindForm(const syntax::With& with) {
  Binder inner = *this;
  inner.Define(with.bindings);
  return inner.Bind(*with.value);
}

BoundValue Binder::BindForm(const syntax::Subquery& subquery) {
  using enum syntax::Subquery::Use;
  if (subquery.use == kPlain) return BindScalar(*subquery.query);
  const RowSet rows = RowsOf(*subquery.query);
  return {subquery.use == kExists ? HasRows(rows) : MatrixOfRows(rows, context_)};
}

NodePtr Binder::BindMembership(const syntax::Expression& operand, const RowSet& set) {
  const std::optional<int64_t> written = WrittenInteger(operand);
  const bool is_long = written && std::abs(Real(*written)) >= kExactIntegers;
  return IsAmong(is_long ? BoundValue{std::to_string(*written), operand.begin} : Bind(operand), set,
                 context_);
}

Bound Binder::BindForm(const syntax::InSet& in) {
  const auto* list = std::get_if<syntax::Parameter>(&in.set);
  return BindMembership(
      *in.operand, list != nullptr ? RowsOf(*list) : RowsOf(*std::get<syntax::SelectPtr>(in.set)));
}

Bound Binder::BindForm(const syntax::Number& number) {
  if (number.rounded) {
    throw Error(
        ErrorCode::kArgument,
        "a float64 cannot hold this integer, and would round it to " + SpellAsId(number.value),
        "keep a long id as a string, or end the number in .0 to have it rounded");
  }
  return MakeConstant(number.value);
}

Bound Binder::BindForm(const syntax::String& string) { return string.value; }
Bound Binder::BindForm(const syntax::Null& /*null*/) { return {}; }

BoundValue Binder::BindForm(const syntax::Name& name) {
  const auto column = columns_.find(name.text);
  if (column != columns_.end() && (column->second || !Knows(name.text)))
    throw MisplacedColumn(name.text);
  if (NamedQuery* named = QueryNamed(name.text)) {
    if (!named->value) named->value = named->binder.BindScalar(named->select);
    return *named->value;
  }
  if (const auto known = names_.find(name.text); known != names_.end()) return {known->second};
  const std::optional<Value> value = context_.Lookup(name.text);
  if (!value) throw UnknownName(name.text, context_);
  return {names_[name.text] = FromValue(*value, name.text)};
}

Bound Binder::BindForm(const syntax::Qualified& name) {
  const std::string written = name.table.text + "." + name.column.text;
  if (!columns_.empty()) throw MisplacedColumn(written);
  throw Error(ErrorCode::kName, written + " would be a column, and there is no FROM for it",
              "a transpose is written A.T, and a function f(A)");
}

Bound Binder::BindForm(const syntax::AsOf& as_of) {
  const std::string& name = as_of.name.text;
  if (Defines(name)) {
    throw Error(ErrorCode::kName,
                name + " is a name of this WITH, and only a stored matrix has versions");
  }
  const auto [number, matrix] = context_.LookupVersion(name, BindMoment(as_of));
  const std::string written = Format("{} AT (VERSION => {})", name, number);
  return versions_.try_emplace(written, MakeSource(matrix, written)).first->second;
}

BoundValue Binder::BindForm(const syntax::Parameter& parameter) {
  const std::optional<int64_t> long_integer = context_.LongInteger(parameter.name);
  if (const auto known = parameters_.find(parameter.name); known != parameters_.end())
    return {.value = known->second, .long_integer = long_integer};
  const std::optional<Value> value = context_.Parameter(parameter.name);
  if (!value) {
    throw Error(ErrorCode::kName, Format("the parameter ${} has no value", parameter.name),
                Format("pass it with --param {0}=VALUE, or from an SDK under the name {0}",
                       parameter.name));
  }
  return {.value = parameters_[parameter.name] = FromValue(*value, "$" + parameter.name),
          .long_integer = long_integer};
}

Bound Binder::BindForm(const syntax::MatrixLiteral& literal) {
  const int64_t cols = literal.rows.empty() ? 0 : std::ssize(literal.rows.front());
  Generator generator{.formula = Generator::Formula::kLiteral,
                      .shape = {std::ssize(literal.rows), cols}};
  for (const auto& row : literal.rows) {
    if (std::ssize(row) != cols) {
      const Error error(ErrorCode::kShape,
                        Format("this row of the matrix has {}, and the first has {}",
                               Counted(std::ssize(row), "cell"), cols));
      throw row.empty() ? error : error.At(row.front()->begin);
    }
    for (const auto& cell : row) {
      generator.values.push_back(Bind(*cell).Number("a cell of a matrix", context_));
    }
  }
  return MakeGenerated(std::move(generator));
}

NodePtr Binder::Operate(CellOp op, const std::vector<BoundValue>& operands) {
  const std::string role = Format("an operand of {}", NameOf(op));
  if (IsComparison(op) && operands[0].long_integer && operands[1].long_integer) {
    const std::strong_ordering order = operands[0].long_integer <=> operands[1].long_integer;
    return MakeConstant(ApplyCellOp<double>(op, order > 0 ? 1 : 0, order < 0 ? 1 : 0));
  }
  if (IsComparison(op) && operands[0].is_string()) {
    const int order = operands[0].String(role).compare(operands[1].String(role));
    return MakeConstant(ApplyCellOp<double>(op, order, 0));
  }
  std::vector<NodePtr> nodes;
  nodes.reserve(operands.size());
  for (const BoundValue& operand : operands) nodes.push_back(operand.Numeric(role));
  return MakeCell(op, std::move(nodes), context_);
}

Bound Binder::BindForm(const syntax::Operator& form) {
  std::vector<BoundValue> operands;
  operands.reserve(form.operands.size());
  for (const auto& operand : form.operands) operands.push_back(Bind(*operand));
  return Operate(form.op, operands);
}

Bound Binder::BindForm(const syntax::Product& product) {
  const NodePtr left = Bind(*product.left).Numeric("an operand of @");
  return MakeProduct(left, Bind(*product.right).Numeric("an operand of @"), context_);
}

Bound Binder::BindForm(const syntax::Transpose& transpose) {
  return MakeTranspose(Bind(*transpose.operand).Numeric("the operand of .T"));
}

Bound Binder::BindForm(const syntax::In& in) {
  if (const RowSet set = in.candidates.size() == 1 ? BindRows(*in.candidates.front()) : nullptr)
    return BindMembership(*in.operand, set);
  const BoundValue operand = Bind(*in.operand);
  std::vector<NodePtr> tests;
  tests.reserve(in.candidates.size());
  for (const auto& candidate : in.candidates) {
    tests.push_back(Operate(CellOp::kEqual, {operand, Bind(*candidate)}));
  }
  return FoldCells(CellOp::kOr, tests, context_);
}

Bound Binder::BindForm(const syntax::Between& between) {
  const BoundValue operand = Bind(*between.operand);
  return MakeCell(CellOp::kAnd,
                  {Operate(CellOp::kGreaterEqual, {operand, Bind(*between.low)}),
                   Operate(CellOp::kLessEqual, {operand, Bind(*between.high)})},
                  context_);
}

Bound Binder::BindForm(const syntax::Like& like) {
  const std::string text = Bind(*like.operand).String("the left side of LIKE");
  const std::string pattern = Bind(*like.pattern).String("the pattern of LIKE");
  return Truth(like.ignores_case ? IsLike(Lowercase(text), Lowercase(pattern))
                                 : IsLike(text, pattern));
}

Bound Binder::BindForm(const syntax::IsNull& test) { return Truth(Bind(*test.operand).is_null()); }

Bound Binder::BindForm(const syntax::Case& form) {
  const BoundValue subject = form.subject ? Bind(*form.subject) : BoundValue();
  std::vector<BoundValue> conditions;
  std::vector<BoundValue> results;
  const syntax::Expression* last_resort = form.otherwise.get();
  for (const auto& [when, then] : form.branches) {
    // A test for NULL guards its branch, which may make no sense for a NULL.
    if (!form.subject && TestsForNull(*when)) {
      if (!Bind(*when).Condition(context_)) continue;
      last_resort = then.get();
      break;
    }
    BoundValue& condition = conditions.emplace_back(Bind(*when));
    if (form.subject) condition.value = Operate(CellOp::kEqual, {subject, condition});
    results.push_back(Bind(*then));
  }
  const bool numeric_branches = std::ranges::all_of(results, &BoundValue::is_numeric);
  const BoundValue otherwise = last_resort != nullptr ? Bind(*last_resort) : BoundValue();

  // Only numbers can be chosen cell by cell.
  if (conditions.empty() || !numeric_branches || otherwise.is_string()) {
    for (size_t n = 0; n < conditions.size(); ++n) {
      if (conditions[n].Condition(context_)) return results[n].value;
    }
    return otherwise.value;
  }
  BoundValue rest = otherwise;
  if (rest.is_null()) rest.value = MakeConstant(std::numeric_limits<double>::quiet_NaN());
  for (size_t n = conditions.size(); n-- > 0;) {
    rest.value = Operate(CellOp::kSelect, {conditions[n], results[n], rest});
  }
  return rest.value;
}

Bound Binder::BindForm(const syntax::Cast& cast) {
  const BoundValue operand = Bind(*cast.operand);
  const std::string type = Lowercase(cast.type.text);
  const bool is_value =
      operand.is_string() ||
      (operand.is_numeric() && operand.Numeric("")->is_number && !type.starts_with("float"));
  if (is_value) {
    const Column::Type to = PointingAt(cast.type.position, [&] { return ColumnTypeNamed(type); });
    const Column::Type from = operand.is_string() ? Column::Type::kText : Column::Type::kNumber;
    if (!IsConvertible(from, to))
      throw Error(ErrorCode::kArgument, Format("cannot convert a number to {}", NameOf(to)));
    const Datum value =
        operand.is_string() ? Datum(operand.String("")) : Datum(operand.Number("", context_));
    return BoundDatum(Converted(value, from, to, /*may_round=*/true), to).value;
  }
  const NodePtr& node = operand.Numeric("the operand of CAST");
  for (const ElementType element : {ElementType::kFloat64, ElementType::kFloat32}) {
    if (type != NameOf(element)) continue;
    if (!node->is_number || element == ElementType::kFloat64) {
      return MakeConvert(node, node->type.kind, element);
    }
    const double number = operand.Number("the operand of CAST", context_);
    RequireFloat32Range(number);
    return MakeConstant(static_cast<float>(number));
  }
  throw Error(ErrorCode::kName, "there is no element type named " + cast.type.text,
              "the types are float64 and float32")
      .At(cast.type.position);
}

Arguments Binder::BindArguments(const syntax::Call& call, const Signature& signature) {
  if (call.star) throw Error(ErrorCode::kSyntax, "only count takes a *, in a SELECT with FROM");
  if (call.has_clauses()) {
    throw Error(ErrorCode::kSyntax,
                "DISTINCT, ORDER BY, FILTER and OVER go with an aggregate, in a SELECT with FROM");
  }
  Arguments arguments(signature, context_);
  for (const auto& [name, value] : call.arguments) {
    if (!name) RefuseKeywordByEquals(*value, signature);
    arguments.Add(name, arguments.TakesRows(name) ? BindRowsOrValue(*value) : Bind(*value));
  }
  return arguments;
}

// Procedures come first, so that a function of a later release cannot take the place of a user's.
Bound Binder::BindForm(const syntax::Call& call) {
  if (call.function == "||" && call.arguments.size() == 2) {
    const BoundValue first = Bind(*call.arguments[0].value);
    return Concatenation(first, Bind(*call.arguments[1].value), context_);
  }
  if (const std::optional<Value> result = context_.CallProcedure(call, *this))
    return FromValue(*result, call.function + "(…)");
  const Function* function = FindFunction(call.function);
  if (function == nullptr) throw UnknownCallee(call.function, "function", context_);
  return function->bind(BindArguments(call, *function));
}

Bound Binder::BindForm(const syntax::Subscript& subscript) {
  return Subscripted(Bind(*subscript.operand).Numeric("what is subscripted"), subscript, *this,
                     context_);
}

}  // namespace cuboid
