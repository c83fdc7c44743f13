#include "cpu/reduce.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "core/data/strips.h"
#include "core/ops/lane_state.h"
#include "cpu/assemble.h"
#include "cpu/lane_kernels.h"

namespace cuboid {
namespace {

template <typename Double>
LaneState LoadLane(DenseView<Double> state, int64_t lane) {
  return {state.Row(0)[lane], state.Row(1)[lane], state.Row(2)[lane],
          state.rows > 3 ? state.Row(3)[lane] : 0};
}

void StoreLane(const LaneState& from, DenseView<double> state, int64_t lane) {
  state.Row(0)[lane] = from.count;
  state.Row(1)[lane] = from.value;
  state.Row(2)[lane] = from.detail;
  if (state.rows > 3) state.Row(3)[lane] = from.exponent;
}

// Calls `visit(row, first_cell, columns)` for the listed rows of a sparse tile, until it gives
// false.
void ForEachListedRow(const Block& tile, const auto& visit) {
  WithElement(tile.type(), [&]<typename T>() {
    StripReader<T> reader(tile, Reading::kColumns);
    for (Range left = reader.all(); !left.empty();) {
      const auto [view, listed, first_cell, cells_end] = reader.Take(left);
      for (int64_t n = listed.begin; n < listed.end; ++n) {
        const std::span columns(view.columns + view.offsets[n], view.columns + view.offsets[n + 1]);
        if (!visit(view.RowId(n), first_cell + view.offsets[n], columns)) return;
      }
    }
  });
}

template <typename T>
void CountStoredCells(const Strip<T>& strip, ReduceAxis lanes, double* counts) {
  const SparseView<T> view = strip.view;
  if (lanes == ReduceAxis::kRows) {
    for (int64_t n = strip.listed.begin; n < strip.listed.end; ++n)
      counts[view.RowId(n)] = view.offsets[n + 1] - view.offsets[n];
  } else {
    for (const uint32_t col : std::span(view.columns, strip.cells().size())) ++counts[col];
  }
}

void CountStoredCells(const Block& sparse, ReduceAxis lanes, double* counts) {
  if (lanes == ReduceAxis::kWhole) {
    *counts = static_cast<double>(sparse.cells());
    return;
  }
  WithElement(sparse.type(), [&]<typename T>() {
    ForEachStrip<T>(sparse, lanes == ReduceAxis::kRows ? Reading::kRowsOnly : Reading::kColumns,
                    [&](const Strip<T>& strip) { CountStoredCells(strip, lanes, counts); });
  });
}

double Square(double x) { return x * x; }

int64_t LaneLength(ReduceAxis lanes, Shape shape) {
  if (lanes == ReduceAxis::kWhole) return shape.rows * shape.cols;
  return lanes == ReduceAxis::kRows ? shape.cols : shape.rows;
}

// Of the stored cells, whose counts the state has already, each times its lane's scale.
void SumMoments(const Reduction& reduction, const Block& tile, DenseView<double> state,
                const double* scales) {
  const double* counts = state.Row(0);
  double* values = state.Row(1);
  if (reduction.op == ReduceOp::kNorm) {
    SumLanes(tile, reduction.lanes, {LaneTerm::Form::kSquare, scales}, state.Row(2));
    return;
  }
  SumLanes(tile, reduction.lanes, {LaneTerm::Form::kValue, scales}, values);
  if (!IsSpread(reduction.op)) return;
  for (int64_t lane = 0; lane < state.cols; ++lane) values[lane] /= std::max(counts[lane], 1.0);
  SumLanes(tile, reduction.lanes, {LaneTerm::Form::kSquare, scales, values}, state.Row(2));
}

// Whether moments that were summed in units of 1 show that this unit suits all lanes.
bool AreInRange(ReduceOp op, DenseView<double> state) {
  const double* counts = state.Row(0);
  const double* values = state.Row(1);
  const double* squares = state.Row(2);
  const double least = op == ReduceOp::kMean ? 0 : Square(1 / kLargestPlainCell);
  int64_t in_range = 0;
  for (int64_t lane = 0; lane < state.cols; ++lane) {
    const double size = counts[lane] == 0 ? 1 : Square(values[lane]) + squares[lane];
    in_range += size >= least && size <= Square(kLargestPlainCell) ? 1 : 0;
  }
  return in_range == state.cols;
}

// Gives each lane the unit that suits its cells, as 1 does in float32. Tells whether any is not 1.
bool ChooseUnits(const Reduction& reduction, const Block& tile, DenseView<double> state) {
  if (tile.type() == ElementType::kFloat32 || AreInRange(reduction.op, state)) return false;
  const std::span exponents(state.Row(3), state.cols);
  SumLanes(tile, reduction.lanes, {LaneTerm::Form::kMagnitude}, exponents.data());
  std::ranges::transform(exponents, exponents.begin(), UnitExponent);
  return std::ranges::any_of(exponents, [](double exponent) { return exponent != 0; });
}

void TakeMoments(const Reduction& reduction, const Block& tile, DenseView<double> state,
                 MemoryPool& pool) {
  const auto length = static_cast<double>(LaneLength(reduction.lanes, tile.shape()));
  const bool dense = tile.kind() == Kind::kDense;
  if (dense) {
    std::fill_n(state.Row(0), state.cols, length);
  } else {
    CountStoredCells(tile, reduction.lanes, state.Row(0));
  }
  SumMoments(reduction, tile, state, /*scales=*/nullptr);
  if (ChooseUnits(reduction, tile, state)) {
    std::pmr::vector<double> scales(state.cols, &pool);
    for (int64_t lane = 0; lane < state.cols; ++lane) scales[lane] = Scaled(1, -state.Row(3)[lane]);
    std::fill(state.Row(1), state.Row(3), 0);
    SumMoments(reduction, tile, state, scales.data());
  }
  if (dense || !reduction.CountsAbsentCells()) return;
  for (int64_t lane = 0; lane < state.cols; ++lane) {
    const LaneState stored = LoadLane(state, lane);
    StoreLane(MergeLanes(reduction.op, stored, {length - stored.count}), state, lane);
  }
}

// Where in its lane of the matrix the n-th cell of a lane of the region is. A position beyond 2^53
// is rounded, but only once, so that the first position still has the least number.
double PositionInMatrix(const Reduction& reduction, const Region& region, int64_t n) {
  if (reduction.lanes == ReduceAxis::kRows) return static_cast<double>(region.cols.begin + n);
  if (reduction.lanes == ReduceAxis::kColumns) return static_cast<double>(region.rows.begin + n);
  const __int128_t row = region.rows.begin + n / region.cols.size();
  return static_cast<double>(row * reduction.shape.cols + region.cols.begin +
                             n % region.cols.size());
}

// Where in the tile, row by row, the n-th stored cell is.
int64_t PlaceOfStored(const Block& tile, int64_t n) {
  int64_t place = 0;
  ForEachListedRow(tile, [&](int64_t row, int64_t first_cell, std::span<const uint32_t> columns) {
    if (n - first_cell >= std::ssize(columns)) return true;
    place = row * tile.shape().cols + columns[n - first_cell];
    return false;
  });
  return place;
}

// The first place along each lane of a sparse tile where no cell is stored.
std::pmr::vector<int64_t> FirstAbsent(const Block& tile, ReduceAxis lanes, int64_t lane_count,
                                      MemoryPool& pool) {
  std::pmr::vector<int64_t> first(lane_count, &pool);
  int64_t rows_before = 0;
  ForEachListedRow(tile, [&](int64_t row, int64_t, std::span<const uint32_t> columns) {
    // After a row without cells, only the search in other rows goes on.
    if (lanes != ReduceAxis::kRows && (row != rows_before++ || columns.empty())) return false;
    if (lanes == ReduceAxis::kColumns) {
      int64_t unbroken = 0;
      for (const uint32_t col : columns) {
        const int64_t step = first[col] == row ? 1 : 0;
        first[col] += step;
        unbroken += step;
      }
      return unbroken > 0;
    }
    int64_t leading = 0;
    while (leading < std::ssize(columns) && columns[leading] == leading) ++leading;
    first[lanes == ReduceAxis::kRows ? row : 0] += leading;
    return lanes == ReduceAxis::kRows || leading == tile.shape().cols;
  });
  return first;
}

// Turns the positions that `FindExtremes` gives into those in the matrix.
void LocateExtremes(const Reduction& reduction, const Block& tile, const Region& region,
                    DenseView<double> state) {
  const double* counts = state.Row(0);
  double* positions = state.Row(2);
  const auto locate = [&](int64_t lane, const auto& place_of) {
    if (counts[lane] == 0) return;
    positions[lane] =
        PositionInMatrix(reduction, region, place_of(static_cast<int64_t>(positions[lane])));
  };
  if (tile.kind() == Kind::kDense || reduction.lanes == ReduceAxis::kColumns) {
    for (int64_t lane = 0; lane < state.cols; ++lane) locate(lane, std::identity());
    return;
  }
  if (reduction.lanes == ReduceAxis::kWhole) {
    locate(0, [&](int64_t n) { return PlaceOfStored(tile, n); });
    return;
  }
  ForEachListedRow(tile, [&](int64_t row, int64_t, std::span<const uint32_t> columns) {
    locate(row, [&](int64_t n) { return columns[n]; });
    return true;
  });
}

void TakeExtremes(const Reduction& reduction, const Block& tile, const Region& region,
                  DenseView<double> state, MemoryPool& pool) {
  FindExtremes(tile, reduction.lanes, reduction.op, state);
  LocateExtremes(reduction, tile, region, state);
  if (tile.kind() == Kind::kDense || reduction.stored_only) return;
  const std::pmr::vector<int64_t> absent = FirstAbsent(tile, reduction.lanes, state.cols, pool);
  const int64_t length = LaneLength(reduction.lanes, tile.shape());
  for (int64_t lane = 0; lane < state.cols; ++lane) {
    if (absent[lane] == length) continue;
    const LaneState zero{1, 0, PositionInMatrix(reduction, region, absent[lane])};
    StoreLane(MergeLanes(reduction.op, LoadLane(state, lane), zero), state, lane);
  }
}

bool LieSideBySide(const Submatrix& states) {
  const auto overlap = [](const BlockSlice& first, const BlockSlice& next) {
    return first.mapping.target().cols.end > next.mapping.col;
  };
  return std::ranges::adjacent_find(states.slices, overlap) == states.slices.end();
}

}  // namespace

Block ReduceTile(const Reduction& reduction, const Block& tile, const Region& region,
                 MemoryPool& pool) {
  CUBOID_CHECK(tile.shape() == region.shape());
  Block result = Block::Zeros({reduction.state_rows(), reduction.LanesOf(region).size()},
                              ElementType::kFloat64, pool);
  const DenseView<double> state = result.mutable_dense<double>();
  if (reduction.op == ReduceOp::kSum) {
    SumLanes(tile, reduction.lanes, {LaneTerm::Form::kValue}, state.data);
  } else if (reduction.op == ReduceOp::kCount && tile.kind() == Kind::kSparse) {
    CountStoredCells(tile, reduction.lanes, state.data);
  } else if (reduction.op == ReduceOp::kCount) {
    SumLanes(tile, reduction.lanes, {LaneTerm::Form::kIsNonZero}, state.data);
  } else if (IsMoment(reduction.op)) {
    TakeMoments(reduction, tile, state, pool);
  } else {
    TakeExtremes(reduction, tile, region, state, pool);
  }
  return result;
}

Block MergeStates(const Reduction& reduction, const Submatrix& states, MemoryPool& pool) {
  CUBOID_CHECK(states.shape.rows == reduction.state_rows());
  if (LieSideBySide(states)) return Assemble(states, Kind::kDense, ElementType::kFloat64, pool);
  Block merged = Block::Zeros(states.shape, ElementType::kFloat64, pool);
  for (const auto& [block, mapping] : states.slices) {
    CUBOID_CHECK(!mapping.transposed && mapping.window.rows.size() == reduction.state_rows());
    const DenseView<const double> more = block.dense<double>().Window(mapping.window);
    const DenseView<const double> so_far = merged.dense<double>().Window(mapping.target());
    const DenseView<double> out = merged.mutable_dense<double>().Window(mapping.target());
    for (int64_t lane = 0; lane < out.cols; ++lane) {
      if (out.rows == 1) {
        out.data[lane] += more.data[lane];
      } else {
        StoreLane(MergeLanes(reduction.op, LoadLane(so_far, lane), LoadLane(more, lane)), out,
                  lane);
      }
    }
  }
  return merged;
}

Block FinishReduction(const Reduction& reduction, const Block& state, ElementType type,
                      MemoryPool& pool) {
  const DenseView<const double> lanes = state.dense<double>();
  CUBOID_CHECK(lanes.rows == reduction.state_rows());
  const Shape row{1, lanes.cols};
  Block result =
      Block::Dense(reduction.lanes == ReduceAxis::kRows ? row.Transposed() : row, type, pool);
  WithElement(type, [&]<typename T>() {
    T* out = result.mutable_dense<T>().data;
    if (lanes.rows == 1) {
      std::ranges::transform(lanes.data, lanes.data + lanes.cols, out,
                             [](double sum) { return static_cast<T>(sum); });
      return;
    }
    for (int64_t lane = 0; lane < lanes.cols; ++lane)
      out[lane] = static_cast<T>(FinishLane(reduction, LoadLane(lanes, lane)));
  });
  return result;
}

}  // namespace cuboid
