#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/table.h"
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
  // In DuckDB's words. {0} and {1} are arguments, and {*} is all of them. An aggregate is written
  // f({distinct}{0}{order}){over}, for DISTINCT, its own ORDER BY, and FILTER and OVER. {overflow}
  // fails as an integer that is too large does.
  std::string sql;
  bool is_variadic = false;    // the last parameter may repeat
  bool picks_value = false;    // the result is a value of the first argument
  bool follows_order = false;  // the result depends on the order of the rows
};

// In the order in which they are tried. The name is in lower case.
std::vector<const SqlFunction*> OverloadsOf(std::string_view name);
std::span<const SqlFunction> AllSqlFunctions();

// Calls the first overload that takes the arguments as they are, or else once they are converted.
// Throws if none does. `clauses` are the other operands, which `call` describes.
FormulaPtr MakeCall(std::string_view name, std::vector<FormulaPtr> arguments, size_t position,
                    Formula::Call call = {}, std::span<const FormulaPtr> clauses = {});

}  // namespace cuboid
