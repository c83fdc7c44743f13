#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/geometry.h"
#include "core/base/host_device.h"
#include "core/data/element.h"

// Views of a device's memory. Only kernels and the device's libraries may follow their pointers.
namespace cuboid::gpu {

struct Cell {
  int64_t row, col;
};

struct DeviceMatrix {
  std::byte* data = nullptr;
  ElementType type = ElementType::kFloat64;
  bool column_major = false;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t stride = 0;  // elements from one row to the next, or one column if `column_major`

  constexpr Shape shape() const { return {rows, cols}; }
  constexpr int64_t cells() const { return rows * cols; }
  constexpr DeviceMatrix Transposed() const {
    return {data, type, !column_major, cols, rows, stride};
  }
  constexpr DeviceMatrix Window(const Region& window) const {
    std::byte* corner = data + Offset({window.rows.begin, window.cols.begin}) * SizeOf(type);
    return {corner, type, column_major, window.rows.size(), window.cols.size(), stride};
  }

  // The n-th cell in the order of memory, so that neighbouring threads touch neighbouring cells.
  constexpr Cell CellAt(int64_t n) const {
    return column_major ? Cell{n % rows, n / rows} : Cell{n / cols, n % cols};
  }
  constexpr int64_t Offset(Cell at) const {
    return column_major ? at.col * stride + at.row : at.row * stride + at.col;
  }
  CUBOID_HOST_DEVICE double Load(Cell at) const {
    return type == ElementType::kFloat32 ? reinterpret_cast<const float*>(data)[Offset(at)]
                                         : reinterpret_cast<const double*>(data)[Offset(at)];
  }
  CUBOID_HOST_DEVICE void Store(Cell at, double value) const {
    if (type == ElementType::kFloat32) {
      reinterpret_cast<float*>(data)[Offset(at)] = static_cast<float>(value);
    } else {
      reinterpret_cast<double*>(data)[Offset(at)] = value;
    }
  }
};

// Compressed sparse rows, all of them listed.
struct DeviceCsr {
  ElementType type = ElementType::kFloat64;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t cells = 0;
  int32_t* offsets = nullptr;
  int32_t* columns = nullptr;
  std::byte* values = nullptr;

  // The values as one row.
  constexpr DeviceMatrix stored() const { return {values, type, false, 1, cells, cells}; }
};

}  // namespace cuboid::gpu
