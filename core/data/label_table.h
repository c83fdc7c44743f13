#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "core/base/hash.h"
#include "core/data/labels.h"

namespace cuboid {

// The positions of labels, in a hash table with open addressing. It is read and filled in batches,
// whose slots wait for memory together.
template <typename T>
class LabelTable {
 public:
  // The labels must outlive it.
  explicit LabelTable(const std::vector<T>& labels)
      : labels_(labels), slots_(PowerOfTwoAtLeast(2 * std::ssize(labels) + 1), Labels::kNotFound) {
    ForEachSlot(labels, [&](int64_t at, size_t slot) { slots_[slot] = at; });
  }

  // Calls `visit(at, position)` for each of `sought` that it has.
  void FindEach(const std::vector<T>& sought, const auto& visit) const {
    ForEachSlot(sought, [&](int64_t at, size_t slot) {
      if (slots_[slot] != Labels::kNotFound) visit(at, slots_[slot]);
    });
  }

 private:
  // With the slot that has the label, or else would get it.
  void ForEachSlot(const std::vector<T>& sought, const auto& visit) const {
    constexpr int64_t kBatch = 32;
    const size_t mask = slots_.size() - 1;
    std::array<size_t, kBatch> starts{};
    for (int64_t first = 0; first < std::ssize(sought); first += kBatch) {
      const int64_t count = std::min(kBatch, std::ssize(sought) - first);
      for (int64_t n = 0; n < count; ++n) {
        starts[n] = Mix(std::hash<T>()(sought[first + n])) & mask;
        __builtin_prefetch(&slots_[starts[n]]);
      }
      for (int64_t n = 0; n < count; ++n)
        __builtin_prefetch(labels_.data() + std::max<int64_t>(slots_[starts[n]], 0));
      for (int64_t n = 0; n < count; ++n) {
        size_t slot = starts[n];
        while (slots_[slot] != Labels::kNotFound && labels_[slots_[slot]] != sought[first + n])
          slot = (slot + 1) & mask;
        visit(first + n, slot);
      }
    }
  }

  const std::vector<T>& labels_;
  std::vector<int64_t> slots_;
};

}  // namespace cuboid
