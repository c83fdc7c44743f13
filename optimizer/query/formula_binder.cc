#include "optimizer/query/formula_binder.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/query/coercion.h"

namespace cuboid {
namespace {

using Type = Column::Type;

// A chain of WHENs is evaluated by recursion.
constexpr size_t kMostBranches = 1000;

constexpr auto kAggregates =
    std::to_array<std::pair<std::string_view, ReduceOp>>({{"count", ReduceOp::kCount},
                                                          {"sum", ReduceOp::kSum},
                                                          {"avg", ReduceOp::kMean},
                                                          {"min", ReduceOp::kMin},
                                                          {"max", ReduceOp::kMax}});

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

bool AreComparable(const Formula& a, const Formula& b) {
  return a.is_text() == b.is_text() || a.is_null() || b.is_null();
}

Error Incomparable() {
  return {ErrorCode::kArgument, "cannot compare text with a number",
          "these ids are strings, so put the other side in single quotes, with any leading zeros"};
}

}  // namespace

FormulaBinder::FormulaBinder(const Columns& columns, Binder& binder, BindContext& context)
    : columns_(columns), binder_(binder), context_(context) {
  for (const std::string& column : Columns::OfMatrix()) binder.Reserve(column);
}

FormulaPtr FormulaBinder::Bind(const syntax::Expression& expression, Clause clause) {
  clause_ = clause;
  FormulaPtr formula = Bind(expression);
  if (clause.has_aggregates || (formula->reads & kAggregateFields) == 0) return formula;
  throw Error(ErrorCode::kArgument, Format("{} cannot hold an aggregate", clause.name),
              clause.name == "WHERE" ? "HAVING filters groups" : "")
      .At(expression.begin);
}

FormulaPtr FormulaBinder::BindNumber(const syntax::Expression& expression, Clause clause) {
  return Numeric(Bind(expression, clause), Format("the expression in {}", clause.name));
}

FormulaPtr FormulaBinder::Bind(const syntax::Expression& expression) {
  context_.CheckCancelled();
  if (const std::optional<int64_t> integer = WrittenInteger(expression))
    return ConstantFormula(*integer, expression.begin);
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
    value = term.Number("a value", context_);
  }
  return ConstantFormula(std::move(value), expression.begin,
                         std::holds_alternative<syntax::Parameter>(expression.form));
}

FormulaPtr FormulaBinder::BindForm(const syntax::Name& name, size_t position) {
  FormulaPtr column = columns_.Find({name.text, position});
  if (column && std::ranges::count(Columns::OfMatrix(), name.text) > 0) return column;
  const auto alias = aliases_.find(name.text);
  const bool variable = binder_.Knows(name.text);
  if (alias != aliases_.end() && (clause_.prefers_aliases || (!variable && !column)))
    return alias->second;
  if (column && variable) {
    throw Error(ErrorCode::kName, name.text + " is both a variable and a joined column",
                "write the column after its file's name, as in m." + name.text);
  }
  if (column || variable) return column;
  std::vector<std::string> names = columns_.Names();
  std::ranges::move(context_.Names(), std::back_inserter(names));
  const std::string suggestion = SuggestSpelling(name.text, names);
  throw Error(ErrorCode::kName, "there is no column or variable named " + name.text,
              suggestion.empty()
                  ? "a matrix has the columns row, col, value, row_index and col_index"
                  : suggestion);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Qualified& name, size_t /*position*/) {
  return columns_.Get(name);
}

FormulaPtr FormulaBinder::Operate(CellOp op, std::vector<FormulaPtr> operands,
                                  size_t position) const {
  Type type = Type::kNumber;
  if (IsComparison(op)) {
    operands[1] = Adapted(operands[1], *operands[0]);
    operands[0] = Adapted(operands[0], *operands[1]);
    const bool joins = clause_.is_join && op == CellOp::kEqual && operands[0]->reads != 0 &&
                       operands[1]->reads != 0;
    if (!joins && !AreComparable(*operands[0], *operands[1])) throw Incomparable();
  } else if (op == CellOp::kSelect) {
    Numeric(operands[0], "a condition");
    type = UnifyChoices(std::span(operands).subspan(1));
  } else if (op == CellOp::kCoalesce) {
    type = UnifyChoices(operands);
  } else {
    type = UnifyArithmetic(op, operands);
  }
  return MakeFormula(Formula::Apply{op}, std::move(operands), type, position);
}

