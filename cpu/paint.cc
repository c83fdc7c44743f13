#include "cpu/paint.h"

#include <algorithm>

#include "cpu/transfer.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

template <typename From, typename T>
void Copy(DenseView<const From> in, DenseView<T> out) {
  if (in.stride == in.cols && out.stride == out.cols) {
    std::copy_n(in.data, in.rows * in.cols, out.data);
    return;
  }
  for (int64_t i = 0; i < in.rows; ++i) std::copy_n(in.Row(i), in.cols, out.Row(i));
}

bool DenseSlicesCover(const Submatrix& submatrix, const Region& window) {
  int64_t uncovered = window.rows.size() * window.cols.size();
  for (const BlockSlice& slice : submatrix.slices) {
    const Shape part = slice.mapping.target().Intersect(window).shape();
    if (slice.block.kind() == Kind::kDense) uncovered -= part.rows * part.cols;
  }
  return uncovered == 0;
}

}  // namespace

template <typename T>
void Paint(const Submatrix& submatrix, const Region& window, DenseView<T> out) {
  if (!DenseSlicesCover(submatrix, window)) {
    for (int64_t i = 0; i < out.rows; ++i) std::fill_n(out.Row(i), out.cols, T{0});
  }
  for (const BlockSlice& slice : submatrix.slices) {
    const WindowMap mapping = slice.mapping.Within(window);
    if (mapping.window.empty()) continue;
    if (slice.block.kind() == Kind::kSparse) {
      ForEachLaidCell<T>(slice.block, mapping,
                         [out](int64_t row, int64_t col, T value) { out.Row(row)[col] = value; });
      continue;
    }
    WithElement(slice.block.type(), [&]<typename From>() {
      const DenseView<const From> in = slice.block.dense<From>().Window(mapping.window);
      if (mapping.transposed) {
        Transfer(in, /*transposed=*/true, out.Window(mapping.target()),
                 [](T& cell, From value) { cell = static_cast<T>(value); });
      } else {
        Copy(in, out.Window(mapping.target()));
      }
    });
  }
}

template void Paint(const Submatrix&, const Region&, DenseView<float>);
template void Paint(const Submatrix&, const Region&, DenseView<double>);

}  // namespace cuboid
