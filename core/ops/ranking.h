#pragma once

#include <cstdint>

namespace cuboid {

// Which cells of each row `topk` keeps. NaN comes last, and ties go to the lower position.
struct Ranking {
  int64_t count = 0;
  bool ascending = false;
  bool keeps_dense_nan = false;  // else such a cell is not observed, and no candidate

  bool operator==(const Ranking&) const = default;
};

}  // namespace cuboid
