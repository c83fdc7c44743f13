#include "cpu/lane_kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <span>
#include <type_traits>

#include "core/data/strips.h"
#include "core/ops/lane_state.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/lane_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cuboid::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Form = LaneTerm::Form;
using Wide = hn::ScalableTag<double>;
using Single = hn::CappedTag<double, 1>;

// Vectors that a loop takes at once, so that none waits for the one before it.
constexpr int64_t kWays = 4;

// A single stream of loads does not keep enough lines under way by itself. What lies beyond the run
// is the next one.
template <typename T>
HWY_INLINE void PrefetchBeyond(const T* cells, int64_t count) {
  constexpr size_t kAheadBytes = 2048;
  constexpr size_t kLineBytes = 64;
  const auto* bytes = reinterpret_cast<const std::byte*>(cells);
  for (size_t at = 0; at < count * sizeof(T); at += kLineBytes)
    __builtin_prefetch(bytes + at + kAheadBytes);
}

// Calls `visit(lane, size, read)` for the lanes that lie in one piece: rows, or the whole.
// `read(range)` gives those of the lane's cells.
template <typename T>
HWY_INLINE void ForEachRun(const Block& tile, ReduceAxis lanes, const auto& visit) {
  const auto visit_row = [&](int64_t row, const T* cells,
                             int64_t size) HWY_ATTR __attribute__((always_inline)) {
    if (size == 0) return;
    visit(row, size, [cells](Range range) { return std::span(cells + range.begin, range.size()); });
  };
  if (lanes == ReduceAxis::kWhole) {
    ArrayReader<T> values(tile.stored_values<T>(), tile.pool());
    if (tile.cells() > 0) visit(0, tile.cells(), [&](Range range) { return values.Read(range); });
  } else if (tile.kind() == Kind::kDense) {
    const DenseView<const T> dense = tile.dense<T>();
    for (int64_t row = 0; row < dense.rows; ++row) visit_row(row, dense.Row(row), dense.cols);
  } else {
    ForEachStrip<T>(tile, Reading::kValues, [&](const Strip<T>& strip) HWY_ATTR {
      const SparseView<T> view = strip.view;
      for (int64_t n = strip.listed.begin; n < strip.listed.end; ++n)
        visit_row(view.RowId(n), view.values + view.offsets[n],
                  view.offsets[n + 1] - view.offsets[n]);
    });
  }
}

// Columns of a dense tile, so few that what is known of them stays in the L1 cache. Short rows are
// joined, `fold` of them to one, to fill the vectors.
template <typename T>
struct Band {
  static constexpr int64_t kWidest = 1024;

  DenseView<const T> cells;
  Region region;  // of the tile
  int64_t fold = 1;

  int64_t Lane(int64_t j) const {
    return region.cols.begin + (fold == 1 ? j : j % region.cols.size());
  }
  int64_t TileRow(int64_t i, int64_t j) const {
    return region.rows.begin + (fold == 1 ? i : i * fold + j / region.cols.size());
  }
};

template <typename T>
void ForEachBand(DenseView<const T> tile, const auto& visit) {
  constexpr int64_t kLeastFold = 16;
  if (tile.cols == 0) return;
  const int64_t fold = kLeastFold * CeilDiv(8, tile.cols);
  const int64_t width = fold * tile.cols;
  const int64_t folded = width <= Band<T>::kWidest ? tile.rows / fold * fold : 0;
  if (folded > 0)
    visit(Band<T>{{tile.data, folded / fold, width, width}, {{0, folded}, {0, tile.cols}}, fold});
  for (int64_t col = 0; col < tile.cols && folded < tile.rows; col += Band<T>::kWidest) {
    const Region region{{folded, tile.rows}, {col, std::min(col + Band<T>::kWidest, tile.cols)}};
    visit(Band<T>{tile.Window(region), region});
  }
}

