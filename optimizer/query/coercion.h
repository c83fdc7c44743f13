#pragma once

#include <span>
#include <string_view>

#include "optimizer/query/formula.h"

// How the operands of a formula come to have the types that it needs.
namespace cuboid {

// Throws unless it is a number, an integer or a boolean. `role` is what the message calls it.
FormulaPtr Numeric(const FormulaPtr& formula, std::string_view role);

// One of those as a number, which fails to evaluate if that could round it.
FormulaPtr AsNumber(const FormulaPtr& formula);
// One of those as a boolean: whether it is not 0.
FormulaPtr AsCondition(const FormulaPtr& formula);

// As CAST makes it if it `may_round`, and else as a column of that type would store it. Throws if
// no value could be converted.
FormulaPtr ConvertedTo(const FormulaPtr& formula, Column::Type type, bool may_round);
// As a type that says the same and no more: an integer as a number, a date as a timestamp, or a
// constant as what it spells. Null if that is not so.
FormulaPtr Widened(const FormulaPtr& formula, Column::Type type);

// These convert the operands in place, and give the type of the result. It is an integer if they
// all are; a whole constant is one beside a column of integers, however it was written.
Column::Type UnifyArithmetic(CellOp op, std::span<FormulaPtr> operands);
Column::Type UnifyChoices(std::span<FormulaPtr> choices);

// Gives both one type, but that an integer may meet a number. A constant takes the other's type
// where that cannot be misread: '42' is the integer 42, but the label 42 could be spelled '042'.
// Text meets a number only if they are `ids`, which match when they are spelled alike.
void UnifyComparison(FormulaPtr& a, FormulaPtr& b, bool ids);

}  // namespace cuboid
