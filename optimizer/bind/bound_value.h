#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/node.h"

namespace cuboid {

// Runs a query, or reads a list.
using RowSet = std::function<std::unique_ptr<TableSource>(RowsNeeded)>;

// What an expression binds to, and where it was written. The accessors throw an `Error` that
// points there if it is something else; `role` says what it was needed as.
struct BoundValue {
  using Value = std::variant<std::monostate, std::string, NodePtr>;

  Value value;
  size_t position = 0;
  std::optional<int64_t> long_integer;  // beyond 2^53; the value is then a string of its digits
  RowSet rows;                          // of a query or a list, where a function takes those

  bool is_null() const { return value.index() == 0; }
  bool is_string() const { return value.index() == 1; }
  bool is_numeric() const { return value.index() == 2; }

  // A matrix or a number.
  const NodePtr& Numeric(std::string_view role) const;
  const std::string& String(std::string_view role) const;
  // These three compute it, if it is not a constant. A 1×1 matrix will do.
  double Number(std::string_view role, BindContext& context) const;
  int64_t Integer(std::string_view role, BindContext& context) const;
  bool Condition(BindContext& context) const;
};

// Throws if an id that went through a number may have lost digits.
void RequireExactId(double id, size_t position);

}  // namespace cuboid
