#include "optimizer/expr/reach.h"

#include <algorithm>
#include <utility>

namespace cuboid {

Reach::Reach(std::span<const Move> moves, int64_t old_length, int64_t length) {
  constexpr int64_t kMostHulls = 4096;
  const int64_t step = PowerOfTwoAtLeast(CeilDiv(length, kMostHulls));
  const int step_bits = std::countr_zero(static_cast<uint64_t>(step));
  std::vector<Range> hulls(CeilDiv(length, step), {old_length, 0});
  for (const auto [to, from] : moves) {
    Range& hull = hulls[to >> step_bits];
    hull = {std::min(hull.begin, from), std::max(hull.end, from + 1)};
  }
  double covered = 0;
  for (const Range hull : hulls) covered += hull.empty() ? 0 : Real(hull.size());
  if (covered > Real(old_length) * std::max(2.0, Real(std::ssize(hulls)) / 4)) return;
  hulls_ = std::make_shared<const std::vector<Range>>(std::move(hulls));
  step_ = step;
}

Reach Reach::From(int64_t first) const {
  Reach slice = *this;
  if (hulls_) slice.first_ += first;
  return slice;
}

std::vector<Range> Reach::OriginsOf(Range positions, int64_t old_length, int64_t gap) const {
  if (!hulls_) return {{0, old_length}};
  const auto [begin, end] = positions.Shifted(first_);
  std::vector<Range> hulls(hulls_->begin() + begin / step_, hulls_->begin() + CeilDiv(end, step_));
  std::erase_if(hulls, [](Range hull) { return hull.empty(); });
  std::ranges::sort(hulls);
  std::vector<Range> origins;
  for (const Range hull : hulls) {
    if (origins.empty() || hull.begin - origins.back().end > gap) origins.push_back(hull);
    origins.back().end = std::max(origins.back().end, hull.end);
  }
  return origins;
}

bool Reach::operator==(const Reach& other) const {
  return step_ == other.step_ && first_ == other.first_ &&
         (hulls_ == other.hulls_ || (hulls_ && other.hulls_ && *hulls_ == *other.hulls_));
}

}  // namespace cuboid
