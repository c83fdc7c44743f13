#pragma once

#include <map>
#include <optional>

#include "optimizer/query/query.h"

namespace cuboid {

// What is known of integers that come from positions. Where those can neither overflow nor round,
// DuckDB's own operators do as well as our kernels, in half the time.
class IntegerBounds {
 public:
  // Both ends included.
  struct Interval {
    double least = 0;
    double greatest = 0;
  };

  // Learns of the positions in its matrices.
  void Note(const Query& query);
  // Empty unless it is an integer that a float64 holds exactly, as it does each step towards it.
  std::optional<Interval> Of(const Formula& formula) const;

 private:
  std::optional<Interval> OfOperator(CellOp op, const Formula& formula) const;

  std::map<Formula::Field, Interval> fields_;
};

}  // namespace cuboid
