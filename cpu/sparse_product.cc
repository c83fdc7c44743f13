#include "cpu/sparse_product.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

#include "core/data/sparse_builder.h"
#include "core/data/summation.h"
#include "cpu/assemble.h"
#include "cpu/pattern.h"
#include "cpu/row_accumulator.h"

namespace cuboid {
namespace {

constexpr int64_t kCellsAhead = 4;

using Band = SparseFactor::Band;

int64_t BandLength(const Submatrix& factor, Side side) {
  constexpr int64_t kMostBandsPerSlab = 4096;
  if (side == Side::kLeft) return kMaxBlockSide;
  int64_t length =
      CeilDiv(std::clamp<int64_t>(factor.shape.rows, 1, kMaxBlockSide), kMostBandsPerSlab);
  for (const BlockSlice& slice : factor.slices)
    length = std::max(length, slice.mapping.target().rows.size());
  return PowerOfTwoAtLeast(length);
}

std::vector<Band> CutIntoBands(const Submatrix& factor, Side side, int64_t length) {
  const Blocking grid =
      side == Side::kLeft ? Blocking{kMaxAxisLength, length} : Blocking{length, kMaxAxisLength};
  std::map<int64_t, Submatrix> parts;
  for (const BlockSlice& slice : factor.slices) {
    const Region touched = grid.Covering(slice.mapping.target());
    for (int64_t i = touched.rows.begin; i < touched.rows.end; ++i) {
      for (int64_t j = touched.cols.begin; j < touched.cols.end; ++j) {
        const Region cells = grid.Cells(i, j, factor.shape);
        Submatrix& part = parts[side == Side::kLeft ? cells.cols.begin : cells.rows.begin];
        part.shape = cells.shape();
        part.slices.push_back({slice.block, slice.mapping.Within(cells)});
      }
    }
  }
  std::vector<Band> bands;
  bands.reserve(parts.size());
  for (auto& [begin, part] : parts) bands.push_back({begin, std::move(part)});
  return bands;
}

// The rows of one slab of the right side.
template <typename T>
class SlabRows {
 public:
  struct Row {
    const SparseView<T>& band;
    Range cells;
  };

  SlabRows(std::span<const Band> bands, int64_t band_length, int64_t rows)
      : shift_(std::countr_zero(static_cast<uint64_t>(band_length))),
        mask_(band_length - 1),
        views_(CeilDiv(rows, band_length)) {
    for (const Band& band : bands)
      views_[band.begin % kMaxBlockSide >> shift_] = band.block->template sparse<T>();
  }

  Row operator[](int64_t row) const {
    const SparseView<T>& band = views_[row >> shift_];
    if (band.offsets == nullptr) return {band, {}};
    const Range listed = band.Listed({row & mask_, (row & mask_) + 1});
    return {band, {band.offsets[listed.begin], band.offsets[listed.end]}};
  }

  // Rows are selected at random: first their offsets are fetched, and then their cells.
  void Prefetch(int64_t soon, int64_t later) const {
    if (const SparseView<T>& band = views_[later >> shift_]; ListsAllRows(band))
      __builtin_prefetch(band.offsets + (later & mask_));
    if (const SparseView<T>& band = views_[soon >> shift_]; ListsAllRows(band)) {
      const uint32_t* cells = band.offsets + (soon & mask_);
      for (const uint32_t cell : {cells[0], std::midpoint(cells[0], cells[1]), cells[1]}) {
        __builtin_prefetch(band.columns + cell);
        __builtin_prefetch(band.values + cell);
      }
    }
  }

 private:
  static bool ListsAllRows(const SparseView<T>& band) {
    return band.offsets != nullptr && band.row_ids == nullptr;
  }

  int shift_;
  int64_t mask_;
  std::vector<SparseView<T>> views_;
};

// Each row of the product is a sum of rows of the right side.
template <typename T, typename Sum>
Block SumRows(const Block& left, const SlabRows<T>& right, int64_t cols, MemoryPool& pool) {
  const SparseView<T> a = left.sparse<T>();
  int64_t terms = 0;
  for (int64_t c = 0; c < left.cells() && terms < cols; ++c)
    terms += right[a.columns[c]].cells.size();
  RowAccumulator<T, Sum> accumulator(cols, terms, pool);
  SparseBuilder<T> product({left.shape().rows, cols}, pool);
  for (int64_t n = 0; n < a.listed_rows; ++n) {
    for (uint32_t c = a.offsets[n]; c < a.offsets[n + 1]; ++c) {
      if (c + 2 * kCellsAhead < left.cells())
        right.Prefetch(a.columns[c + kCellsAhead], a.columns[c + 2 * kCellsAhead]);
      const auto [band, cells] = right[a.columns[c]];
      accumulator.Add(a.values[c], band.columns, band.values, cells);
    }
    accumulator.Flush(a.RowId(n), product);
  }
  return std::move(product).Finish();
}

// No sum has more terms than its row of the left block has cells.
template <typename T>
Block MultiplySlabs(const Block& left, std::span<const Band> bands, const SparseFactor& right,
                    MemoryPool& pool) {
  const SlabRows<T> rows(bands, right.band_length(), left.shape().cols);
  return WithSumType<T>(LongestRow(left), [&]<typename Sum>() {
    return SumRows<T, Sum>(left, rows, right.shape().cols, pool);
  });
}

}  // namespace

SparseFactor::SparseFactor(const Submatrix& factor, Side side)
    : shape_(factor.shape),
      band_length_(BandLength(factor, side)),
      bands_(CutIntoBands(factor, side, band_length_)),
      packing_(std::ssize(bands_)) {}

void SparseFactor::Pack(ElementType type, MemoryPool& pool) {
  packing_.Join(
      [&](int64_t n) { bands_[n].block = Assemble(bands_[n].cells, Kind::kSparse, type, pool); });
}

Block MultiplySparse(const SparseFactor& left, const SparseFactor& right, ElementType type,
                     MemoryPool& pool) {
  const auto multiply = WithElement(type, []<typename T>() { return &MultiplySlabs<T>; });
  const Shape shape{left.shape().rows, right.shape().cols};
  Submatrix terms{shape, {}};
  for (const Band& slab : left.bands()) {
    const auto partners =
        std::ranges::equal_range(right.bands(), slab.begin / kMaxBlockSide, {},
                                 [](const Band& band) { return band.begin / kMaxBlockSide; });
    if (partners.empty()) continue;
    terms.slices.push_back({multiply(*slab.block, partners, right, pool), {Region::Of(shape)}});
  }
  if (terms.slices.size() == 1) return terms.slices.front().block;
  return AddUp(terms, Kind::kSparse, type, pool);
}

}  // namespace cuboid
