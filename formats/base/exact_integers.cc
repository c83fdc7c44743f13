#include "formats/base/exact_integers.h"

#include <algorithm>
#include <string>

#include "core/base/string_format.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"

namespace cuboid::formats {

bool IsRoundedLongInteger(std::string_view text, double number) {
  constexpr std::string_view kDigits = "0123456789";
  if (std::isinf(number)) return false;
  text.remove_prefix(text.find_first_of(kDigits));  // the sign
  const size_t digits = std::min(text.find_first_not_of(kDigits), text.size());
  const bool whole = text.find_first_not_of(".,0", digits) == std::string_view::npos;
  return whole && RoundsDigits(number, text.substr(0, digits));
}

bool MayRound(const DataFile& file) { return Options(file).HasAny({"type"}); }

Error RoundedInteger(const DataFile& file, std::string_view integer, int64_t line,
                     std::string_view column) {
  const std::string cause =
      Format("{}the integer {} would be rounded: a float64 holds integers only up to 2^53",
             column.empty() ? "" : Format("in column {}, ", column), Excerpt(integer));
  const std::string hint =
      "ids belong in labels, or in a table's column of integers alone; to have a matrix's values "
      "rounded, say WITH (type = 'float64')";
  return line > 0 ? LineError(file, line, cause, hint) : FileError(file, cause, hint);
}

}  // namespace cuboid::formats