// Calls `visit(rows, j, count)` for `count` cells from column `j` of up to `kWays` rows.
template <int64_t kLanes, typename T>
HWY_INLINE void ForEachStack(DenseView<const T> cells, const auto& visit) {
  const auto across = [&](Range rows) HWY_ATTR __attribute__((always_inline)) {
    int64_t j = 0;
    for (; j + kLanes <= cells.cols; j += kLanes) visit(rows, j, kLanes);
    if (j < cells.cols) visit(rows, j, cells.cols - j);
  };
  int64_t i = 0;
  for (; i + kWays <= cells.rows; i += kWays) across({i, i + kWays});
  for (; i < cells.rows; ++i) across({i, i + 1});
}

// The terms of `count` cells. The other lanes hold that of a zero.
template <Form kForm, class D, typename T>
HWY_INLINE hn::Vec<D> Terms(D d, const T* cells, int64_t count, hn::Vec<D> scale,
                            hn::Vec<D> centre) {
  const hn::Rebind<T, D> narrow;
  const auto loaded =
      count == hn::MaxLanes(d) ? hn::LoadU(narrow, cells) : hn::LoadN(narrow, cells, count);
  hn::Vec<D> x;
  if constexpr (std::is_same_v<T, double>) {
    x = hn::MulSub(loaded, scale, centre);
  } else {
    x = hn::MulSub(hn::PromoteTo(d, loaded), scale, centre);
  }
  if (kForm == Form::kSquare) return x * x;
  if (kForm == Form::kMagnitude) return hn::Abs(x);
  if (kForm == Form::kIsNonZero) return hn::IfThenZeroElse(x == hn::Zero(d), hn::Set(d, 1));
  return x;
}

double ScaleOf(const LaneTerm& term, int64_t lane) { return term.scales ? term.scales[lane] : 1; }
double CentreOf(const LaneTerm& term, int64_t lane) {
  return term.centres ? term.centres[lane] : 0;
}

template <Form kForm, typename T>
HWY_INLINE double SumShortRun(std::span<const T> run, double scale, double centre) {
  const Wide d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  const auto terms = [&](int64_t at, int64_t count) HWY_ATTR {
    return Terms<kForm>(d, &run[at], count, hn::Set(d, scale), hn::Set(d, centre));
  };
  const int64_t size = std::ssize(run);
  auto sum = hn::Zero(d);
  int64_t at = 0;
  for (; at + kWays * kLanes <= size; at += kWays * kLanes) {
    PrefetchBeyond(&run[at], kWays * kLanes);
    sum += (terms(at, kLanes) + terms(at + kLanes, kLanes)) +
           (terms(at + 2 * kLanes, kLanes) + terms(at + 3 * kLanes, kLanes));
  }
  for (; at + kLanes <= size; at += kLanes) sum += terms(at, kLanes);
  if (at < size) sum += hn::IfThenElseZero(hn::FirstN(d, size - at), terms(at, size - at));
  return hn::ReduceSum(d, sum);
}

constexpr int64_t kLongestShortRun = 1024;

// By halves, so that the error grows with the logarithm of the length.
template <Form kForm>
double SumLongRun(Range run, const auto& read, double scale, double centre) {
  if (run.size() <= kLongestShortRun) return SumShortRun<kForm>(read(run), scale, centre);
  const int64_t middle = run.begin + CeilDiv(run.size() / 2, kLongestShortRun) * kLongestShortRun;
  const double first = SumLongRun<kForm>({run.begin, middle}, read, scale, centre);
  return first + SumLongRun<kForm>({middle, run.end}, read, scale, centre);
}

