#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/geometry.h"

namespace cuboid {

// Divides part of an axis into adjoining bands: at least one.
struct Cuts {
  std::vector<int64_t> at{0, 0};  // ascending, with both ends

  static Cuts None(int64_t length) { return {{0, length}}; }

  int64_t size() const { return std::ssize(at) - 1; }
  Range operator[](int64_t n) const { return {at[n], at[n + 1]}; }
  // The band that holds the middle of `range`.
  int64_t Find(Range range) const;
  // The largest power of two up to `side` at whose multiples all the inner cuts lie; or `side`
  // itself, if that would be far finer than the bands are.
  int64_t Align(int64_t side) const;
  bool operator==(const Cuts&) const = default;
};

// The multiple of the largest power of two from `first` to `last`, both included.
int64_t Roundest(int64_t first, int64_t last);

// How the work on a matrix is spread along one of its axes.
class AxisHistogram {
 public:
  struct Lump {
    Range range;
    double weight = 0;
  };

  // Lumps may overlap. Without any the load is even, and a tenth of it always is, since an empty
  // row is not free.
  explicit AxisHistogram(int64_t length, std::span<const Lump> lumps = {});

  Range whole() const { return {0, knots_.back().position}; }
  // From 0 to 1.
  double Share(Range range) const { return Before(range.end) - Before(range.begin); }
  // The share of the busiest stretch of this length, at most.
  double Busiest(int64_t length) const;

  // Cuts `range` at multiples of `side`, where it begins too, into bands whose loads are as near to
  // the proportions of `shares` as that allows. If it is too short for them all, each is one side.
  // Round positions are preferred, since other matrices' blocks may have to fit the same cuts.
  Cuts Cut(Range range, std::span<const double> shares, int64_t side) const;
  Cuts Cut(Range range, int64_t parts, int64_t side) const;

 private:
  struct Knot {
    int64_t position;
    double before;
  };

  double Before(int64_t position) const;
  double PositionOf(double before) const;

  std::vector<Knot> knots_;  // the load grows in a straight line from each to the next
};

}  // namespace cuboid
