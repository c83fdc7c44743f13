#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace cuboid {

// How far a statement has come. The fields are those of `cuboid.v1.Progress`.
struct Progress {
  double seconds = 0;
  int64_t iteration = 0;   // of the outermost loop, from 1; 0 outside loops
  int64_t iterations = 0;  // 0 if unknown
  std::string procedure;
  double fraction = 0;
  std::optional<double> seconds_left;
  bool may_end_early = false;

  // "gnmf: iteration 12 of 100, 3 s, at most 22 s left".
  std::string Describe() const;
};

}  // namespace cuboid
