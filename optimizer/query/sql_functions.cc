#include "optimizer/query/sql_functions.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "optimizer/bind/functions.h"
#include "optimizer/query/coercion.h"
#include "optimizer/query/sql_families.h"

namespace cuboid {
namespace {

struct SqlAlias {
  std::string_view name, meaning;
};

constexpr auto kSqlAliases = std::to_array<SqlAlias>({{"mean", "avg"},
                                                      {"quantile", "quantile_cont"},
                                                      {"stddev", "stddev_samp"},
                                                      {"substring", "substr"},
                                                      {"variance", "var_samp"}});

std::vector<SqlFunction> ListSqlFunctions() {
  std::vector<SqlFunction> all;
  for (const auto add : {AddAggregates, AddStatistics, AddWindowFunctions, AddTextFunctions,
                         AddRegexFunctions, AddDateFunctions, AddChoices})
    add(all);
  std::ranges::stable_sort(all, {}, &SqlFunction::name);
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
    if (!converts) return std::nullopt;
    arguments[n] = function.spells_arguments ? ConvertedTo(arguments[n], type, /*may_round=*/false)
                                             : Widened(arguments[n], type);
    if (!arguments[n]) return std::nullopt;
  }
  return arguments;
}

std::string TypeList(const std::vector<Column::Type>& types) {
  std::vector<std::string> names;
  names.reserve(types.size());
  for (const Column::Type type : types) names.emplace_back(NameOf(type));
  return Joined(names);
}

Error NoOverload(std::string_view name, std::span<const FormulaPtr> arguments) {
  constexpr size_t kListedBytes = 200;
  std::vector<Column::Type> given;
  for (const FormulaPtr& argument : arguments) given.push_back(argument->type);
  std::vector<std::string> known;
  for (const SqlFunction* function : OverloadsOf(name))
    known.push_back("(" + function->Spelled() + ")");
  return {
      ErrorCode::kArgument, Format("{} cannot take ({})", name, TypeList(given)),
      Format("it takes {}; CAST converts a value", Abridged(Joined(known, " or "), kListedBytes))};
}

}  // namespace

std::string SqlFunction::Spelled() const {
  return TypeList(parameters) + (is_variadic ? ", ..." : "");
}

std::span<const SqlFunction> AllSqlFunctions() {
  static const auto& all = *new std::vector(ListSqlFunctions());  // other threads may outlive main
  return all;
}

std::vector<std::string> SqlFunctionNames() {
  std::set<std::string> names;
  for (const SqlAlias& alias : kSqlAliases) names.emplace(alias.name);
  for (const SqlFunction& function : AllSqlFunctions()) {
    if (std::isalpha(function.name.front()) != 0) names.emplace(function.name);
  }
  return {names.begin(), names.end()};
}

std::vector<const SqlFunction*> OverloadsOf(std::string_view name) {
  const auto* alias = std::ranges::find(kSqlAliases, name, &SqlAlias::name);
  if (alias != kSqlAliases.end()) name = alias->meaning;
  std::vector<const SqlFunction*> overloads;
  for (const SqlFunction& function :
       std::ranges::equal_range(AllSqlFunctions(), name, {}, &SqlFunction::name))
    overloads.push_back(&function);
  return overloads;
}

void RefuseSqlFunction(std::string_view name) {
  const std::vector<const SqlFunction*> overloads = OverloadsOf(Lowercase(name));
  if (overloads.empty() || FindFunction(name) != nullptr) return;
  throw Error(ErrorCode::kName, Format("there is no function named {} outside a query", name),
              overloads.front()->kind == SqlFunction::Kind::kScalar
                  ? Format("it needs a FROM, as in (SELECT {}(...) FROM 1)", name)
                  : "it is an aggregate, for a SELECT with FROM");
}

FormulaPtr MakeCall(std::string_view name, std::vector<FormulaPtr> arguments, size_t position,
                    Formula::Call call, std::span<const FormulaPtr> clauses) {
  const std::vector<const SqlFunction*> overloads = OverloadsOf(name);
  for (const bool converts : {false, true}) {
    for (const SqlFunction* function : overloads) {
      std::optional<std::vector<FormulaPtr>> operands = Fitted(*function, arguments, converts);
      if (!operands || (function->accepts && !function->accepts(*operands, call))) continue;
      call.function = function;
      call.arguments = operands->size();
      operands->insert(operands->end(), clauses.begin(), clauses.end());
      return MakeFormula(std::move(call), std::move(*operands), function->result, position);
    }
  }
  throw NoOverload(name, arguments).At(position);
}

}  // namespace cuboid
