#include "optimizer/query/sql_functions.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "optimizer/query/coercion.h"

namespace cuboid {
namespace {

using enum Column::Type;
using enum SqlFunction::Kind;

constexpr std::array kAllTypes = {kNumber, kInteger, kText, kBoolean, kDate, kTimestamp};

void AddAggregates(std::vector<SqlFunction>& all) {
  all.push_back({"count", kAggregate, {}, kInteger, "count(*){over}"});
  all.push_back({"sum", kAggregate, {kNumber}, kNumber, "sum({distinct}{0}){over}"});
  all.push_back({"sum",
                 kAggregate,
                 {kInteger},
                 kInteger,
                 "CASE WHEN sum({distinct}{0}){over} NOT BETWEEN -9223372036854775808 AND "
                 "9223372036854775807 THEN {overflow} ELSE sum({distinct}{0}){over} END"});
  all.push_back({"avg", kAggregate, {kNumber}, kNumber, "avg({distinct}{0}){over}"});
  for (const Column::Type type : kAllTypes) {
    const auto add_picking = [&](std::string_view name, std::string sql) {
      all.push_back({name, kAggregate, {type}, type, std::move(sql)});
      all.back().picks_value = true;
    };
    all.push_back({"count", kAggregate, {type}, kInteger, "count({distinct}{0}){over}"});
    // To DuckDB, NaN is the greatest number.
    add_picking("min", type == kNumber ? "-(max(-{0}){over})" : "min({0}){over}");
    add_picking("max", "max({0}){over}");
    add_picking("any_value", "any_value({0}){over}");
  }
}

void AddWindowFunctions(std::vector<SqlFunction>& all) {
  all.push_back({"row_number", kWindow, {}, kInteger, "row_number(){over}"});
  all.back().follows_order = true;
  all.push_back({"rank", kWindow, {}, kInteger, "rank(){over}"});
}

std::vector<SqlFunction> ListSqlFunctions() {
  std::vector<SqlFunction> all;
  AddAggregates(all);
  AddWindowFunctions(all);
  all.push_back({"lower", kScalar, {kText}, kText, "lower({0})"});
  return all;
}

// The arguments as the function takes them, or nothing.
std::optional<std::vector<FormulaPtr>> Fitted(const SqlFunction& function,
                                              std::vector<FormulaPtr> arguments, bool converts) {
  const size_t count = function.parameters.size();
  if (function.is_variadic ? arguments.size() < count : arguments.size() != count)
    return std::nullopt;
  for (size_t n = 0; n < arguments.size(); ++n) {
    const Column::Type type = function.parameters[std::min(n, count - 1)];
    if (arguments[n]->type == type) continue;
    arguments[n] = converts ? Widened(arguments[n], type) : nullptr;
    if (!arguments[n]) return std::nullopt;
  }
  return arguments;
}

std::string Listed(const std::vector<Column::Type>& types) {
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const Column::Type type : types) names.emplace_back(NameOf(type));
  return "(" + Joined(names) + ")";
}

Error NoOverload(std::string_view name, std::span<const FormulaPtr> arguments) {
  std::vector<Column::Type> given;
  for (const FormulaPtr& argument : arguments) given.push_back(argument->type);
  std::vector<std::string> known;
  for (const SqlFunction* function : OverloadsOf(name))
    known.push_back(Listed(function->parameters));
  return {ErrorCode::kArgument, Format("{} cannot take {}", name, Listed(given)),
          Format("it takes {}; CAST converts a value", Joined(known, " or "))};
}

}  // namespace

std::span<const SqlFunction> AllSqlFunctions() {
  static const auto& all = *new std::vector(ListSqlFunctions());  // other threads may outlive main
  return all;
}

std::vector<const SqlFunction*> OverloadsOf(std::string_view name) {
  std::vector<const SqlFunction*> overloads;
  for (const SqlFunction& function : AllSqlFunctions()) {
    if (function.name == name) overloads.push_back(&function);
  }
  return overloads;
}

FormulaPtr MakeCall(std::string_view name, std::vector<FormulaPtr> arguments, size_t position,
                    Formula::Call call, std::span<const FormulaPtr> clauses) {
  const std::vector<const SqlFunction*> overloads = OverloadsOf(name);
  for (const bool converts : {false, true}) {
    for (const SqlFunction* function : overloads) {
      std::optional<std::vector<FormulaPtr>> operands = Fitted(*function, arguments, converts);
      if (!operands) continue;
      call.function = function;
      call.arguments = operands->size();
      operands->insert(operands->end(), clauses.begin(), clauses.end());
      return MakeFormula(std::move(call), std::move(*operands), function->result, position);
    }
  }
  throw NoOverload(name, arguments).At(position);
}

}  // namespace cuboid
