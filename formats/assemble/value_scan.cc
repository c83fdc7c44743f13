#include "formats/assemble/value_scan.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "formats/io/file.h"

namespace cuboid::formats {
namespace {

using Consumer = std::function<void(std::span<const double>)>;

constexpr int64_t kTileSide = 1024;
constexpr int64_t kTileValues = kTileSide * kTileSide;
// Rows up to this long cross so few blocks that they are read whole.
constexpr int64_t kShortRowValues = 4 * kTileSide;

// A tile's other side: a power of two, so that tiles do not straddle blocks.
int64_t SideAcross(int64_t side) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(kTileValues / side)));
}

// The matrix, or for column-major order its transpose, so that a scan always goes by row.
class Oriented {
 public:
  Oriented(MatrixSource& matrix, Order order)
      : matrix_(&matrix), transposed_(order == Order::kColumnMajor) {}

  Shape shape() const {
    return transposed_ ? matrix_->header().shape.Transposed() : matrix_->header().shape;
  }

  // The values last until the next call.
  std::span<const double> Read(const Region& region) {
    const auto [rows, cols] = region.shape();
    read_.resize(rows * cols);
    matrix_->ReadRegion(transposed_ ? region.Transposed() : region, read_);
    if (!transposed_) return read_;
    turned_.resize(read_.size());
    for (int64_t j = 0; j < cols; ++j) {
      for (int64_t i = 0; i < rows; ++i) turned_[i * cols + j] = read_[j * rows + i];
    }
    return turned_;
  }

 private:
  MatrixSource* matrix_;
  bool transposed_;
  std::vector<double> read_;
  std::vector<double> turned_;
};

void ScanWholeRows(Oriented& matrix, const Consumer& consume) {
  const Shape shape = matrix.shape();
  const int64_t height = SideAcross(shape.cols);
  for (int64_t top = 0; top < shape.rows; top += height) {
    consume(matrix.Read({{top, std::min(top + height, shape.rows)}, {0, shape.cols}}));
  }
}

void ScanTiles(Oriented& matrix, const DataFile& file, const Consumer& consume) {
  constexpr int64_t kBatchValues = int64_t{1} << 15;
  const Shape shape = matrix.shape();
  const int64_t width = SideAcross(std::min(shape.rows, kTileSide));
  File band(file, File::Mode::kScratch);
  std::vector<double> batch;
  for (int64_t top = 0; top < shape.rows; top += kTileSide) {
    const Range rows{top, std::min(top + kTileSide, shape.rows)};
    for (int64_t left = 0; left < shape.cols; left += width) {
      const Range cols{left, std::min(left + width, shape.cols)};
      const std::span<const double> tile = matrix.Read({rows, cols});
      for (int64_t i = 0; i < rows.size(); ++i) {
        band.WriteAt((i * shape.cols + left) * sizeof(double),
                     std::as_bytes(tile.subspan(i * cols.size(), cols.size())));
      }
    }
    const int64_t count = rows.size() * shape.cols;
    for (int64_t first = 0; first < count; first += kBatchValues) {
      batch.resize(std::min(kBatchValues, count - first));
      band.ReadAllAt(first * sizeof(double), std::as_writable_bytes(std::span(batch)));
      consume(batch);
    }
  }
}

}  // namespace

void ScanValues(MatrixSource& matrix, Order order, const DataFile& file, const Consumer& consume) {
  Oriented oriented(matrix, order);
  const Shape shape = oriented.shape();
  if (shape.empty()) return;
  if (shape.cols <= kShortRowValues || shape.area() <= kTileValues) {
    ScanWholeRows(oriented, consume);
  } else {
    ScanTiles(oriented, file, consume);
  }
}

void ScanAsCells(MatrixSource& matrix, Order order, const DataFile& file,
                 const std::function<void(std::span<const Cell>)>& consume) {
  if (matrix.header().kind == Kind::kSparse) {
    matrix.ScanCells([&](std::span<const Cell> cells) {
      for (size_t at = 0; at < cells.size(); at += kScanBatchCells) {
        consume(cells.subspan(at, std::min(kScanBatchCells, cells.size() - at)));
      }
    });
    return;
  }
  const int64_t length = Oriented(matrix, order).shape().cols;
  int64_t major = 0;
  int64_t minor = 0;
  std::vector<Cell> batch;
  ScanValues(matrix, order, file, [&](std::span<const double> values) {
    for (const double value : values) {
      batch.push_back(order == Order::kRowMajor ? Cell{major, minor, value}
                                                : Cell{minor, major, value});
      if (++minor == length) {
        minor = 0;
        ++major;
      }
      if (batch.size() < kScanBatchCells) continue;
      consume(batch);
      batch.clear();
    }
  });
  if (!batch.empty()) consume(batch);
}

}  // namespace cuboid::formats
