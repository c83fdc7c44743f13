#include "proto/packed_cells.h"

#include <cstring>
#include <string>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "cuboid/v1/cuboid.pb.h"

namespace cuboid {
namespace {

[[noreturn]] void Fail(std::string_view fault) {
  throw Error(ErrorCode::kArgument, Format("the cells of a matrix are malformed: {}", fault));
}

// An array in a message, which promises no alignment.
template <typename T>
class Array {
 public:
  explicit Array(const std::string& bytes) : data_(bytes.data()), size_(bytes.size() / sizeof(T)) {
    if (bytes.size() % sizeof(T) != 0) Fail("an array ends inside an element");
  }

  size_t size() const { return size_; }
  T operator[](size_t n) const {
    T element;
    std::memcpy(&element, data_ + n * sizeof(T), sizeof(T));
    return element;
  }

 private:
  const char* data_;
  size_t size_;
};

template <typename T>
void Pack(const auto& items, const auto& field, std::string& out) {
  out.resize(items.size() * sizeof(T));
  for (char* next = out.data(); const auto& item : items) {
    const auto element = static_cast<T>(std::invoke(field, item));
    std::memcpy(next, &element, sizeof(T));
    next += sizeof(T);
  }
}

bool HasWideColumns(Shape shape) { return shape.cols > int64_t{1} << 32; }

}  // namespace

MatrixHeader FromProto(const v1::MatrixStart& start) {
  constexpr Range kLengths{0, kMaxAxisLength + 1};
  MatrixHeader header{
      .shape = {start.rows(), start.cols()},
      .kind = start.sparse() ? Kind::kSparse : Kind::kDense,
      .type = start.element_type() == v1::FLOAT32 ? ElementType::kFloat32 : ElementType::kFloat64,
      .stored_cells = start.stored_cells()};
  if (!kLengths.Contains(start.rows()) || !kLengths.Contains(start.cols()))
    throw Error(ErrorCode::kShape, Format("no matrix can be {}", FormatShape(header.shape)));
  if (!v1::ElementType_IsValid(start.element_type()))
    throw Error(ErrorCode::kArgument, "a matrix has an unknown element type");
  return header;
}

v1::MatrixStart ToProto(const MatrixHeader& header) {
  v1::MatrixStart start;
  start.set_rows(header.shape.rows);
  start.set_cols(header.shape.cols);
  start.set_element_type(header.type == ElementType::kFloat32 ? v1::FLOAT32 : v1::FLOAT64);
  start.set_sparse(header.kind == Kind::kSparse);
  start.set_stored_cells(header.stored_cells);
  start.set_has_row_labels(header.row_labels.has_value());
  start.set_has_col_labels(header.col_labels.has_value());
  return start;
}

void PackLabels(const Labels& labels, const std::function<void(v1::Labels&)>& send) {
  constexpr int64_t kBytesBesideText = 10;
  for (int64_t at = 0, end = labels.size(); at < end;) {
    v1::Labels out;
    for (int64_t bytes = 0; at < end && bytes < kMessageBytes; ++at) {
      bytes += kBytesBesideText;
      if (labels.are_strings()) {
        out.add_strings(labels.strings()[at]);
        bytes += std::ssize(labels.strings()[at]);
      } else {
        out.add_integers(labels.integers()[at]);
      }
    }
    send(out);
  }
}

void PackValues(std::span<const double> values, ElementType type, v1::PackedCells& out) {
  WithElement(type, [&]<typename T>() { Pack<T>(values, std::identity(), *out.mutable_values()); });
}

void PackCells(std::span<const Cell> cells, const MatrixHeader& header, v1::PackedCells& out) {
  WithElement(header.type,
              [&]<typename T>() { Pack<T>(cells, &Cell::value, *out.mutable_values()); });
  if (HasWideColumns(header.shape)) {
    Pack<uint64_t>(cells, &Cell::col, *out.mutable_cols());
  } else {
    Pack<uint32_t>(cells, &Cell::col, *out.mutable_cols());
  }
  struct Run {
    int64_t row;
    uint32_t count;
  };
  std::vector<Run> runs;
  for (const Cell& cell : cells) {
    if (runs.empty() || runs.back().row != cell.row) runs.push_back({cell.row, 0});
    ++runs.back().count;
  }
  Pack<int64_t>(runs, &Run::row, *out.mutable_rows());
  Pack<uint32_t>(runs, &Run::count, *out.mutable_counts());
}

size_t UnpackValues(const v1::PackedCells& in, ElementType type, std::span<double> out) {
  return WithElement(type, [&]<typename T>() {
    const Array<T> values(in.values());
    if (values.size() > out.size()) Fail("there are too many values");
    for (size_t n = 0; n < values.size(); ++n) out[n] = values[n];
    return values.size();
  });
}

template <typename Value, typename Column>
void CellUnpacker::UnpackAs(const v1::PackedCells& in) {
  const Array<Value> values(in.values());
  const Array<Column> cols(in.cols());
  const Array<int64_t> rows(in.rows());
  const Array<uint32_t> counts(in.counts());
  size_t total = 0;
  for (size_t n = 0; n < counts.size(); ++n) total += counts[n];
  if (rows.size() != counts.size() || total != cols.size() ||
      (with_values_ && values.size() != total)) {
    Fail("the lengths of its arrays disagree");
  }
  cells_.resize(total);
  size_t at = 0;
  for (size_t n = 0; n < rows.size(); ++n) {
    const int64_t row = rows[n];
    if (row < row_ || row >= shape_.rows) Fail(Format("row {} is out of order or of range", row));
    int64_t last = row == row_ ? col_ : -1;
    for (const size_t end = at + counts[n]; at < end; ++at) {
      const auto col = static_cast<int64_t>(cols[at]);
      if (col <= last || col >= shape_.cols)
        Fail(Format("in row {}, column {} is repeated, out of order or of range", row, col));
      cells_[at] = {row, last = col, with_values_ ? values[at] : 0.0};
    }
    row_ = row;
    col_ = last;
  }
}

std::span<const Cell> CellUnpacker::Unpack(const v1::PackedCells& in) {
  WithElement(type_, [&]<typename T>() {
    HasWideColumns(shape_) ? UnpackAs<T, uint64_t>(in) : UnpackAs<T, uint32_t>(in);
  });
  return cells_;
}

}  // namespace cuboid
