#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/geometry.h"
#include "core/data/element.h"

namespace cuboid {

using Rgb = std::array<uint8_t, 3>;

// How many pixels to draw a matrix in, which is not empty. Its proportions are kept, unless that
// would leave a sliver.
Shape FitPicture(Shape matrix, Shape frame);

// The result of `spy` as pixels: a heat map of a dense matrix, or the pattern of a sparse one.
class Picture {
 public:
  // `values` are the bins in row-major order. There are no more of them than pixels on either axis.
  Picture(Kind kind, Shape bins, std::vector<double> values, Shape pixels);

  Kind kind() const { return kind_; }
  Shape pixels() const { return pixels_; }
  // The values of the shades 0 and 1. Both are NaN if all pixels are blank.
  double low() const { return low_; }
  double high() const { return high_; }
  // The share of its cells that a sparse matrix of this shape stores.
  double Density(Shape matrix) const;

  // From 0 to 1. A pixel is blank if its bin has no stored cell, or no finite one.
  std::optional<double> ShadeAt(int64_t y, int64_t x) const;
  // From dark blue through green to yellow, steadily lighter.
  static Rgb ColourOf(double shade);

 private:
  bool IsBlank(double value) const;

  Kind kind_;
  Shape bins_;
  std::vector<double> values_;
  Shape pixels_;
  double low_, high_;
};

}  // namespace cuboid