template <Form kForm, typename T>
// NOLINTNEXTLINE(readability-non-const-parameter): it misses a write that depends on the template
void SumBand(const Band<T>& band, const LaneTerm& term, double* sums) {
  const Wide d;
  constexpr int64_t kLanes = hn::MaxLanes(d);
  HWY_ALIGN std::array<double, Band<T>::kWidest> partial, scales, centres;  // NOLINT(*-isolate-*)
  for (int64_t j = 0; j < CeilDiv(band.cells.cols, kLanes) * kLanes; ++j) {
    const int64_t lane = band.Lane(std::min(j, band.cells.cols - 1));
    partial[j] = 0;
    scales[j] = ScaleOf(term, lane);
    centres[j] = CentreOf(term, lane);
  }
  ForEachStack<kLanes>(band.cells, [&, cells = band.cells](Range rows, int64_t j, int64_t count)
                                       HWY_ATTR __attribute__((always_inline)) {
                                         auto sum = hn::Load(d, &partial[j]);
                                         for (int64_t n = 0; n < rows.size(); ++n)
                                           sum += Terms<kForm>(d, cells.Row(rows.begin + n) + j,
                                                               count, hn::Load(d, &scales[j]),
                                                               hn::Load(d, &centres[j]));
                                         hn::Store(sum, d, &partial[j]);
                                       });
  for (int64_t j = 0; j < band.cells.cols; ++j) sums[band.Lane(j)] += partial[j];
}

template <Form kForm, typename T>
void SumSparseColumns(const Strip<T>& strip, const LaneTerm term, double* sums) {
  const Single d;
  const SparseView<T> view = strip.view;
  const auto add_all = [&, cells = strip.cells().size()](const LaneTerm& given) HWY_ATTR
      __attribute__((always_inline)) {
        for (int64_t c = 0; c < cells; ++c) {
          const int64_t lane = view.columns[c];
          sums[lane] +=
              hn::GetLane(Terms<kForm>(d, view.values + c, 1, hn::Set(d, ScaleOf(given, lane)),
                                       hn::Set(d, CentreOf(given, lane))));
        }
      };
  // The usual case gets a loop that asks for neither.
  if (term.scales == nullptr && term.centres == nullptr) {
    add_all({});
  } else {
    add_all(term);
  }
}

template <Form kForm, typename T>
void SumTerms(const Block& tile, ReduceAxis lanes, const LaneTerm term, double* sums) {
  if (lanes != ReduceAxis::kColumns) {
    ForEachRun<T>(
        tile, lanes,
        [&](int64_t lane, int64_t size, const auto& read) HWY_ATTR __attribute__((always_inline)) {
          const double scale = ScaleOf(term, lane);
          const double centre = CentreOf(term, lane);
          sums[lane] = size <= kLongestShortRun ? SumShortRun<kForm>(read({0, size}), scale, centre)
                                                : SumLongRun<kForm>({0, size}, read, scale, centre);
        });
  } else if (tile.kind() == Kind::kDense) {
    ForEachBand(tile.dense<T>(), [&](const Band<T>& band) { SumBand<kForm>(band, term, sums); });
  } else {
    tile.WidenIfReadOften(tile.cells());
    ForEachStrip<T>(tile, Reading::kCells,
                    [&](const Strip<T>& strip) { SumSparseColumns<kForm>(strip, term, sums); });
  }
}

void SumLanesHere(const Block& tile, ReduceAxis lanes, const LaneTerm& term, double* sums) {
  WithElement(tile.type(), [&]<typename T>() {
    constexpr std::array kKernels{SumTerms<Form::kValue, T>, SumTerms<Form::kSquare, T>,
                                  SumTerms<Form::kMagnitude, T>, SumTerms<Form::kIsNonZero, T>};
    kKernels.at(static_cast<size_t>(term.form))(tile, lanes, term, sums);
  });
}

// Finds the greatest key, which is the cell times a sign.
template <typename T>
class ExtremeSearch {
 public:
  ExtremeSearch(ReduceOp op, DenseView<double> state)
      : op_(op), sign_(op == ReduceOp::kMin || op == ReduceOp::kArgMin ? -1 : 1), state_(state) {}

