#include "optimizer/sql/formula_writer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/error.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/subquery.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/query/integer_arithmetic.h"
#include "optimizer/query/kernels.h"
#include "optimizer/query/sql_functions.h"

namespace cuboid {
namespace {

using Type = Column::Type;

std::string Cast(std::string_view sql, Type type) {
  return Format("CAST({} AS {})", sql, SqlTypeOf(type));
}

bool IsOrdinaryNumber(const Formula& formula) {
  const auto* constant = formula.As<Formula::Constant>();
  const auto* number = constant != nullptr ? std::get_if<double>(&constant->value) : nullptr;
  return number != nullptr && !std::isnan(*number);
}

// Of the n-th input or function.
int64_t HandleOf(const SqlProgram& program, size_t n) {
  if (n < SqlProgram::kHandles) return program.id * SqlProgram::kHandles + static_cast<int64_t>(n);
  throw Error(ErrorCode::kLimit, "the query has too many parts");
}

std::string WriteBound(const Formula::Call::Bound& bound, Type measured) {
  using enum syntax::Window::Bound::Side;
  if (bound.side == kCurrent) return "CURRENT ROW";
  std::string distance = "UNBOUNDED";
  if (bound.distance) {
    distance = SpellAsId(*bound.distance);
    if (measured == Type::kTimestamp) distance = Format("to_seconds({})", distance);
    if (measured == Type::kDate) distance = Format("to_days({})", distance);
  }
  return distance + (bound.side == kPreceding ? " PRECEDING" : " FOLLOWING");
}

}  // namespace

void RequireSqlFits(std::string_view sql) {
  // DuckDB cannot be stopped while it parses and binds, which takes about a second for so much.
  constexpr size_t kLongestBytes = 4 << 20;
  if (sql.size() > kLongestBytes)
    throw Error(ErrorCode::kLimit, "the query unfolds to more than 4 MiB of SQL");
}

bool ParsesText(const FormulaPtr& formula) {
  return AnyPart(*formula, [](const Formula& part) {
    const auto* call = part.As<Formula::Call>();
    return call != nullptr ? call->function->name == "strptime"
                           : part.As<Formula::Convert>() != nullptr && part.operands[0]->is_text();
  });
}

std::string SqlName(Formula::Field field) { return Format("f{}_{}", field.source, field.column); }

std::string FormulaWriter::Write(const FormulaPtr& formula) {
  const Overloaded write{
      [&](const Formula::Constant& constant) {
        return WriteConstant(constant.value, formula->type);
      },
      [](const Formula::Field& field) { return SqlName(field); },
      [&](const Formula::Apply& apply) {
        const std::string sql = WriteOperator(apply.op, *formula);
        return sql.empty() ? WriteKernel(formula) : sql;
      },
      [&](const Formula::Among& among) { return WriteAmong(among, *formula); },
      [&](const Formula::IsNull&) { return "(" + Write(formula->operands[0]) + " IS NULL)"; },
      [&](const Formula::Call& call) {
        const bool is_kernel = call.function->kernel && call.function->terms.empty();
        return is_kernel ? WriteKernel(formula) : WriteCall(call, *formula);
      },
      [&](const Formula::Subquery& subquery) { return WriteSubquery(subquery, *formula); },
      [&](const Formula::Convert& convert) {
        const FormulaPtr& operand = formula->operands[0];
        const bool cannot_fail =
            formula->type == Type::kNumber && !operand->is_text() &&
            (convert.may_round || operand->type == Type::kBoolean || bounds_.Of(*operand));
        return cannot_fail ? Cast(Write(operand), Type::kNumber) : WriteKernel(formula);
      },
      [&](const auto&) { return WriteKernel(formula); },
  };
  std::string sql = std::visit(write, formula->form);
  RequireSqlFits(sql);
  return sql;
}

std::string FormulaWriter::WriteConstant(const Datum& value, Type type) {
  const Overloaded write{
      [](std::monostate) -> std::string { return "NULL"; },
      [](double number) { return "'" + FormatNumber(number) + "'"; },
      [&](const std::string& text) {
        const auto [known, is_new] = text_numbers_.try_emplace(text, program_.texts.size() + 1);
        if (is_new) program_.texts.push_back(text);
        return Format("${}", known->second);
      },
      [&](int64_t integer) {
        if (type == Type::kDate) return Format("DATE '1970-01-01' + {}", integer);
        if (type == Type::kTimestamp) return Format("make_timestamp(CAST({} AS BIGINT))", integer);
        return std::to_string(integer);
      },
  };
  return Cast(std::visit(write, value), type);
}

std::string FormulaWriter::WriteOperand(const Formula& formula, size_t n) {
  const FormulaPtr& operand = formula.operands[n];
  if (formula.element == ElementType::kFloat64 || !IsOrdinaryNumber(*operand))
    return Write(operand);
  const auto number = static_cast<float>(std::get<double>(operand->As<Formula::Constant>()->value));
  return WriteConstant(double{number}, Type::kNumber);
}

std::string FormulaWriter::WriteKernel(SqlProgram::Function function,
                                       std::span<const std::string> arguments) {
  std::string sql = Format("kernel_{}({}", SqlTypeOf(function.result),
                           HandleOf(program_, program_.functions.size()));
  program_.functions.push_back(std::move(function));
  for (const std::string& argument : arguments) sql += ", " + argument;
  return sql + ")";
}

std::string FormulaWriter::WriteKernel(const FormulaPtr& formula) {
  if (const auto known = kernel_calls_.find(formula); known != kernel_calls_.end())
    return known->second;
  SqlProgram::Function function{.result = formula->type, .kernel = KernelFor(*formula)};
  std::vector<std::string> arguments;
  for (const FormulaPtr& operand : formula->operands) {
    function.parameters.push_back(operand->type);
    arguments.push_back(Write(operand));
  }
  std::string sql = WriteKernel(std::move(function), arguments);
  if (formula.use_count() > 1) kernel_calls_[formula] = sql;
  return sql;
}

std::string FormulaWriter::WriteOperator(CellOp op, const Formula& formula) {
  using enum CellOp;
  const auto operand = [&](size_t n) { return WriteOperand(formula, n); };
  const auto infix = [&] { return Format("({} {} {})", operand(0), NameOf(op), operand(1)); };
  if (op == kNot) return "(NOT " + operand(0) + ")";
  if (op == kAnd || op == kOr) return infix();
  if (op == kSelect) return WriteChoice(formula);
  if (op == kCoalesce) {
    std::string first = operand(0);
    if (formula.type == Type::kNumber) {
      first = WriteKernel({{Type::kNumber}, Type::kNumber, NanAsNullKernel()}, {&first, 1});
    }
    return Format("coalesce({}, {})", first, operand(1));
  }
  if (IsComparison(op)) return WriteComparison(op, formula);
  if (bounds_.Of(formula)) return infix();
  const bool is_plain = formula.type == Type::kNumber && formula.element == ElementType::kFloat64 &&
                        !formula.As<Formula::Apply>()->traps_overflow;
  return is_plain && (op == kAdd || op == kSubtract || op == kMultiply) ? infix() : "";
}

std::string FormulaWriter::WriteComparison(CellOp op, const Formula& formula) {
  using enum CellOp;
  const Formula& a = *formula.operands[0];
  const Formula& b = *formula.operands[1];
  if (a.type != Type::kNumber && b.type != Type::kNumber)
    return Format("({} {} {})", WriteOperand(formula, 0), NameOf(op), WriteOperand(formula, 1));
  const auto is_ordinary = [&](const Formula& side) {
    return IsOrdinaryNumber(side) || bounds_.Of(side).has_value();
  };
  const auto is_exact = [&](const Formula& side) {
    return side.type == Type::kNumber || is_ordinary(side);
  };
  if (!is_exact(a) || !is_exact(b) || (!is_ordinary(a) && !is_ordinary(b))) return {};
  const std::string left = Cast(WriteOperand(formula, 0), Type::kNumber);
  const std::string right = Cast(WriteOperand(formula, 1), Type::kNumber);
  // To DuckDB, NaN is the greatest number: so it must be on the side that is to be less.
  const bool is_greater = op == kGreater || op == kGreaterEqual;
  const bool is_less = op == kLess || op == kLessEqual;
  return (is_ordinary(b) ? is_greater : is_less) ? Format("(-{} {} -{})", right, NameOf(op), left)
                                                 : Format("({} {} {})", left, NameOf(op), right);
}

std::string FormulaWriter::WriteChoice(const Formula& formula) {
  std::string sql = "CASE";
  for (const Formula* choice = &formula;; choice = choice->operands[2].get()) {
    sql += " WHEN " + Write(choice->operands[0]);
    sql += " THEN " + WriteOperand(*choice, 1);
    if (!choice->operands[2]->Applies(CellOp::kSelect))
      return sql + " ELSE " + WriteOperand(*choice, 2) + " END";
  }
}

std::string FormulaWriter::WriteAmong(const Formula::Among& among, const Formula& formula) {
  const Type type = formula.operands[0]->type;
  std::string members;
  if (!among.values->empty() && among.values->size() <= kLongestWrittenList) {
    for (const Datum& value : *among.values)
      members += (members.empty() ? "" : ", ") + WriteConstant(value, type);
  } else {
    ColumnBuilder column(type);
    for (const Datum& value : *among.values) column.Add(value);
    members =
        "SELECT c0 FROM " +
        WriteInput({HoldBatches({{"", type}}, {{std::ssize(*among.values), {column.Finish()}}})});
  }
  return Format("({} IN ({}))", Write(formula.operands[0]), members);
}

std::string FormulaWriter::WriteOrder(const Formula::Call& call, const Formula& formula,
                                      size_t count) {
  std::string sql;
  const auto keys = std::span(formula.operands).last(call.order.size());
  for (size_t n = 0; n < count; ++n)
    sql += (n == 0 ? " ORDER BY " : ", ") + WriteKey({keys[n], call.order[n]});
  return sql;
}

std::string FormulaWriter::WriteKeysAsArguments(const Formula::Call& call, const Formula& formula) {
  std::string sql;
  const auto keys = std::span(formula.operands).last(call.order.size());
  for (size_t n = 0; n < keys.size(); ++n) {
    const auto [value, direction] = WriteKeyParts({keys[n], call.order[n]});
    sql += Format(", {}, '{}'", value, direction);
  }
  return sql;
}

std::string FormulaWriter::WriteFailure(const Error& error, Type type) {
  return WriteKernel({{}, type, [error](const Batch&, ColumnVector&) { throw Error(error); }}, {});
}

std::string FormulaWriter::WriteOver(const Formula::Call& call, const Formula& formula) {
  size_t next = call.arguments;
  std::string sql = call.filtered ? " FILTER (WHERE " + Write(formula.operands[next++]) + ")" : "";
  if (!call.over) return sql;
  sql += " OVER (";
  for (size_t n = 0; n < call.partition_keys; ++n)
    sql += (n == 0 ? "PARTITION BY " : ", ") + Write(formula.operands[next++]);
  const size_t keys = call.order.size() - call.ties;
  sql += WriteOrder(call, formula, keys);
  if (const auto& frame = call.frame) {
    const bool measures = !frame->counts_rows && keys > 0;
    const Type measured = measures ? formula.operands[next]->type : Type::kInteger;
    sql += Format(" {} BETWEEN {} AND {}", frame->counts_rows ? "ROWS" : "RANGE",
                  WriteBound(frame->first, measured), WriteBound(frame->last, measured));
  }
  return sql + ")";
}

std::string FormulaWriter::WriteCall(const Formula::Call& call, const Formula& formula) {
  std::vector<std::string> arguments;
  arguments.reserve(call.arguments);
  for (size_t n = 0; n < call.arguments; ++n) arguments.push_back(Write(formula.operands[n]));
  std::string over = WriteOver(call, formula);
  const auto expand = [&](std::string_view name) -> std::string {
    if (name == "over") return over;
    if (name == "distinct") return call.distinct ? "DISTINCT " : "";
    if (name == "order")
      return WriteOrder(call, formula, call.over && call.ties == 0 ? 0 : call.order.size());
    if (name == "keys") return WriteKeysAsArguments(call, formula);
    if (name == "overflow")
      return WriteFailure(IntegerOverflow().At(formula.position), Type::kInteger);
    return arguments.at(ParseNumber<size_t>(name).value());
  };
  const auto write = [&](std::string_view pattern) {
    std::string sql;
    for (size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
      const size_t close = pattern.find('}', open);
      sql.append(pattern.substr(0, open))
          .append(expand(pattern.substr(open + 1, close - open - 1)));
      pattern.remove_prefix(close + 1);
    }
    return Cast(sql.append(pattern), formula.type);
  };
  const SqlFunction& function = *call.function;
  if (function.terms.empty())
    return write(call.over && !function.window_sql.empty() ? function.window_sql : function.sql);
  std::vector<std::string> terms;
  std::ranges::transform(function.terms, std::back_inserter(terms), write);
  return WriteKernel({std::vector(terms.size(), formula.type), formula.type, KernelFor(formula)},
                     terms);
}

std::string FormulaWriter::WriteSubquery(const Formula::Subquery& subquery,
                                         const Formula& formula) {
  using enum Formula::Subquery::Test;
  const std::string query = "(" + write_subquery_(*subquery.query) + ")";
  if (subquery.test == kExists) return "(EXISTS " + query + ")";
  if (subquery.test == kValue) {
    return Format("(SELECT CASE WHEN count(*) > 1 THEN {} ELSE any_value(o0) END FROM {})",
                  WriteFailure(SeveralRowsForOneValue().At(formula.position), formula.type), query);
  }
  const std::string member = Write(formula.operands[0]);
  return formula.operands[0]->type == Type::kNumber
             ? Format("({0} IN {1} AND NOT isnan({0}))", member, query)
             : Format("({} IN {})", member, query);
}

std::string FormulaWriter::WriteCondition(const FormulaPtr& condition) {
  if (!condition->Applies(CellOp::kEqual)) return Write(condition);
  FormulaPtr a = condition->operands[0];
  FormulaPtr b = condition->operands[1];
  if (b->type != Type::kNumber) std::swap(a, b);
  if (b->type != Type::kNumber || a->is_constant() || b->is_constant()) return Write(condition);
  const std::string number = Write(b);
  const Kernel key = a->type == Type::kNumber ? NanAsNullKernel() : ExactIntegerKernel();
  return Format("{} = {}", Write(a), WriteKernel({{Type::kNumber}, a->type, key}, {&number, 1}));
}

// DuckDB takes conditions in any order. So one that parses text stands under those before it that
// are about the same source.
std::string FormulaWriter::WriteConditions(std::span<const FormulaPtr> conditions) {
  std::string sql;
  std::map<SourceId, std::string> guards;
  const bool needs_guards = std::ranges::any_of(conditions, ParsesText);
  for (const FormulaPtr& condition : conditions) {
    std::string own = WriteCondition(condition);
    const std::vector<Formula::Field>& reads = condition->reads;
    if (needs_guards && !reads.empty() && reads.front().source == reads.back().source) {
      std::string& guard = guards[reads.front().source];
      const std::string next = Format(" WHEN ({}) IS NOT TRUE THEN FALSE", own);
      if (!guard.empty() && ParsesText(condition)) own = Format("CASE{} ELSE {} END", guard, own);
      guard += next;
    }
    sql += (sql.empty() ? "" : " AND ") + own;
    RequireSqlFits(sql);
  }
  return sql.empty() ? "TRUE" : sql;
}

// A descending number is negated, which leaves NaN at the end.
std::pair<std::string, std::string> FormulaWriter::WriteKeyParts(const SortKey& key) {
  const auto [descending, nulls_first] = key.direction;
  const bool negates = descending && key.formula->type == Type::kNumber;
  return {(negates ? "-" : "") + Write(key.formula),
          Format("{} NULLS {}", descending && !negates ? "DESC" : "ASC",
                 nulls_first ? "FIRST" : "LAST")};
}

std::string FormulaWriter::WriteKey(const SortKey& key) {
  const auto [value, direction] = WriteKeyParts(key);
  return value + " " + direction;
}

std::string FormulaWriter::WriteInput(SqlProgram::Input input) {
  program_.inputs.push_back(std::move(input));
  return Format("input({})", HandleOf(program_, program_.inputs.size() - 1));
}

}  // namespace cuboid
