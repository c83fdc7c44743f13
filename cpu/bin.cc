#include "cpu/bin.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "cpu/transfer.h"

namespace cuboid {

Block SumInBins(const Bins& bins, const Block& tile, const Region& region, MemoryPool& pool) {
  const Region touched = bins.Covering(region);
  const Block sums = Block::Zeros(touched.shape(), ElementType::kFloat64, pool);
  const auto sums_for = [&](int64_t row) {
    return sums.mutable_dense<double>().Row(bins.rows.BinOf(region.rows.begin + row) -
                                            touched.rows.begin);
  };
  std::vector<int64_t> ends;  // of the bins, among the tile's columns
  for (int64_t bin = touched.cols.begin; bin < touched.cols.end; ++bin)
    ends.push_back(bins.cols.PositionsIn(bin).Intersect(region.cols).end - region.cols.begin);

  WithElement(tile.type(), [&]<typename T>() {
    if (tile.kind() == Kind::kDense) {
      const DenseView<const T> cells = tile.dense<T>();
      for (int64_t i = 0; i < cells.rows; ++i) {
        double* sum = sums_for(i);
        for (int64_t begin = 0; const int64_t end : ends) {
          *sum++ += std::transform_reduce(cells.Row(i) + begin, cells.Row(i) + end, 0.0,
                                          std::plus(), [](double cell) { return cell; });
          begin = end;
        }
      }
      return;
    }
    const SparseView<T> cells = tile.sparse<T>();
    const auto add = [&](const auto& bin_of) {
      for (int64_t n = 0; n < cells.listed_rows; ++n) {
        double* row = sums_for(cells.RowId(n));
        for (uint32_t at = cells.offsets[n]; at < cells.offsets[n + 1]; ++at)
          row[bin_of(cells.columns[at])] += cells.values[at];
      }
    };
    if (tile.cells() < region.cols.size()) {
      add([&](uint32_t col) { return std::ranges::upper_bound(ends, col) - ends.begin(); });
      return;
    }
    std::pmr::vector<uint32_t> bin_of(&pool);
    bin_of.reserve(region.cols.size());
    for (uint32_t bin = 0; const int64_t end : ends) bin_of.resize(end, bin++);
    add([&](uint32_t col) { return bin_of[col]; });
  });
  return sums;
}

void AddToWindow(const Block& sums, const Region& window, const Block& part) {
  Transfer(part.dense<double>(), /*transposed=*/false, sums.mutable_dense<double>().Window(window),
           [](double& sum, double term) { sum += term; });
}

}  // namespace cuboid
