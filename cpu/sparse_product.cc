#include "cpu/sparse_product.h"

#include <algorithm>

#include "core/data/sparse_builder.h"
#include "core/data/summation.h"
#include "cpu/assemble.h"
#include "cpu/row_accumulator.h"

namespace cuboid {
namespace {

constexpr int64_t kCellsAhead = 4;

template <typename T>
Range CellsOfRow(const SparseView<T>& view, int64_t row) {
  const Range listed = view.Listed({row, row + 1});
  return {view.offsets[listed.begin], view.offsets[listed.end]};
}

// Each row of the product is a sum of rows of the right block.
template <typename T, typename Sum>
Block SumRows(const Block& left, const Block& right, MemoryPool& pool) {
  const SparseView<T> a = left.sparse<T>();
  const SparseView<T> b = right.sparse<T>();
  int64_t terms = 0;
  for (int64_t c = 0; c < left.cells() && terms < right.shape().cols; ++c) {
    terms += CellsOfRow(b, a.columns[c]).size();
  }
  RowAccumulator<T, Sum> accumulator(right.shape().cols, terms, pool);
  SparseBuilder<T> product({left.shape().rows, right.shape().cols}, pool);
  for (int64_t n = 0; n < a.listed_rows; ++n) {
    for (uint32_t c = a.offsets[n]; c < a.offsets[n + 1]; ++c) {
      // Each cell selects a row at random: first its offsets are fetched, and then its cells.
      if (b.row_ids == nullptr && c + 2 * kCellsAhead < left.cells()) {
        __builtin_prefetch(b.offsets + a.columns[c + 2 * kCellsAhead]);
        const uint32_t later = b.offsets[a.columns[c + kCellsAhead]];
        __builtin_prefetch(b.columns + later);
        __builtin_prefetch(b.values + later);
      }
      accumulator.Add(a.values[c], b.columns, b.values, CellsOfRow(b, a.columns[c]));
    }
    accumulator.Flush(a.RowId(n), product);
  }
  return std::move(product).Finish();
}

// No sum has more terms than its row of the left block has cells.
template <typename T>
Block MultiplyBlocks(const Block& left, const Block& right, MemoryPool& pool) {
  const SparseView<T> a = left.sparse<T>();
  uint32_t longest = 0;
  for (int64_t n = 0; n < a.listed_rows; ++n)
    longest = std::max(longest, a.offsets[n + 1] - a.offsets[n]);
  return WithSumType<T>(longest,
                        [&]<typename Sum>() { return SumRows<T, Sum>(left, right, pool); });
}

}  // namespace

Slabs CutIntoSlabs(const Submatrix& factor, Side side, ElementType type, MemoryPool& pool) {
  const Blocking slab = side == Side::kLeft ? Blocking{kMaxAxisLength, kMaxBlockSide}
                                            : Blocking{kMaxBlockSide, kMaxAxisLength};
  std::map<int64_t, Submatrix> parts;
  for (const BlockSlice& slice : factor.slices) {
    const Region touched = slab.Covering(slice.mapping.target());
    for (int64_t i = touched.rows.begin; i < touched.rows.end; ++i) {
      for (int64_t j = touched.cols.begin; j < touched.cols.end; ++j) {
        const Region cells = slab.Cells(i, j, factor.shape);
        Submatrix& part = parts[side == Side::kLeft ? cells.cols.begin : cells.rows.begin];
        part.shape = cells.shape();
        part.slices.push_back({slice.block, slice.mapping.Within(cells)});
      }
    }
  }
  Slabs slabs;
  for (const auto& [begin, part] : parts) {
    slabs.emplace(begin, Assemble(part, Kind::kSparse, type, pool));
  }
  return slabs;
}

Block MultiplySparse(const Slabs& left, const Slabs& right, Shape shape, ElementType type,
                     MemoryPool& pool) {
  const auto multiply = WithElement(type, []<typename T>() { return &MultiplyBlocks<T>; });
  Submatrix terms{shape, {}};
  for (const auto& [begin, slab] : left) {
    const auto partner = right.find(begin);
    if (partner == right.end()) continue;
    terms.slices.push_back({multiply(slab, partner->second, pool), {Region::Of(shape)}});
  }
  if (terms.slices.size() == 1) return terms.slices.front().block;
  return AddUp(terms, Kind::kSparse, type, pool);
}

}  // namespace cuboid
