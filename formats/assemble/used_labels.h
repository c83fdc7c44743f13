#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/data/matrix_source.h"

namespace cuboid::formats {

// What triplets lose of one axis's labels: those without a cell, and any order but the sorted one.
class UsedLabels {
 public:
  // `labels` must outlive it.
  UsedLabels(const std::optional<Labels>& labels, int64_t Cell::* axis)
      : labels_(&labels), axis_(axis), used_(labels ? labels->size() : 0) {}

  void Note(std::span<const Cell> cells) {
    if (used_.empty()) return;
    for (const Cell& cell : cells) used_[cell.*axis_] = true;
  }

  int64_t unused() const { return std::ranges::count(used_, false); }
  bool sorted() const {
    const std::optional<Labels>& labels = *labels_;
    return !labels || (labels->are_strings() ? std::ranges::is_sorted(labels->strings())
                                             : std::ranges::is_sorted(labels->integers()));
  }

 private:
  const std::optional<Labels>* labels_;
  int64_t Cell::* axis_;
  std::vector<bool> used_;
};

}  // namespace cuboid::formats
