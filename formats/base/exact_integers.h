#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "core/data/narrowing.h"
#include "formats/base/data_file.h"

// A reader keeps an integer exactly, or refuses it. Only the option `type` asks for rounding.
namespace cuboid::formats {

// Whether `text` is a whole number, in digits and with at most zeros for a fraction, and is not
// the `number` that was parsed from it.
bool IsRoundedLongInteger(std::string_view text, double number);
inline bool IsRoundedInteger(std::string_view text, double number) {
  return std::abs(number) >= kExactIntegers && IsRoundedLongInteger(text, number);
}

bool MayRound(const DataFile& file);
// `line` is 0 if it is not known, and `column` empty.
Error RoundedInteger(const DataFile& file, std::string_view integer, int64_t line = 0,
                     std::string_view column = {});

}  // namespace cuboid::formats
