#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/base/geometry.h"
#include "core/base/memory_pool.h"
#include "core/data/packed_array.h"

namespace cuboid {

// One of a block's arrays, plain or packed: its indices as `uint32_t`, or its values.
template <typename T>
struct StoredArray {
  int64_t size = 0;
  const T* plain = nullptr;  // null if it is packed
  PackedArray packed;
  // What packed numbers stand for, if they are values: places in a dictionary, or else multiples.
  const T* dictionary = nullptr;
  T unit = 1;

  // These frames of a packed one. `out` has room for `PackedArray::kLanes` more than they hold.
  void Widen(Range frames, T* out) const;
};

// Reads stretches of such an array. Packed ones are widened, frame by frame, into room that stays
// in the cache. No frame is widened twice while the stretches advance.
template <typename T>
class ArrayReader {
 public:
  ArrayReader(const StoredArray<T>& array, MemoryPool& pool) : array_(array), pool_(&pool) {}

  const StoredArray<T>& array() const { return array_; }

  // Good until the next call.
  std::span<const T> Read(Range range) {
    const auto size = static_cast<size_t>(range.size());
    if (array_.plain != nullptr) return {array_.plain + range.begin, size};
    if (range.empty()) return {};
    if (range.begin < held_.begin || range.end > held_.end) Hold(range);
    return {room() + (range.begin - held_.begin), size};
  }

 private:
  T* room() const { return reinterpret_cast<T*>(room_.data()); }
  void Hold(Range range);

  StoredArray<T> array_;
  MemoryPool* pool_;
  Buffer room_;
  Range held_;  // it ends with a frame
};

}  // namespace cuboid