  HWY_INLINE void InRun(int64_t lane, int64_t size, const auto& read) const {
    constexpr int64_t kPiece = 2048;  // only the best one is read twice
    const auto piece = [&](int64_t at) { return read({at, std::min(at + kPiece, size)}); };
    T peak = PeakOf(piece(0));
    int64_t best = 0;
    for (int64_t at = kPiece; at < size; at += kPiece) {
      const T next = PeakOf(piece(at));
      if (!IsMoreExtreme(ReduceOp::kMax, next, peak)) continue;
      peak = next;
      best = at;
    }
    if ((op_ == ReduceOp::kMin || op_ == ReduceOp::kMax) && peak != 0) {
      Store(lane, {1, sign_ * peak});
    } else {
      const std::span<const T> cells = piece(best);
      const size_t at = FirstAt(peak, cells);
      Store(lane, {1, cells[at], static_cast<double>(best + at)});
    }
  }

  void InBand(const Band<T>& band) const {
    const hn::RebindToSigned<D> di;
    using Index = hn::TFromD<decltype(di)>;
    HWY_ALIGN std::array<T, Band<T>::kWidest> peaks;
    HWY_ALIGN std::array<Index, Band<T>::kWidest> found_in;
    const int64_t padded = CeilDiv(band.cells.cols, kLanes) * kLanes;
    std::fill_n(peaks.begin(), padded, -std::numeric_limits<T>::infinity());
    std::fill_n(found_in.begin(), padded, 0);
    ForEachStack<kLanes>(
        band.cells, [&, *this, cells = band.cells](Range rows, int64_t j, int64_t count) HWY_ATTR
        __attribute__((always_inline)) {
          auto peak = hn::Load(D(), &peaks[j]);
          auto row = hn::Load(di, &found_in[j]);
          for (int64_t n = 0; n < rows.size(); ++n) {
            const auto keys = Keys(cells.Row(rows.begin + n) + j, count);
            const auto stays = hn::Or(keys <= peak, hn::IsNaN(peak));
            peak = hn::IfThenElse(stays, peak, keys);
            row = hn::IfThenElse(hn::RebindMask(di, stays), row,
                                 hn::Set(di, static_cast<Index>(rows.begin + n)));
          }
          hn::Store(peak, D(), &peaks[j]);
          hn::Store(row, di, &found_in[j]);
        });
    for (int64_t j = 0; j < band.cells.cols; ++j) {
      const int64_t lane = band.Lane(j);
      const LaneState so_far{state_.Row(0)[lane], state_.Row(1)[lane], state_.Row(2)[lane]};
      const auto position = static_cast<double>(band.TileRow(found_in[j], j));
      Store(lane, MergeLanes(op_, so_far, {1, sign_ * peaks[j], position}));
    }
  }

  // From the last row up, so that a tie needs no rule of its own and no step a branch.
  void InColumns(const SparseView<T>& view) const {
    const Single d;
    double* peaks = state_.Row(1);
    double* rows = state_.Row(2);
    std::fill_n(peaks, state_.cols, -std::numeric_limits<double>::infinity());
    std::fill_n(rows, state_.cols, -1);
    for (int64_t n = view.listed_rows - 1; n >= 0; --n) {
      const auto row = hn::Set(d, static_cast<double>(view.RowId(n)));
      for (int64_t c = int64_t{view.offsets[n + 1]} - 1, first = view.offsets[n]; c >= first; --c) {
        const int64_t lane = view.columns[c];
        const auto key = hn::Set(d, sign_ * view.values[c]);
        const auto peak = hn::LoadU(d, peaks + lane);
        const auto leads = hn::Or(key >= peak, hn::IsNaN(key));
        hn::StoreU(hn::IfThenElse(leads, key, peak), d, peaks + lane);
        hn::StoreU(hn::IfThenElse(leads, row, hn::LoadU(d, rows + lane)), d, rows + lane);
      }
    }
    for (int64_t lane = 0; lane < state_.cols; ++lane)
      Store(lane, rows[lane] < 0 ? LaneState() : LaneState{1, sign_ * peaks[lane], rows[lane]});
  }

 private:
  using D = hn::ScalableTag<T>;
  static constexpr int64_t kLanes = hn::MaxLanes(D());

