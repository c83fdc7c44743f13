#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/table.h"
#include "core/exchange/sql_program.h"
#include "optimizer/query/formula.h"

namespace cuboid {

// One overload of a function that queries have beyond the cell functions. These are all of DuckDB's
// that a statement can reach.
struct SqlFunction {
  enum class Kind : uint8_t { kScalar, kAggregate, kWindow };

  std::string_view name;
  Kind kind = Kind::kScalar;
  std::vector<Column::Type> parameters;
  Column::Type result = Column::Type::kNumber;

  // A pattern in DuckDB's words. {0} and {1} are arguments. An aggregate is written
  // f({distinct}{0}{order}){over}, for DISTINCT, the order in which it takes the rows, and FILTER
  // and OVER. {keys} is that order as arguments of create_sort_key. {overflow} fails as an integer
  // that is too large does.
  std::string sql;
  std::string window_sql;  // if another is needed with OVER
  // Makes the kernel for a call, where DuckDB's function would give another answer, take memory
  // without bound, or fail without pointing at the cause. That of an aggregate is given `terms`,
  // which are patterns of the result's type. A function that has neither is the binder's.
  std::function<Kernel(const Formula& call)> kernel;
  std::vector<std::string> terms;
  // Looks at more than the arguments' types. It throws, or gives false if another overload is due.
  std::function<bool(std::span<const FormulaPtr> arguments, const Formula::Call& call)> accepts;

  bool is_variadic = false;       // the last parameter may repeat
  bool spells_arguments = false;  // it takes any value as its text
  bool picks_value = false;       // a value of the first argument, however often a row is there
  bool follows_order = false;     // the result depends on the order of the rows
  bool ignores_frame = false;     // as rank and lag do

  // "text, integer".
  std::string Spelled() const;
};

// Sorted by name. Operators on dates and texts are among them.
std::span<const SqlFunction> AllSqlFunctions();
// Of the functions and their aliases, each once.
std::vector<std::string> SqlFunctionNames();
// In the order in which they are tried. The name, which may be an alias, is in lower case.
std::vector<const SqlFunction*> OverloadsOf(std::string_view name);

// Throws if only queries have a function of that name, which is in any case.
void RefuseSqlFunction(std::string_view name);

// Calls the first overload that takes the arguments as they are, or else once they are converted.
// Throws if none does. `clauses` are the other operands, which `call` describes.
FormulaPtr MakeCall(std::string_view name, std::vector<FormulaPtr> arguments, size_t position,
                    Formula::Call call = {}, std::span<const FormulaPtr> clauses = {});

}  // namespace cuboid
