#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/data/matrix_source.h"

namespace cuboid::v1 {
class Labels;
class MatrixStart;
class PackedCells;
}  // namespace cuboid::v1

// Matrices as they travel between a client and the server, in either direction.
namespace cuboid {

// Labels are left empty. Throws an `Error` for an impossible shape or an unknown type.
MatrixHeader FromProto(const v1::MatrixStart& start);
v1::MatrixStart ToProto(const MatrixHeader& header);

inline constexpr int64_t kMessageBytes = 1 << 20;

// Hands over the labels, a message at a time.
void PackLabels(const Labels& labels, const std::function<void(v1::Labels&)>& send);

void PackValues(std::span<const double> values, ElementType type, v1::PackedCells& out);
// The cells are in row-major order.
void PackCells(std::span<const Cell> cells, const MatrixHeader& header, v1::PackedCells& out);

// Fills the start of `out`, and tells how much. Throws an `Error` if they do not fit.
size_t UnpackValues(const v1::PackedCells& in, ElementType type, std::span<double> out);

// Reads the messages of one pass over a sparse matrix. Throws an `Error` rather than give a cell
// that is out of order or outside the matrix.
class CellUnpacker {
 public:
  // Unless it is `with_values`, all cells are 0.
  CellUnpacker(Shape shape, ElementType type, bool with_values = true)
      : shape_(shape), type_(type), with_values_(with_values) {}

  // The result lasts until the next call.
  std::span<const Cell> Unpack(const v1::PackedCells& in);

 private:
  template <typename Value, typename Column>
  void UnpackAs(const v1::PackedCells& in);

  Shape shape_;
  ElementType type_;
  bool with_values_;
  int64_t row_ = 0, col_ = -1;  // of the last cell
  std::vector<Cell> cells_;
};

}  // namespace cuboid
