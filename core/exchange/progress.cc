#include "core/exchange/progress.h"

#include <algorithm>
#include <cmath>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

std::string Duration(double exact_seconds) {
  const auto seconds = static_cast<int64_t>(std::ceil(std::min(exact_seconds, 1e15)));
  if (seconds < 100) return Format("{} s", seconds);
  if (seconds < 3600) return Format("{} min {} s", seconds / 60, seconds % 60);
  return Format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

}  // namespace

std::string Progress::Describe() const {
  if (iteration == 0) return "running for " + Duration(seconds);
  std::string text = procedure.empty() ? "" : Printable(procedure) + ": ";
  text += Format("iteration {}", iteration);
  if (iterations > 0) text += Format(" of {}", iterations);
  text += ", " + Duration(seconds);
  if (seconds_left)
    text += Format(", {}{} left", may_end_early ? "at most " : "", Duration(*seconds_left));
  return text;
}

}  // namespace cuboid
