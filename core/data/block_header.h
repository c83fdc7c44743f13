#pragma once

#include <cstdint>

#include "core/base/memory_pool.h"
#include "core/data/element.h"

namespace cuboid {

// How a sparse block's arrays are stored. The numbers are part of the disk format.
enum class Encoding : uint8_t {
  kPlain = 0,
  // In all others, each array of indices is a `PackedArray`.
  kPackedIndices = 1,
  kFixedPoint = 2,  // the values too, as multiples of a power of two
  kDictionary = 3,  // the values too, as places in a list of them
};

// The first bytes of a block (docs/storage.md). Its values follow, and then its indices.
struct alignas(MemoryPool::kAlignment) BlockHeader {
  // What is added to the multiples of `kFixedPoint`, so that none is negative.
  static constexpr int32_t kFixedPointBias = 1 << 30;
  static constexpr int kMostFractionBits = 8;

  int64_t rows = 0;
  int64_t cols = 0;
  int64_t cells = 0;
  int64_t listed_rows = 0;  // sparse only; fewer than `rows` if doubly compressed
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  Encoding encoding = Encoding::kPlain;
  uint8_t fraction_bits = 0;
  uint32_t dictionary_size = 0;
  int64_t packed_value_bytes = 0;  // with the dictionary
  int64_t packed_index_bytes = 0;
  int64_t unused = 0;  // so that no padding byte of the heap is ever stored

  bool packs_indices() const { return encoding != Encoding::kPlain; }
  bool packs_values() const { return encoding > Encoding::kPackedIndices; }
  int64_t row_id_count() const { return listed_rows == rows ? 0 : listed_rows; }
  // Columns, offsets and row ids.
  int64_t index_count() const {
    return kind == Kind::kDense ? 0 : cells + listed_rows + 1 + row_id_count();
  }

  int64_t values_end() const {
    return int64_t{sizeof(BlockHeader)} +
           (packs_values() ? packed_value_bytes : cells * SizeOf(type));
  }
  int64_t index_bytes() const {
    return packs_indices() ? packed_index_bytes : index_count() * int64_t{sizeof(uint32_t)};
  }
  int64_t block_bytes() const { return values_end() + index_bytes(); }
};

}  // namespace cuboid