  // Of `count` cells, or as many as fit. The other lanes repeat the first.
  HWY_INLINE hn::Vec<D> Keys(const T* cells, int64_t count) const {
    return hn::Set(D(), sign_) * (count >= kLanes
                                      ? hn::LoadU(D(), cells)
                                      : hn::LoadNOr(hn::Set(D(), *cells), D(), cells, count));
  }

  // NaN if any cell is.
  HWY_INLINE T PeakOf(std::span<const T> run) const {
    const int64_t size = std::ssize(run);
    // The last vector overlaps the one before it.
    auto peak = Keys(&run[std::max<int64_t>(size - kLanes, 0)], size);
    auto nan = hn::IsNaN(peak);
    int64_t at = 0;
    for (; at + 2 * kLanes < size; at += 2 * kLanes) {
      PrefetchBeyond(&run[at], 2 * kLanes);
      const auto first = Keys(&run[at], kLanes);
      const auto second = Keys(&run[at + kLanes], kLanes);
      peak = hn::Max(peak, hn::Max(first, second));
      nan = hn::Or(nan, hn::IsEitherNaN(first, second));
    }
    if (at + kLanes < size) {
      const auto keys = Keys(&run[at], kLanes);
      peak = hn::Max(peak, keys);
      nan = hn::Or(nan, hn::IsNaN(keys));
    }
    return hn::AllFalse(D(), nan) ? hn::ReduceMax(D(), peak) : std::numeric_limits<T>::quiet_NaN();
  }

  // It looks at many cells before it branches, since nothing predicts where the peak is.
  HWY_INLINE size_t FirstAt(T peak, std::span<const T> run) const {
    constexpr int64_t kAtOnce = 64;
    const int64_t size = std::ssize(run);
    for (int64_t first = 0;; first += kAtOnce) {
      uint64_t hits = 0;
      for (int64_t at = first; at < std::min(first + kAtOnce, size); at += kLanes) {
        const auto keys = Keys(&run[at], size - at);
        hits |= hn::BitsFromMask(D(), hn::Or(keys == hn::Set(D(), peak), hn::IsNaN(keys)))
                << (at - first);
      }
      if (hits != 0) return first + std::countr_zero(hits);
    }
  }

  HWY_INLINE void Store(int64_t lane, const LaneState& found) const {
    state_.Row(0)[lane] = found.count;
    state_.Row(1)[lane] = found.value;
    state_.Row(2)[lane] = found.detail;
  }

  ReduceOp op_;
  T sign_;
  DenseView<double> state_;
};

template <typename T>
void FindExtremesOf(const Block& tile, ReduceAxis lanes, ReduceOp op, DenseView<double> state) {
  const ExtremeSearch<T> search(op, state);
  if (lanes != ReduceAxis::kColumns) {
    ForEachRun<T>(tile, lanes,
                  [&](int64_t lane, int64_t size, const auto& read) HWY_ATTR
                  __attribute__((always_inline)) { search.InRun(lane, size, read); });
  } else if (tile.kind() == Kind::kDense) {
    ForEachBand(tile.dense<T>(), [&](const Band<T>& band) { search.InBand(band); });
  } else {
    search.InColumns(tile.sparse<T>());
  }
}

void FindExtremesHere(const Block& tile, ReduceAxis lanes, ReduceOp op, DenseView<double> state) {
  WithElement(tile.type(), [&]<typename T>() { FindExtremesOf<T>(tile, lanes, op, state); });
}

}  // namespace
}  // namespace cuboid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cuboid {

HWY_EXPORT(SumLanesHere);
HWY_EXPORT(FindExtremesHere);

void SumLanes(const Block& tile, ReduceAxis lanes, const LaneTerm& term, double* sums) {
  HWY_DYNAMIC_DISPATCH(SumLanesHere)(tile, lanes, term, sums);
}

void FindExtremes(const Block& tile, ReduceAxis lanes, ReduceOp op, DenseView<double> state) {
  HWY_DYNAMIC_DISPATCH(FindExtremesHere)(tile, lanes, op, state);
}

}  // namespace cuboid
#endif
