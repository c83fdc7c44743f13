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

bool DensePatchesCover(const Mosaic& mosaic, const Region& window) {
  int64_t uncovered = window.rows.size() * window.cols.size();
  for (const Patch& patch : mosaic.patches) {
    const Shape part = patch.overlay.target().Intersect(window).shape();
    if (patch.block.kind() == Kind::kDense) uncovered -= part.rows * part.cols;
  }
  return uncovered == 0;
}

}  // namespace

template <typename T>
void Paint(const Mosaic& mosaic, const Region& window, DenseView<T> out) {
  if (!DensePatchesCover(mosaic, window)) {
    for (int64_t i = 0; i < out.rows; ++i) std::fill_n(out.Row(i), out.cols, T{0});
  }
  for (const Patch& patch : mosaic.patches) {
    const Overlay overlay = patch.overlay.Within(window);
    if (overlay.window.empty()) continue;
    if (patch.block.kind() == Kind::kSparse) {
      ForEachLaidCell<T>(patch.block, overlay,
                         [out](int64_t row, int64_t col, T value) { out.Row(row)[col] = value; });
      continue;
    }
    WithElement(patch.block.type(), [&]<typename From>() {
      const DenseView<const From> in = patch.block.dense<From>().Window(overlay.window);
      if (overlay.transposed) {
        Transfer(in, /*transposed=*/true, out.Window(overlay.target()),
                 [](T& cell, From value) { cell = static_cast<T>(value); });
      } else {
        Copy(in, out.Window(overlay.target()));
      }
    });
  }
}

template void Paint(const Mosaic&, const Region&, DenseView<float>);
template void Paint(const Mosaic&, const Region&, DenseView<double>);

}  // namespace cuboid
