#include "cpu/sampled_product.h"

#include <algorithm>
#include <memory_resource>
#include <span>
#include <utility>
#include <vector>

#include "core/data/summation.h"
#include "cpu/panel_kernels.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// Adds to each cell the part of its dot product that lies in one panel.
template <typename T>
void SamplePanel(const Panels<T>& left, const Panels<T>& right,
                 const typename Panels<T>::Panel& panel, const Block& cells, MemoryPool& pool) {
  const auto sample = PanelKernelsFor<T>(panel.cols.size()).sample;
  std::pmr::vector<T> piece(&pool);
  cells.WidenIfReadOften(cells.cells());
  StripReader<T> reader(cells);
  for (const Range rows : left.pieces()) {
    const Range listed = reader.Listed(rows);
    if (listed.empty() || reader.CellsOf(listed).empty()) continue;
    piece.resize(rows.size() * panel.width);
    left.Pack(panel, rows, piece.data());
    reader.ForEach(listed, [&](const Strip<T>& strip) {
      for (const Range cols : right.stretches()) {
        sample({cells, {rows, cols}, strip}, piece.data(), right.PackedRow(panel, cols.begin),
               cells.mutable_values<T>().data() + strip.first_cell);
      }
    });
  }
}

}  // namespace

// One panel at a time, so that the rows of `right` which the pattern uses most stay in the cache.
template <typename T>
void SampleDenseProduct(const Panels<T>& left, Panels<T>& right, const Block& cells,
                        MemoryPool& pool) {
  const std::span<T> values = cells.mutable_values<T>();
  std::ranges::fill(values, 0);
  if (left.panels().empty()) return;
  right.PackAll(pool);
  const bool in_stages = SumType(cells.type(), std::ssize(left.panels())) != cells.type();
  std::pmr::vector<double> totals(in_stages ? values.size() : 0, &pool);
  for (const auto& panel : left.panels()) {
    SamplePanel(left, right, panel, cells, pool);
    for (size_t c = 0; c < totals.size(); ++c) totals[c] += std::exchange(values[c], 0);
  }
  std::ranges::transform(totals, values.begin(),
                         [](double total) { return static_cast<T>(total); });
}

template void SampleDenseProduct(const Panels<float>&, Panels<float>&, const Block&, MemoryPool&);
template void SampleDenseProduct(const Panels<double>&, Panels<double>&, const Block&, MemoryPool&);

}  // namespace cuboid
