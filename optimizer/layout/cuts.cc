#include "optimizer/layout/cuts.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

namespace cuboid {
namespace {

constexpr double kEvenShare = 0.1;
// How much of a band's load a cut may misplace in order to be rounder.
constexpr double kRoundingTolerance = 0.02;
constexpr int64_t kMostBlocksPerBand = 128;

}  // namespace

int64_t Cuts::Find(Range range) const {
  const auto next = std::upper_bound(at.begin() + 1, at.end() - 1, range.begin + range.size() / 2);
  return next - (at.begin() + 1);
}

int64_t Cuts::Align(int64_t side) const {
  int64_t aligned = side;
  for (int64_t n = 1; n < size(); ++n) aligned = std::gcd(aligned, at[n]);
  return aligned >= at.back() / size() / kMostBlocksPerBand ? aligned : side;
}

int64_t Roundest(int64_t first, int64_t last) {
  if (first <= 0) return 0;
  // Below the highest bit in which the ends differ, all are cleared.
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>((first - 1) ^ last)));
  return last / step * step;
}

AxisHistogram::AxisHistogram(int64_t length, std::span<const Lump> lumps) {
  double total = 0;
  for (const Lump& lump : lumps) total += lump.weight;
  std::map<int64_t, double> changes{{0, 0}, {length, 0}};  // of the load per position
  for (const auto& [range, weight] : lumps) {
    if (range.empty() || weight <= 0) continue;
    changes[range.begin] += weight / total / Real(range.size());
    changes[range.end] -= weight / total / Real(range.size());
  }
  const double lumpy = total > 0 ? 1 - kEvenShare : 0;
  Knot last{0, 0};
  double density = 0;
  for (const auto& [position, change] : changes) {
    const double slope = lumpy * std::max(density, 0.0) + (1 - lumpy) / std::max(Real(length), 1.0);
    last = knots_.emplace_back(position, last.before + slope * Real(position - last.position));
    density += change;
  }
}

double AxisHistogram::Before(int64_t position) const {
  const auto next = std::ranges::upper_bound(knots_, position, {}, &Knot::position);
  const Knot& last = *(next - 1);
  if (next == knots_.end()) return last.before;
  return std::lerp(last.before, next->before,
                   Real(position - last.position) / Real(next->position - last.position));
}

double AxisHistogram::PositionOf(double before) const {
  const auto next = std::ranges::upper_bound(knots_, std::max(before, 0.0), {}, &Knot::before);
  const Knot& last = *(next - 1);
  if (next == knots_.end()) return Real(last.position);
  return std::lerp(Real(last.position), Real(next->position),
                   (before - last.before) / (next->before - last.before));
}

double AxisHistogram::Busiest(int64_t length) const {
  double most = 0;
  for (const Knot& knot : knots_) {
    most = std::max({most, Share({knot.position, knot.position + length}),
                     Share({std::max<int64_t>(0, knot.position - length), knot.position})});
  }
  return most;
}

Cuts AxisHistogram::Cut(Range range, std::span<const double> shares, int64_t side) const {
  const int64_t end = CeilDiv(range.end, side);
  const int64_t parts = std::min(std::ssize(shares), end - range.begin / side);
  const double per_share = Share(range) / std::reduce(shares.begin(), shares.end());
  Cuts cuts{{range.begin}};
  double wanted = Before(range.begin);
  for (int64_t n = 1; n < parts; ++n) {
    const double band = shares[n - 1] * per_share;
    wanted += band;
    const auto sides_to = [&](double load) { return PositionOf(load) / Real(side); };
    const int64_t first = std::llround(std::ceil(sides_to(wanted - kRoundingTolerance * band)));
    const int64_t last = std::llround(std::floor(sides_to(wanted + kRoundingTolerance * band)));
    const int64_t cut = first <= last ? Roundest(first, last) : std::llround(sides_to(wanted));
    cuts.at.push_back(side * std::clamp(cut, cuts.at.back() / side + 1, end - (parts - n)));
  }
  cuts.at.push_back(range.end);
  return cuts;
}

Cuts AxisHistogram::Cut(Range range, int64_t parts, int64_t side) const {
  return Cut(range, std::vector(parts, 1.0), side);
}

}  // namespace cuboid
