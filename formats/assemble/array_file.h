#pragma once

#include <cstdint>
#include <span>

#include "core/base/geometry.h"
#include "formats/assemble/npy_header.h"
#include "formats/io/file.h"

namespace cuboid::formats {

enum class Order : uint8_t { kRowMajor, kColumnMajor };

// How a file holds every cell of a matrix.
struct ArrayLayout {
  Shape shape;
  Order order = Order::kRowMajor;
  Dtype dtype;  // by default, doubles
  int64_t offset_bytes = 0;
};

// Fills `values` with the region's cells in row-major order.
void ReadArrayRegion(const File& file, const ArrayLayout& layout, const Region& region,
                     std::span<double> values);

}  // namespace cuboid::formats
