#include "client/cpp/matrix_receiver.h"

#include <algorithm>

#include "client/cpp/connection.h"
#include "cuboid/v1/cuboid.pb.h"

namespace cuboid::client {
namespace {

void RequireWellFormed(bool holds) {
  if (!holds) throw ConnectionError("it sent a matrix whose parts do not fit together");
}

int64_t SentLength(int64_t length, int64_t corner_size) {
  return corner_size > 0 ? std::min(length, 2 * corner_size) : length;
}

}  // namespace

MatrixReceiver::MatrixReceiver(MatrixHeader header, int32_t corner_size, ResultHandler& results)
    : header_(std::move(header)),
      sent_{SentLength(header_.shape.rows, corner_size),
            SentLength(header_.shape.cols, corner_size)},
      as_cells_(header_.kind == Kind::kSparse && corner_size <= 0),
      results_(results),
      type_(header_.type),
      unpacker_(header_.shape, type_) {
  RequireWellFormed(sent_.rows >= 0 && sent_.cols >= 0);
  header_.sent = sent_;
}

void MatrixReceiver::AddLabel(std::optional<std::vector<Label>>& labels, Label label) const {
  RequireWellFormed(!started_ && labels.has_value());
  labels->push_back(std::move(label));
}

void MatrixReceiver::Start() {
  if (std::exchange(started_, true)) return;
  RequireWellFormed(!header_.row_labels || std::ssize(*header_.row_labels) == sent_.rows);
  RequireWellFormed(!header_.col_labels || std::ssize(*header_.col_labels) == sent_.cols);
  results_.OnMatrixStart(std::move(header_));
}

void MatrixReceiver::AddDense(std::span<const double> values) {
  Start();
  dense_count_ += std::ssize(values);
  RequireWellFormed(!as_cells_ && static_cast<double>(dense_count_) <= sent_.area());
  results_.OnDenseValues(values);
}

void MatrixReceiver::AddSparse(std::span<const Cell> cells) {
  Start();
  RequireWellFormed(as_cells_);
  const Region whole = Region::Of(sent_);
  for (const auto& [row, col, value] : cells) {
    RequireWellFormed(std::pair(row, col) > last_cell_ && whole.rows.Contains(row) &&
                      whole.cols.Contains(col));
    last_cell_ = {row, col};
    results_.OnSparseCell(row, col, value);
  }
}

void MatrixReceiver::AddPacked(const v1::PackedCells& cells) {
  if (as_cells_) {
    AddSparse(unpacker_.Unpack(cells));
  } else {
    unpacked_.resize(cells.values().size() / SizeOf(type_));
    AddDense({unpacked_.data(), UnpackValues(cells, type_, unpacked_)});
  }
}

void MatrixReceiver::End() {
  Start();
  RequireWellFormed(as_cells_ || static_cast<double>(dense_count_) == sent_.area());
  results_.OnMatrixEnd();
}

}  // namespace cuboid::client
