#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "optimizer/query/sql_functions.h"

// The families that make up `AllSqlFunctions`, one file each, and what they share.
namespace cuboid {

void AddAggregates(std::vector<SqlFunction>& all);
void AddStatistics(std::vector<SqlFunction>& all);
void AddWindowFunctions(std::vector<SqlFunction>& all);
void AddTextFunctions(std::vector<SqlFunction>& all);
void AddRegexFunctions(std::vector<SqlFunction>& all);
void AddDateFunctions(std::vector<SqlFunction>& all);
void AddChoices(std::vector<SqlFunction>& all);

// Each comes before those to which it can be widened.
inline constexpr std::array kAllColumnTypes = {Column::Type::kInteger, Column::Type::kBoolean,
                                               Column::Type::kNumber,  Column::Type::kText,
                                               Column::Type::kDate,    Column::Type::kTimestamp};

// A scalar function that is this kernel, whatever the call. The reference lasts until the next.
inline SqlFunction& AddKernel(std::vector<SqlFunction>& all, std::string_view name,
                              std::vector<Column::Type> parameters, Column::Type result,
                              Kernel kernel) {
  return all.emplace_back(
      SqlFunction{.name = name,
                  .parameters = std::move(parameters),
                  .result = result,
                  .kernel = [kernel = std::move(kernel)](const Formula&) { return kernel; }});
}

inline Error InvalidArgument(const Formula& argument, std::string_view role,
                             std::string_view requirement, std::string hint = {}) {
  return Error(ErrorCode::kArgument, Format("{} must be {}", role, requirement), std::move(hint))
      .At(argument.position);
}

// The value of an argument that must be the same for all rows.
template <typename T>
const T& ConstantArgument(const Formula& argument, std::string_view role) {
  if (const T* value = argument.ValueAs<T>()) return *value;
  throw InvalidArgument(argument, role, "a constant, a variable or a parameter, and not NULL");
}

}  // namespace cuboid
