#pragma once

#include <span>
#include <string_view>

#include "optimizer/query/formula.h"

// How the operands of a formula come to have one type: text, integer or number.
namespace cuboid {

// Throws if it is text. `role` is what the message calls it.
FormulaPtr Numeric(const FormulaPtr& formula, std::string_view role);

// An integer as a number, which fails to evaluate if that could round it. Others stay as they are.
FormulaPtr AsNumber(const FormulaPtr& formula);

// A constant as the type that it is compared with, where that cannot be misread: '42' is the
// integer 42, but the label 42 could be spelled '042'.
FormulaPtr Adapted(const FormulaPtr& formula, const Formula& other);

// These convert the operands in place, and give the type of the result. It is an integer if they
// all are; a whole constant is one beside a column of integers, however it was written.
Column::Type UnifyArithmetic(CellOp op, std::span<FormulaPtr> operands);
Column::Type UnifyChoices(std::span<FormulaPtr> choices);

}  // namespace cuboid
