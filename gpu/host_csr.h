#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/submatrix.h"

namespace cuboid::gpu {

// Compressed sparse rows on the host, in the form that a card takes: every row is listed.
struct HostCsr {
  // The stored cells of sparse slices and the non-zeros of dense ones. It copies nothing if the
  // submatrix is such a block already. Throws `DeviceFull` if a side is so long that listing its
  // rows would dwarf the work, or if there are too many cells for 32-bit indices.
  static HostCsr Of(Submatrix submatrix, ElementType type, MemoryPool& pool);

  HostCsr Rows(Range rows, MemoryPool& pool) const;
  int64_t cells() const { return std::ssize(columns); }

  Shape shape;
  ElementType type = ElementType::kFloat64;
  std::span<const uint32_t> offsets;
  std::span<const uint32_t> columns;
  std::span<const std::byte> values;
  std::vector<Buffer> owners;
};

// A buffer from a pool, which is aligned for any element.
template <typename T>
std::span<T> ElementsOf(const Buffer& buffer) {
  return {reinterpret_cast<T*>(buffer.data()), buffer.size() / sizeof(T)};
}

}  // namespace cuboid::gpu