FormulaPtr FormulaBinder::Fold(CellOp op, std::span<const FormulaPtr> operands,
                               size_t position) const {
  if (operands.size() == 1) return operands.front();
  const size_t half = operands.size() / 2;
  return Operate(
      op, {Fold(op, operands.first(half), position), Fold(op, operands.subspan(half), position)},
      position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Operator& form, size_t position) {
  std::vector<FormulaPtr> operands;
  operands.reserve(form.operands.size());
  for (const auto& operand : form.operands) operands.push_back(Bind(*operand));
  return Operate(form.op, std::move(operands), position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::In& in, size_t position) {
  const FormulaPtr operand = Bind(*in.operand);
  std::vector<FormulaPtr> tests;
  Formula::Among among;
  for (const auto& written : in.candidates) {
    const FormulaPtr candidate = Adapted(Bind(*written), *operand);
    if (!AreComparable(*operand, *candidate)) throw Incomparable().At(written->begin);
    const auto* constant = candidate->As<Formula::Constant>();
    // A test of the value alone is left as operators, which workers can apply.
    if (constant != nullptr && !IsNullOrNan(ScalarOf(constant->value)) &&
        operand->reads != FieldSet(kValueField) && operand->element == ElementType::kFloat64) {
      among.values.push_back(constant->value);
    } else {
      tests.push_back(Operate(CellOp::kEqual, {operand, candidate}, position));
    }
  }
  std::ranges::sort(
      among.values, [](const Scalar& a, const Scalar& b) { return std::is_lt(Order(a, b)); },
      ScalarOf);
  if (!among.values.empty())
    tests.push_back(MakeFormula(std::move(among), {operand}, Type::kNumber, position));
  return Fold(CellOp::kOr, tests, position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Between& between, size_t position) {
  const FormulaPtr operand = Bind(*between.operand);
  return Operate(CellOp::kAnd,
                 {Operate(CellOp::kGreaterEqual, {operand, Bind(*between.low)}, position),
                  Operate(CellOp::kLessEqual, {operand, Bind(*between.high)}, position)},
                 position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Like& like, size_t position) {
  const FormulaPtr text = Bind(*like.operand);
  std::vector<FormulaPtr> operands{text, Adapted(Bind(*like.pattern), *text)};
  for (const FormulaPtr& operand : operands) {
    if (operand->is_text() || operand->is_null()) continue;
    throw Error(ErrorCode::kArgument, "LIKE matches text, and this is a number")
        .At(operand->position);
  }
  return MakeFormula(Formula::Like{}, std::move(operands), Type::kNumber, position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::IsNull& test, size_t position) {
  const FormulaPtr operand = Bind(*test.operand);
  if (operand->IsField(kValueField))
    throw Error(ErrorCode::kArgument, "a cell is never NULL", "a blank is NaN: write isnan(value)");
  return MakeFormula(Formula::IsNull{}, {operand}, Type::kNumber, position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Case& form, size_t position) {
  if (form.branches.size() > kMostBranches) {
    throw Error(ErrorCode::kLimit,
                Format("a CASE in a query can have at most {} branches", kMostBranches),
                "put them in a file, and JOIN it");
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
  if (Lowercase(cast.type.text) != NameOf(ElementType::kFloat64)) return nullptr;
  return MakeFormula(Formula::Convert{.may_round = true},
                     {Numeric(Bind(*cast.operand), "the operand of CAST")}, Type::kNumber,
                     position);
}

FormulaPtr FormulaBinder::BindForm(const syntax::Call& call, size_t position) {
  const std::string name = Lowercase(call.function);
  for (const auto& [spelling, op] : kAggregates) {
    if (name == spelling) return BindAggregate(op, call, position);
  }
  const std::optional<CellOp> op = CellFunctionNamed(name);
  if (!op || call.arguments.empty()) return nullptr;
  const bool has_digits = op == CellOp::kRound && call.arguments.size() == 2;
  if (ArityOf(*op) == 1 && call.arguments.size() > 1 && !has_digits) {
    throw Error(ErrorCode::kArgument, "too many arguments for " + name);
  }
  if (op == CellOp::kPower && call.arguments.size() != 2)
    throw Error(ErrorCode::kArgument, name + " takes two arguments");
  std::vector<FormulaPtr> operands;
  for (const auto& [keyword, value] : call.arguments) {
    if (keyword && (!has_digits || operands.empty() || Lowercase(keyword->text) != "digits")) {
      throw Error(ErrorCode::kArgument,
                  Format("in a query, {} has no argument named {}", name, keyword->text))
          .At(keyword->position);
    }
    operands.push_back(Bind(*value));
  }
  if (ArityOf(*op) == 2) return Fold(*op, operands, position);
  if (!has_digits) return Operate(*op, operands, position);

  const int64_t digits =
      binder_.Bind(*call.arguments[1].value).Integer("the digits of round", context_);
  const Rounding rounding = RoundingTo(digits, operands[0]->element);
  if (digits >= 0 && operands[0]->type == Type::kInteger) return operands[0];
  const FormulaPtr scale = ConstantFormula(rounding.scale, position);
  const FormulaPtr scaled = Operate(rounding.there, {operands[0], scale}, position);
  return Operate(rounding.back, {Operate(CellOp::kRound, {scaled}, position), scale}, position);
}

FormulaPtr FormulaBinder::BindAggregate(ReduceOp op, const syntax::Call& call, size_t position) {
  const bool counts_rows = call.star && op == ReduceOp::kCount;
  if (!counts_rows && (call.arguments.size() != 1 || call.arguments[0].name)) {
    throw Error(ErrorCode::kArgument,
                Format("in a query, {} is an aggregate of one column", call.function),
                Format("to reduce a matrix, begin with WITH x AS ({}(...))",
                       op == ReduceOp::kMean ? "mean" : call.function));
  }
  Type type = op == ReduceOp::kCount ? Type::kInteger : Type::kNumber;
  std::vector<FormulaPtr> operands;
  if (!counts_rows) {
    FormulaPtr& operand = operands.emplace_back(Bind(*call.arguments[0].value));
    if ((operand->reads & kAggregateFields) != 0)
      throw Error(ErrorCode::kArgument, "an aggregate cannot hold another");
    if (op == ReduceOp::kSum || op == ReduceOp::kMean)
      Numeric(operand, "the argument of " + call.function);
    if (op == ReduceOp::kMean) operand = AsNumber(operand);
    if (op != ReduceOp::kCount) type = operand->type;
  }
  const auto in_field = [&](size_t n) {
    return MakeFormula(Formula::Aggregate{op, columns_.width() + n}, operands, type, position);
  };
  for (size_t n = 0; n < aggregates_.size(); ++n) {
    if (AreSame(*in_field(n), *aggregates_[n])) return aggregates_[n];
  }
  return aggregates_.emplace_back(in_field(aggregates_.size()));
}

}  // namespace cuboid
