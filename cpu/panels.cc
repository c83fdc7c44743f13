#include "cpu/panels.h"

#include <algorithm>
#include <utility>

#include "cpu/paint.h"
#include "cpu/panel_kernels.h"

namespace cuboid {
namespace {

constexpr int64_t kPieceBytes = 128 << 10;

std::vector<Range> CoveredRows(const Submatrix& submatrix) {
  std::vector<Range> ranges;
  ranges.reserve(submatrix.slices.size());
  for (const BlockSlice& slice : submatrix.slices) ranges.push_back(slice.mapping.target().rows);
  std::ranges::sort(ranges);
  std::vector<Range> merged;
  for (const Range& range : ranges) {
    if (merged.empty() || merged.back().end < range.begin) merged.push_back(range);
    merged.back().end = std::max(merged.back().end, range.end);
  }
  return merged;
}

std::vector<Range> Cut(const std::vector<Range>& ranges, int64_t longest) {
  std::vector<Range> parts;
  for (const Range& range : ranges) {
    for (int64_t begin = range.begin; begin < range.end; begin += longest) {
      parts.push_back({begin, std::min(begin + longest, range.end)});
    }
  }
  return parts;
}

// As few as can be, and about equally many cache lines each: a narrow panel costs more a column.
template <typename T>
std::vector<Range> PanelColumns(int64_t cols) {
  constexpr int64_t kLine = 64 / sizeof(T);
  const int64_t count = CeilDiv(cols, kMaxPanelWidth<T>);
  std::vector<Range> panels;
  for (int64_t n = 0; n < count; ++n) {
    const Range lines = EvenPart(CeilDiv(cols, kLine), count, n);
    panels.push_back({lines.begin * kLine, std::min(lines.end * kLine, cols)});
  }
  return panels;
}

template <typename T>
int64_t RowsPerPiece(int64_t cols) {
  return kPieceBytes / (PanelWidth<T>(std::min(cols, kMaxPanelWidth<T>)) * int64_t{sizeof(T)});
}

}  // namespace

template <typename T>
Panels<T>::Panels(Submatrix dense)
    : dense_(std::move(dense)),
      stretches_(CoveredRows(dense_)),
      pieces_(Cut(stretches_, RowsPerPiece<T>(dense_.shape.cols))),
      rows_before_{0},
      packing_(std::ssize(pieces_)) {
  for (const Range& cols : PanelColumns<T>(dense_.shape.cols))
    panels_.push_back({cols, PanelWidth<T>(cols.size())});
  for (const Range& rows : stretches_) rows_before_.push_back(rows_before_.back() + rows.size());
}

template <typename T>
void Panels<T>::Pack(const Panel& panel, Range rows, T* out) const {
  Paint<T>(dense_, {rows, {panel.cols.begin, panel.cols.begin + panel.width}},
           {out, rows.size(), panel.width, panel.width});
}

template <typename T>
void Panels<T>::PackAll(MemoryPool& pool) {
  if (const std::scoped_lock lock(allocating_); packed_.data() == nullptr) {
    const int64_t padded_cols = panels_.back().cols.begin + panels_.back().width;
    packed_ = pool.Allocate(rows_before_.back() * padded_cols * sizeof(T));
  }
  packing_.Join([this](int64_t n) {
    for (const Panel& panel : panels_) Pack(panel, pieces_[n], PackedRow(panel, pieces_[n].begin));
  });
}

template <typename T>
T* Panels<T>::PackedRow(const Panel& panel, int64_t row) const {
  const auto stretch = std::ranges::upper_bound(stretches_, row, {}, &Range::end);
  const int64_t packed_row = rows_before_[stretch - stretches_.begin()] + row - stretch->begin;
  return reinterpret_cast<T*>(packed_.data()) + panel.cols.begin * rows_before_.back() +
         packed_row * panel.width;
}

template class Panels<float>;
template class Panels<double>;

}  // namespace cuboid
