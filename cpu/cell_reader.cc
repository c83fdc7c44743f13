#include "cpu/cell_reader.h"

#include <algorithm>
#include <limits>
#include <type_traits>
#include <utility>

#include "cpu/walk.h"

namespace cuboid {
namespace {

// A row is searched if it has more than this many cells for each that is wanted.
constexpr int64_t kMostPassedPerCell = 8;

// Both set `out`, which is zero, where these cells of one row are in the columns.
template <typename From, typename T>
void ReadBySearching(const SparseView<From>& view, Range cells, std::span<const uint32_t> columns,
                     T* out) {
  for (size_t n = 0; n < columns.size(); ++n) {
    const int64_t c = cells.begin = FirstFrom(view.columns, columns[n], cells);
    if (c < cells.end && view.columns[c] == columns[n]) out[n] = static_cast<T>(view.values[c]);
  }
}

// No branch depends on a column.
template <typename From, typename T>
void ReadByMerging(const SparseView<From>& view, Range cells, std::span<const uint32_t> columns,
                   T* out) {
  for (int64_t n = 0, c = cells.begin; n < std::ssize(columns) && c < cells.end;) {
    const uint32_t wanted = columns[n];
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
      strip_(pool.Allocate(kStripCells * sizeof(T))),
      latest_cells_(&pool) {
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
const T* CellReader<T>::Read(std::span<const RowRun> runs) {
  WithElement(block_.type(), [&]<typename From>() {
    if (block_.kind() == Kind::kDense) {
      ReadDense<From>(runs);
      return;
    }
    const SparseView<From> view = block_.sparse<From>();
    std::fill_n(strip(), kStripCells, T{0});
    T* out = strip();
    for (const RowRun& run : runs) {
      ReadSparse(view, run, out);
      out += run.columns.size();
    }
  });
  return strip();
}

template <typename T>
template <typename From>
void CellReader<T>::ReadDense(std::span<const RowRun> runs) {
  const DenseView<const From> dense = block_.dense<From>();
  T* out = strip();
  const auto read = [&](const From* row, std::span<const uint32_t> columns) {
    if (col_step_ == 0) {
      out = std::fill_n(out, columns.size(), static_cast<T>(*row));
    } else {
      out = std::ranges::transform(columns, out, [row](uint32_t col) {
              return static_cast<T>(row[col]);
            }).out;
    }
  };
  if (row_step_ == 0) {
    read(dense.data, {runs.front().columns.data(), std::to_address(runs.back().columns.end())});
    return;
  }
  for (const auto& [row, columns] : runs) read(dense.Row(row), columns);
}

template <typename T>
template <typename From>
void CellReader<T>::ReadSparse(const SparseView<From>& view, const RowRun& run, T* out) {
  const auto& [row, columns] = run;
  const Range listed = view.Listed({row * row_step_, row * row_step_ + 1});
  Range cells{view.offsets[listed.begin], view.offsets[listed.end]};
  if (cells.empty()) return;
  if (col_step_ == 0) {
    std::fill_n(out, columns.size(), static_cast<T>(view.values[cells.begin]));
    return;
  }
  // A long row is met by many strips.
  if (cells.size() > kStripCells) {
    cells = {FirstFrom(view.columns, columns.front(), cells),
             FirstFrom(view.columns, columns.back() + 1, cells)};
  }
  if (cells.size() > kMostPassedPerCell * std::ssize(columns)) {
    ReadBySearching(view, cells, columns, out);
  } else if (shape_.cols > block_.cells()) {
    ReadByMerging(view, cells, columns, out);
  } else {
    // Unlike the steps of a merge, these do not wait for each other.
    if (latest_cells_.empty())
      latest_cells_.resize(shape_.cols, std::numeric_limits<uint32_t>::max());
    uint32_t* latest = latest_cells_.data();
    for (int64_t c = cells.begin; c < cells.end; ++c)
      latest[view.columns[c]] = static_cast<uint32_t>(c);
    for (size_t n = 0; n < columns.size(); ++n) {
      const int64_t c = latest[columns[n]];
      if (static_cast<uint64_t>(c - cells.begin) < static_cast<uint64_t>(cells.size()))
        out[n] = static_cast<T>(view.values[c]);
    }
  }
}

template class CellReader<float>;
template class CellReader<double>;

}  // namespace cuboid
