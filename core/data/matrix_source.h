#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "core/base/geometry.h"
#include "core/data/element.h"
#include "core/data/labels.h"
#include "core/data/triplet_schema.h"

namespace cuboid {

struct Cell {
  int64_t row = 0;
  int64_t col = 0;
  double value = 0;

  bool operator==(const Cell&) const = default;
};

struct MatrixHeader {
  Shape shape;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  int64_t stored_cells = 0;  // of a sparse matrix
  std::optional<Labels> row_labels;
  std::optional<Labels> col_labels;
  TripletSchema schema;  // of a file
};

// A matrix on its way into or out of the database, pulled piece by piece: a file that is being
// read, or a matrix on the workers that is being written to a file or to a client.
// Values are doubles whatever the element type; every float32 is one exactly.
class MatrixSource {
 public:
  virtual ~MatrixSource() = default;

  virtual const MatrixHeader& header() const = 0;

  // Dense only: fills `values` with the region's cells in row-major order. Any order of regions
  // works; top to bottom is the fastest.
  virtual void ReadRegion(const Region& region, std::span<double> values) = 0;

  // Sparse only: hands over every stored cell once, in row-major order, a batch at a time.
  // It can be called again for another pass.
  virtual void ScanCells(const std::function<void(std::span<const Cell>)>& consume) = 0;
  // The same, for a caller that ignores the values.
  virtual void ScanPlaces(const std::function<void(std::span<const Cell>)>& consume) {
    ScanCells(consume);
  }
};

}  // namespace cuboid
