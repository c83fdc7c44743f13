#pragma once

#include "core/base/cancellation.h"
#include "core/exchange/sql_program.h"

namespace cuboid {

// Has a kernel take long texts one row at a time, with a check before each. The reference must
// outlive the result.
Kernel Interruptible(const SqlProgram::Function& function, const CancellationPoint& cancellation);

}  // namespace cuboid
