#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/data/labels.h"

namespace cuboid {

// Consecutive labels as they are stored, and read in place. Each is written as its difference from
// the one before. As in LevelDB's blocks, the coding restarts with each small group, so that a
// label is found without decoding the page. Every method throws an `Error` if it meets damage.
class LabelPage {
 public:
  static constexpr int64_t kGroupLabels = 32;

  static std::string Encode(const Labels& labels, Range range);

  // `bytes` must outlive it. The rest is what they should hold.
  LabelPage(std::string_view bytes, bool are_strings, int64_t size);

  // Appends the labels in `range` to `out`.
  void Read(Range range, Labels& out) const;
  std::optional<int64_t> FindIn(Range range, const Label& label) const;
  // If the labels ascend: the position of the last that is no greater, or -1.
  int64_t Floor(const Label& label) const;

 private:
  // Calls `visit(position, label)` for those in `range`.
  template <typename T>
  void Walk(Range range, const auto& visit) const;

  std::string_view bytes_;
  int64_t size_;
};

}  // namespace cuboid
