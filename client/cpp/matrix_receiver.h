#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "client/cpp/results.h"
#include "proto/packed_cells.h"

namespace cuboid::client {

// Passes one matrix on to a handler, labels first. Throws a `ConnectionError` rather than pass on
// parts that do not fit the header, so that a handler may index by them.
class MatrixReceiver {
 public:
  // The label lists of `header` are present but empty, and its `sent` is worked out here.
  MatrixReceiver(MatrixHeader header, int32_t corner_size, ResultHandler& results);

  void AddRowLabel(Label label) { AddLabel(header_.row_labels, std::move(label)); }
  void AddColLabel(Label label) { AddLabel(header_.col_labels, std::move(label)); }
  void AddDense(std::span<const double> values);
  void AddSparse(std::span<const Cell> cells);
  void AddPacked(const v1::PackedCells& cells);
  void End();

 private:
  void AddLabel(std::optional<std::vector<Label>>& labels, Label label) const;
  void Start();

  MatrixHeader header_;
  Shape sent_;
  bool as_cells_;  // rather than as dense values
  ResultHandler& results_;
  ElementType type_;
  CellUnpacker unpacker_;
  std::vector<double> unpacked_;
  bool started_ = false;
  int64_t dense_count_ = 0;
  std::pair<int64_t, int64_t> last_cell_ = {-1, 0};
};

}  // namespace cuboid::client
