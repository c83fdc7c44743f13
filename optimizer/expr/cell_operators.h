#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>

#include "core/ops/cell_program.h"

// How the element-wise operators are written in CuboidQL.
namespace cuboid {

constexpr std::string_view NameOf(CellOp op) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"",      "",         "-",     "NOT",      "abs",      "sqrt",  "exp",  "expm1",   "log",
       "log1p", "log2",     "log10", "sign",     "round",    "floor", "ceil", "sigmoid", "tanh",
       "sin",   "cos",      "erf",   "isnan",    "isfinite", "+",     "-",    "*",       "/",
       "%",     "^",        "=",     "<>",       "<",        "<=",    ">",    ">=",      "AND",
       "OR",    "greatest", "least", "coalesce", "CASE"});
  static_assert(kNames.size() == static_cast<size_t>(CellOp::kSelect) + 1);
  return kNames[static_cast<size_t>(op)];
}

constexpr bool IsFunction(CellOp op) {
  return (op >= CellOp::kAbs && op <= CellOp::kIsFinite) ||
         (op >= CellOp::kGreatest && op <= CellOp::kCoalesce);
}

// Further names by which operators are called as functions.
inline constexpr auto kCellAliases = std::to_array<std::pair<std::string_view, CellOp>>(
    {{"ln", CellOp::kLog}, {"pow", CellOp::kPower}});

constexpr bool IsComparison(CellOp op) {
  return op >= CellOp::kEqual && op <= CellOp::kGreaterEqual;
}

// As NumPy rounds to some digits: scale by a power of ten, round half to even, and scale back.
struct Rounding {
  double scale = 1;
  CellOp there = CellOp::kMultiply;
  CellOp back = CellOp::kDivide;
};
// Throws if the type cannot hold that power.
Rounding RoundingTo(int64_t digits, ElementType element);

}  // namespace cuboid
