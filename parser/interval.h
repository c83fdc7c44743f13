#pragma once

#include "parser/scanner.h"
#include "parser/syntax.h"

namespace cuboid {

// `time ± INTERVAL amount unit` as a call of date_add. Without a unit, the amount is a string that
// has its own, such as '1 year 6 months'.
syntax::Call AddInterval(syntax::ExpressionPtr time, bool subtracts, const Token& amount,
                         const Token* unit);

// EXTRACT(part FROM time) as a call of that part's function.
syntax::Call ExtractPart(const Token& part, syntax::ExpressionPtr time);

}  // namespace cuboid
