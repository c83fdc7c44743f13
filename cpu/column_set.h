#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <utility>
#include <vector>

#include "core/base/geometry.h"
#include "core/base/memory_pool.h"

namespace cuboid {

// The columns that a sparse row has met: a bit for each, and a bit for each word of those. Listing
// them in order skips 4096 absent columns at a time. Only very few are sorted instead.
class ColumnSet {
 public:
  ColumnSet(int64_t cols, MemoryPool& pool)
      : bits_(CeilDiv(cols, kWordBits), &pool),
        used_words_(CeilDiv(std::ssize(bits_), kWordBits), &pool),
        words_(bits_.size() + 1, &pool),
        columns_(cols + 1, &pool),
        most_sorted_(used_words_.size() / kWordsPerSortedColumn) {}

  void Insert(std::span<const uint32_t> columns) {
    if (inserted_ + columns.size() <= most_sorted_) {
      std::ranges::copy(columns, columns_.data() + inserted_);
    } else {
      if (inserted_ <= most_sorted_) SetBits({columns_.data(), inserted_});
      SetBits(columns);
    }
    inserted_ += columns.size();
  }

  // Empties the set. The ascending list lasts until the next call.
  std::span<const uint32_t> Take() {
    if (const size_t count = std::exchange(inserted_, 0); count <= most_sorted_) {
      const std::span few(columns_.data(), count);
      std::ranges::sort(few);
      return {few.begin(), std::ranges::unique(few).begin()};
    }
    uint32_t* words_end = words_.data();
    for (uint32_t n = 0; n < used_words_.size(); ++n) {
      if (used_words_[n] != 0) words_end = TakeBits(used_words_[n], n * kWordBits, words_end);
    }
    uint32_t* end = columns_.data();
    for (const uint32_t word : std::span(words_.data(), words_end)) {
      end = TakeBits(bits_[word], word * kWordBits, end);
    }
    return {columns_.data(), end};
  }

 private:
  static constexpr uint32_t kWordBits = 64;
  static constexpr int kAtOnce = 4;
  static constexpr size_t kWordsPerSortedColumn = 16;  // to scan in the same time

  void SetBits(std::span<const uint32_t> columns) {
    for (const uint32_t col : columns) {
      const uint32_t word = col / kWordBits;
      bits_[word] |= uint64_t{1} << (col % kWordBits);
      used_words_[word / kWordBits] |= uint64_t{1} << (word % kWordBits);
    }
  }

  // Clears the word and lists its bits. How many there are cannot be predicted, so it takes
  // `kAtOnce` without a branch, and may write one entry beyond the end.
  static uint32_t* TakeBits(uint64_t& word, uint32_t first, uint32_t* out) {
    uint64_t bits = std::exchange(word, 0);
    do {
#pragma GCC unroll 4
      for (int n = 0; n < kAtOnce; ++n) {
        *out = first + std::countr_zero(bits | uint64_t{1} << (kWordBits - 1));
        out += bits != 0 ? 1 : 0;
        bits &= bits - 1;
      }
    } while (bits != 0);
    return out;
  }

  std::pmr::vector<uint64_t> bits_;
  std::pmr::vector<uint64_t> used_words_;
  std::pmr::vector<uint32_t> words_;    // room to list those
  std::pmr::vector<uint32_t> columns_;  // holds those inserted, while they are few
  size_t most_sorted_;
  size_t inserted_ = 0;
};

}  // namespace cuboid
