#include "core/data/delta.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <ranges>
#include <tuple>
#include <utility>

namespace cuboid {
namespace {

std::pair<int64_t, int64_t> PlaceOf(const Edit& edit) { return {edit.row, edit.col}; }

// Unlike the value, its bits tell -0 from 0, and NaN equals itself.
auto BitsOf(const Edit& edit) {
  return std::tuple(PlaceOf(edit), edit.value.has_value(),
                    std::bit_cast<uint64_t>(edit.value.value_or(0)));
}

Edits Overruled(std::span<const Edit> older, std::span<const Edit> newer) {
  Edits both;
  both.reserve(older.size() + newer.size());
  std::ranges::set_union(newer, older, std::back_inserter(both), {}, PlaceOf, PlaceOf);
  return both;
}

Edits Flattened(std::span<const DeltaRun> runs, Range rows = {0, kMaxAxisLength}) {
  Edits all;
  for (const DeltaRun& run : std::views::reverse(runs)) {
    all = Overruled({std::ranges::lower_bound(*run.edits, rows.begin, {}, &Edit::row),
                     std::ranges::lower_bound(*run.edits, rows.end, {}, &Edit::row)},
                    all);
  }
  return all;
}

}  // namespace

int64_t Delta::size() const {
  int64_t count = 0;
  for (const DeltaRun& run : runs) count += std::ssize(*run.edits);
  return count;
}

const Edit* Delta::Find(int64_t row, int64_t col) const {
  for (const DeltaRun& run : std::views::reverse(runs)) {
    const auto found = std::ranges::equal_range(*run.edits, std::pair(row, col), {}, PlaceOf);
    if (!found.empty()) return &found.front();
  }
  return nullptr;
}

Edits Delta::In(const Region& window) const {
  Edits edits = Flattened(runs, window.rows);
  std::erase_if(edits, [&](const Edit& edit) { return !window.cols.Contains(edit.col); });
  return edits;
}

std::optional<Edits> Delta::Since(std::span<const DeltaRun> older) const {
  if (std::ranges::equal(runs, older, {}, &DeltaRun::edits, &DeltaRun::edits)) return Edits();
  const Edits then = Flattened(older);
  const Edits now = Flattened(runs);
  if (!std::ranges::includes(now, then, {}, PlaceOf, PlaceOf)) return std::nullopt;
  Edits fresh;
  std::ranges::set_difference(now, then, std::back_inserter(fresh), {}, BitsOf, BitsOf);
  return fresh;
}

void Delta::Append(Edits edits) {
  // Writing so few again costs less than one more object does.
  constexpr size_t kSmallestRun = 32;
  if (edits.empty()) return;
  while (!runs.empty() && runs.back().edits->size() <= std::max(2 * edits.size(), kSmallestRun)) {
    edits = Overruled(*runs.back().edits, edits);
    runs.pop_back();
  }
  runs.push_back({std::make_shared<const Edits>(std::move(edits))});
}

Matrix BaseOf(Matrix matrix) {
  if (const auto delta = std::exchange(matrix.delta, nullptr))
    matrix.type.shape = delta->base_shape;
  matrix.type.row_labels = matrix.type.col_labels = nullptr;
  return matrix;
}

}  // namespace cuboid
