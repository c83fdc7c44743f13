#include "cpu/cell_reader.h"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "cpu/walk.h"

namespace cuboid {
namespace {

// Sets `out`, which is zero, where these cells of one row are at the positions.
template <typename From, typename T>
void LookUp(const SparseView<From>& view, Range cells, std::span<const Position> positions,
            T* out) {
  constexpr int64_t kMostMergedPerPosition = 8;
  const int64_t count = std::ssize(positions);
  // A long row is met by many strips.
  if (cells.size() > kStripCells) {
    cells = {FirstFrom(view.columns, positions.front().col, cells),
             FirstFrom(view.columns, positions.back().col + 1, cells)};
  }
  int64_t c = cells.begin;
  if (cells.size() > kMostMergedPerPosition * count) {
    for (int64_t n = 0; n < count; ++n) {
      c = FirstFrom(view.columns, positions[n].col, {c, cells.end});
      if (c < cells.end && view.columns[c] == positions[n].col)
        out[n] = static_cast<T>(view.values[c]);
    }
    return;
  }
  // A merge in which no branch depends on a column.
  for (int64_t n = 0; n < count && c < cells.end;) {
    const uint32_t wanted = positions[n].col;
    const uint32_t stored = view.columns[c];
    T ignored;
    *(wanted == stored ? out + n : &ignored) = static_cast<T>(view.values[c]);
    n += static_cast<int64_t>(wanted <= stored);
    c += static_cast<int64_t>(stored <= wanted);
  }
}

}  // namespace

template <typename T>
CellReader<T>::CellReader(Block block, Shape shape, MemoryPool& pool)
    : block_(std::move(block)),
      shape_(shape),
      row_step_(block_.shape().rows == shape.rows ? 1 : 0),
      col_step_(block_.shape().cols == shape.cols ? 1 : 0),
      strip_(pool.Allocate(kStripCells * sizeof(T))) {
  CUBOID_CHECK(row_step_ == 1 || block_.shape().rows == 1);
  CUBOID_CHECK(col_step_ == 1 || block_.shape().cols == 1);
}

template <typename T>
const T* CellReader<T>::Read(Range cells) {
  return WithElement(block_.type(), [&]<typename From>() -> const T* {
    const From* values = block_.dense<From>().data;
    if (block_.shape() == shape_) {
      if constexpr (std::is_same_v<From, T>) return values + cells.begin;
      std::copy_n(values + cells.begin, cells.size(), strip());
    } else if (block_.cells() == 1) {
      std::fill_n(strip(), cells.size(), static_cast<T>(*values));
    } else {
      ReadBroadcast<From>(cells);
    }
    return strip();
  });
}

template <typename T>
template <typename From>
void CellReader<T>::ReadBroadcast(Range cells) {
  const From* values = block_.dense<From>().data;
  int64_t row = cells.begin / shape_.cols;
  int64_t col = cells.begin % shape_.cols;
  for (int64_t done = 0; done < cells.size(); ++row, col = 0) {
    const int64_t count = std::min(shape_.cols - col, cells.size() - done);
    if (col_step_ == 0) {
      std::fill_n(strip() + done, count, static_cast<T>(values[row]));
    } else {
      std::copy_n(values + col, count, strip() + done);
    }
    done += count;
  }
}

template <typename T>
const T* CellReader<T>::Read(std::span<const Position> positions) {
  WithElement(block_.type(), [&]<typename From>() {
    if (block_.kind() == Kind::kSparse) {
      ReadSparse<From>(positions);
      return;
    }
    const DenseView<const From> dense = block_.dense<From>();
    std::ranges::transform(positions, strip(), [&](Position at) {
      return static_cast<T>(dense.Row(at.row * row_step_)[at.col * col_step_]);
    });
  });
  return strip();
}

template <typename T>
template <typename From>
void CellReader<T>::ReadSparse(std::span<const Position> positions) {
  const SparseView<From> view = block_.sparse<From>();
  T* out = strip();
  while (!positions.empty()) {
    const int64_t row = positions.front().row;
    const auto in_row =
        std::span(positions.begin(),
                  std::ranges::find_if(positions, [row](Position at) { return at.row != row; }));
    const Range listed = view.Listed({row * row_step_, row * row_step_ + 1});
    const Range cells{view.offsets[listed.begin], view.offsets[listed.end]};
    const bool spreads = col_step_ == 0 && !cells.empty();
    std::fill_n(out, in_row.size(), spreads ? static_cast<T>(view.values[cells.begin]) : T{0});
    if (col_step_ == 1) LookUp(view, cells, in_row, out);
    out += in_row.size();
    positions = positions.subspan(in_row.size());
  }
}

template class CellReader<float>;
template class CellReader<double>;

}  // namespace cuboid
