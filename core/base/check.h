#pragma once

#include <source_location>

namespace cuboid {

[[noreturn]] void CheckFailed(const char* condition,
                              std::source_location where = std::source_location::current());

}  // namespace cuboid

// Aborts on a bug, in every build type. No input may reach one: bad input throws an `Error`.
#define CUBOID_CHECK(condition) ((condition) ? void() : ::cuboid::CheckFailed(#condition))
