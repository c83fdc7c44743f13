#include "core/exchange/picture.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/bins.h"

namespace cuboid {

Shape FitPicture(Shape matrix, Shape frame) {
  constexpr int64_t kThinnestShare = 8;  // of the frame
  const auto ratio = [](int64_t a, int64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  const double zoom = std::min(ratio(frame.rows, matrix.rows), ratio(frame.cols, matrix.cols));
  const auto side = [&](int64_t length, int64_t room) {
    const int64_t pixels = std::clamp<int64_t>(
        std::llround(static_cast<double>(length) * zoom),
        CeilDiv(std::min({room, frame.rows, frame.cols}), kThinnestShare), room);
    // Cells that take several pixels all take equally many.
    return pixels > length ? pixels / length * length : pixels;
  };
  return {side(matrix.rows, frame.rows), side(matrix.cols, frame.cols)};
}

Picture::Picture(Kind kind, Shape bins, std::vector<double> values, Shape pixels)
    : kind_(kind), bins_(bins), values_(std::move(values)), pixels_(pixels), low_(NAN), high_(NAN) {
  for (const double value : values_) {
    if (IsBlank(value)) continue;
    low_ = std::fmin(low_, value);
    high_ = std::fmax(high_, value);
  }
}

double Picture::Density(Shape matrix) const {
  const Bins bins = Bins::Over(matrix, bins_);
  double cells = 0;
  for (int64_t i = 0; i < bins_.rows; ++i) {
    for (int64_t j = 0; j < bins_.cols; ++j) {
      const Region bin{bins.rows.PositionsIn(i), bins.cols.PositionsIn(j)};
      cells += std::round(values_[i * bins_.cols + j] * bin.shape().area());
    }
  }
  return cells / matrix.area();
}

bool Picture::IsBlank(double value) const {
  return !std::isfinite(value) || (kind_ == Kind::kSparse && value <= 0);
}

std::optional<double> Picture::ShadeAt(int64_t y, int64_t x) const {
  const double value =
      values_[y * bins_.rows / pixels_.rows * bins_.cols + x * bins_.cols / pixels_.cols];
  if (IsBlank(value)) return std::nullopt;
  if (low_ == high_) return kind_ == Kind::kSparse ? 1 : 0.5;
  // Densities differ by orders of magnitude.
  if (kind_ == Kind::kSparse) return std::log(value / low_) / std::log(high_ / low_);
  const double largest = std::max(-low_, high_);  // the difference of the two might overflow
  return (value / largest - low_ / largest) / (high_ / largest - low_ / largest);
}

Rgb Picture::ColourOf(double shade) {
  // Five stops of the viridis colour map, by van der Walt and Smith.
  constexpr std::array<Rgb, 5> kStops = {
      {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};
  const double at = shade * (kStops.size() - 1);
  const size_t below = std::min(static_cast<size_t>(at), kStops.size() - 2);
  Rgb colour{};
  for (size_t n = 0; n < colour.size(); ++n) {
    colour[n] = static_cast<uint8_t>(std::lround(
        std::lerp(kStops[below][n], kStops[below + 1][n], at - static_cast<double>(below))));
  }
  return colour;
}

}  // namespace cuboid
