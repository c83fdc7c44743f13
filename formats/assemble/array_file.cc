#include "formats/assemble/array_file.h"

#include <algorithm>
#include <vector>

namespace cuboid::formats {
namespace {

// Hands over the bytes of each row of `window`, in a row-major array `width` elements wide.
// Reading through a short gap between two rows is cheaper than another system call.
template <typename Body>
void ReadRows(const File& file, const ArrayLayout& layout, const Region& window, int64_t width,
              const Body& consume) {
  constexpr int64_t kShortGapBytes = 4096;
  constexpr int64_t kReadBytes = int64_t{1} << 20;
  const int64_t stride = width * layout.dtype.bytes;
  const int64_t row_bytes = window.cols.size() * layout.dtype.bytes;
  const int64_t corner =
      layout.offset_bytes + window.rows.begin * stride + window.cols.begin * layout.dtype.bytes;
  const int64_t rows_per_read =
      stride - row_bytes <= kShortGapBytes ? CeilDiv(kReadBytes, stride) : 1;
  std::vector<char> raw;
  for (int64_t first = 0; first < window.rows.size(); first += rows_per_read) {
    const int64_t rows = std::min(rows_per_read, window.rows.size() - first);
    raw.resize((rows - 1) * stride + row_bytes);
    file.ReadAllAt(corner + first * stride, std::as_writable_bytes(std::span(raw)));
    for (int64_t n = 0; n < rows; ++n) consume(first + n, &raw[n * stride]);
  }
}

}  // namespace

void ReadArrayRegion(const File& file, const ArrayLayout& layout, const Region& region,
                     std::span<double> values) {
  if (region.empty()) return;
  const int64_t rows = region.rows.size();
  const int64_t cols = region.cols.size();
  if (layout.order == Order::kRowMajor) {
    ReadRows(file, layout, region, layout.shape.cols, [&](int64_t i, const char* raw) {
      layout.dtype.Decode(raw, values.subspan(i * cols, cols), file.data_file());
    });
    return;
  }
  std::vector<double> column(rows);
  ReadRows(file, layout, region.Transposed(), layout.shape.rows, [&](int64_t j, const char* raw) {
    layout.dtype.Decode(raw, column, file.data_file());
    for (int64_t i = 0; i < rows; ++i) values[i * cols + j] = column[i];
  });
}

}  // namespace cuboid::formats
