#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/relation.h"

namespace cuboid {

// Computes a column from others. Thread-safe. The result has the room of an earlier call.
using Kernel = std::function<void(const Batch& arguments, ColumnVector& result)>;

// A query for the relational engine, with all that it may read or call. Its SQL is generated, and
// has no word of the user's. It reaches the rest in three ways:
//
//   $1, $2                       the texts
//   input(handle)                an input's columns, and then the number of its row
//   kernel_TYPE(handle, a, ...)  a kernel's result, whose type `SqlTypeOf` names
struct SqlProgram {
  struct Input {
    RelationPtr relation;
    bool in_order = false;  // then one thread reads it
  };
  struct Function {
    std::vector<Column::Type> parameters;
    Column::Type result = Column::Type::kNumber;
    Kernel kernel;
  };

  // A handle is a program's id times this, plus an index into its inputs or functions.
  static constexpr int64_t kHandles = 1 << 24;

  int64_t id = 0;  // that of no other program in this process
  std::string sql;
  std::vector<Column::Type> result;
  std::vector<std::string> texts;
  std::vector<Input> inputs;
  std::vector<Function> functions;
};

constexpr std::string_view SqlTypeOf(Column::Type type) {
  // clang-format off
  switch (type) {
    case Column::Type::kNumber:    return "DOUBLE";
    case Column::Type::kInteger:   return "BIGINT";
    case Column::Type::kText:      return "VARCHAR";
    case Column::Type::kBoolean:   return "BOOLEAN";
    case Column::Type::kDate:      return "DATE";
    case Column::Type::kTimestamp: return "TIMESTAMP";
  }
  // clang-format on
  return "";
}

}  // namespace cuboid
