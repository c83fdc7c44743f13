#include "gpu/host_csr.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "gpu/device.h"

namespace cuboid::gpu {
namespace {

constexpr int64_t kLongestSide = 1 << 26;
constexpr int64_t kMostCells = std::numeric_limits<int32_t>::max();

// Calls `visit(row, col, value)` with positions in the block, in row-major order.
template <typename T>
void ForEachStored(const Block& block, const Region& window, const auto& visit) {
  if (block.kind() == Kind::kDense) {
    const DenseView<const T> dense = block.dense<T>();
    for (int64_t i = window.rows.begin; i < window.rows.end; ++i) {
      for (int64_t j = window.cols.begin; j < window.cols.end; ++j) {
        if (dense.Row(i)[j] != 0) visit(i, j, dense.Row(i)[j]);
      }
    }
    return;
  }
  const SparseView<T> sparse = block.sparse<T>();
  const Range listed = sparse.Listed(window.rows);
  for (int64_t n = listed.begin; n < listed.end; ++n) {
    const uint32_t* end = sparse.columns + sparse.offsets[n + 1];
    for (const auto* col =
             std::lower_bound(sparse.columns + sparse.offsets[n], end, window.cols.begin);
         col != end && *col < window.cols.end; ++col) {
      visit(sparse.RowId(n), *col, sparse.values[col - sparse.columns]);
    }
  }
}

// The same with positions in the submatrix.
void ForEachStored(const Submatrix& submatrix, const auto& visit) {
  for (const BlockSlice& slice : submatrix.slices) {
    const WindowMap mapping = slice.mapping;
    WithElement(slice.block.type(), [&]<typename T>() {
      ForEachStored<T>(slice.block, mapping.window, [&](int64_t i, int64_t j, double value) {
        i -= mapping.window.rows.begin;
        j -= mapping.window.cols.begin;
        if (mapping.transposed) std::swap(i, j);
        visit(mapping.row + i, mapping.col + j, value);
      });
    });
  }
}

template <typename T>
std::optional<HostCsr> InPlace(const Submatrix& submatrix) {
  if (submatrix.slices.size() != 1) return std::nullopt;
  const auto& [block, mapping] = submatrix.slices.front();
  const bool whole =
      block.shape() == submatrix.shape && mapping == WindowMap{Region::Of(submatrix.shape)};
  if (!whole || block.kind() != Kind::kSparse || block.type() != kElementTypeOf<T> ||
      block.cells() > kMostCells || block.sparse<T>().row_ids != nullptr) {
    return std::nullopt;
  }
  const SparseView<T> view = block.sparse<T>();
  return HostCsr{submatrix.shape,
                 block.type(),
                 std::span(view.offsets, view.listed_rows + 1),
                 std::span(view.columns, block.cells()),
                 std::as_bytes(std::span(view.values, block.cells())),
                 {block.buffer()}};
}

template <typename T>
HostCsr SortByRow(const Submatrix& submatrix, MemoryPool& pool) {
  const Buffer offsets = pool.Allocate((submatrix.shape.rows + 1) * sizeof(uint32_t));
  // Where each row's next cell goes. In the end that is where the row after it starts.
  const std::span<uint32_t> next = ElementsOf<uint32_t>(offsets).subspan(1);
  std::ranges::fill(ElementsOf<uint32_t>(offsets), 0);
  ForEachStored(submatrix, [&](int64_t row, int64_t /*col*/, double /*value*/) { ++next[row]; });
  int64_t cells = 0;
  for (uint32_t& start : next) cells += std::exchange(start, static_cast<uint32_t>(cells));
  if (cells > kMostCells) throw DeviceFull("a sparse operand has 2^31 cells or more");

  const Buffer columns = pool.Allocate(cells * sizeof(uint32_t));
  const Buffer values = pool.Allocate(cells * sizeof(T));
  ForEachStored(submatrix, [&](int64_t row, int64_t col, double value) {
    const uint32_t n = next[row]++;
    ElementsOf<uint32_t>(columns)[n] = static_cast<uint32_t>(col);
    ElementsOf<T>(values)[n] = static_cast<T>(value);
  });
  return {submatrix.shape,
          kElementTypeOf<T>,
          ElementsOf<uint32_t>(offsets),
          ElementsOf<uint32_t>(columns),
          values.bytes(),
          {offsets, columns, values}};
}

}  // namespace

HostCsr HostCsr::Of(Submatrix submatrix, ElementType type, MemoryPool& pool) {
  if (std::max(submatrix.shape.rows, submatrix.shape.cols) > kLongestSide) {
    throw DeviceFull("a sparse operand has a side longer than 2^26");
  }
  // Slices do not overlap, so taking them from left to right leaves every row sorted.
  std::ranges::sort(submatrix.slices, {},
                    [](const BlockSlice& slice) { return slice.mapping.col; });
  return WithElement(type, [&]<typename T>() {
    std::optional<HostCsr> same = InPlace<T>(submatrix);
    return same ? *std::move(same) : SortByRow<T>(submatrix, pool);
  });
}

HostCsr HostCsr::Rows(Range rows, MemoryPool& pool) const {
  const Range run{offsets[rows.begin], offsets[rows.end]};
  const Buffer rebased = pool.Allocate((rows.size() + 1) * sizeof(uint32_t));
  std::ranges::transform(offsets.subspan(rows.begin, rows.size() + 1),
                         ElementsOf<uint32_t>(rebased).begin(),
                         [&](uint32_t offset) { return offset - offsets[rows.begin]; });
  HostCsr part{{rows.size(), shape.cols},
               type,
               ElementsOf<uint32_t>(rebased),
               columns.subspan(run.begin, run.size()),
               values.subspan(run.begin * SizeOf(type), run.size() * SizeOf(type)),
               owners};
  part.owners.push_back(rebased);
  return part;
}

}  // namespace cuboid::gpu
