#include "cpu/reduce.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <type_traits>
#include <vector>

#include "core/ops/lane_state.h"
#include "cpu/assemble.h"
#include "cpu/walk.h"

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

// The error grows with the logarithm of the length, and the partial sums fill vector registers.
template <typename T>
double PairwiseSum(std::span<const T> values, const auto& term) {
  constexpr size_t kWays = 8;
  constexpr size_t kLeaf = 32 * kWays;
  if (values.size() > kLeaf) {
    const size_t half = values.size() / 2 / kWays * kWays;
    return PairwiseSum(values.first(half), term) + PairwiseSum(values.subspan(half), term);
  }
  std::array<double, kWays> sums{};
  for (; values.size() >= kWays; values = values.subspan(kWays)) {
    for (size_t way = 0; way < kWays; ++way) sums[way] += term(values[way]);
  }
  double sum = std::reduce(sums.begin(), sums.end());
  for (const T value : values) sum += term(value);
  return sum;
}

// Sets `sums`, which are zero, to each lane's sum of `term(lane, value)` over its stored cells.
template <typename T>
void SumLanes(const Block& tile, ReduceAxis lanes, double* sums, const auto& term) {
  if (lanes == ReduceAxis::kColumns) {
    ForEachCell<T>(tile, Region::Of(tile.shape()),
                   [&](int64_t /*row*/, int64_t col, T value) { sums[col] += term(col, value); });
    return;
  }
  const bool dense = tile.kind() == Kind::kDense;
  const T* values = dense ? tile.dense<T>().data : tile.sparse<T>().values;
  const auto sum_run = [&](int64_t lane, int64_t begin, int64_t end) {
    sums[lane] = PairwiseSum<T>({values + begin, values + end},
                                [&term, lane](T value) { return term(lane, value); });
  };
  if (lanes == ReduceAxis::kWhole) {
    sum_run(0, 0, tile.cells());
  } else if (dense) {
    const auto [rows, cols] = tile.shape();
    for (int64_t row = 0; row < rows; ++row) sum_run(row, row * cols, (row + 1) * cols);
  } else {
    const SparseView<T> view = tile.sparse<T>();
    for (int64_t n = 0; n < view.listed_rows; ++n) {
      sum_run(view.RowId(n), view.offsets[n], view.offsets[n + 1]);
    }
  }
}

constexpr auto kItself = [](int64_t /*lane*/, double value) { return value; };
constexpr auto kOne = [](int64_t /*lane*/, double /*value*/) { return 1.0; };
constexpr auto kIsNonZero = [](int64_t /*lane*/, double value) { return value != 0 ? 1.0 : 0.0; };

double Square(double x) { return x * x; }

int64_t LaneLength(ReduceAxis lanes, Shape shape) {
  if (lanes == ReduceAxis::kWhole) return shape.rows * shape.cols;
  return lanes == ReduceAxis::kRows ? shape.cols : shape.rows;
}

// Of `cell(lane, value)` over the stored cells, whose counts the state has already.
template <typename T>
void SumMoments(const Reduction& reduction, const Block& tile, DenseView<double> state,
                const auto& cell) {
  const double* counts = state.Row(0);
  double* values = state.Row(1);
  if (reduction.op == ReduceOp::kNorm) {
    SumLanes<T>(tile, reduction.lanes, state.Row(2),
                [&](int64_t lane, double value) { return Square(cell(lane, value)); });
    return;
  }
  SumLanes<T>(tile, reduction.lanes, values, cell);
  if (!IsSpread(reduction.op)) return;
  for (int64_t lane = 0; lane < state.cols; ++lane) values[lane] /= std::max(counts[lane], 1.0);
  SumLanes<T>(tile, reduction.lanes, state.Row(2),
              [&](int64_t lane, double value) { return Square(cell(lane, value) - values[lane]); });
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
template <typename T>
bool ChooseUnits(const Reduction& reduction, const Block& tile, DenseView<double> state) {
  if (std::is_same_v<T, float> || AreInRange(reduction.op, state)) return false;
  const std::span exponents(state.Row(3), state.cols);
  SumLanes<T>(tile, reduction.lanes, exponents.data(),
              [](int64_t /*lane*/, double value) { return std::abs(value); });
  std::ranges::transform(exponents, exponents.begin(), UnitExponent);
  return std::ranges::any_of(exponents, [](double exponent) { return exponent != 0; });
}

template <typename T>
void TakeMoments(const Reduction& reduction, const Block& tile, DenseView<double> state) {
  const auto length = static_cast<double>(LaneLength(reduction.lanes, tile.shape()));
  const bool dense = tile.kind() == Kind::kDense;
  if (dense) {
    std::fill_n(state.Row(0), state.cols, length);
  } else {
    SumLanes<T>(tile, reduction.lanes, state.Row(0), kOne);
  }
  SumMoments<T>(reduction, tile, state, kItself);
  if (ChooseUnits<T>(reduction, tile, state)) {
    std::fill(state.Row(1), state.Row(3), 0);
    SumMoments<T>(reduction, tile, state, [exponents = state.Row(3)](int64_t lane, double value) {
      return Scaled(value, -exponents[lane]);
    });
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

template <typename T>
void TakeExtremes(const Reduction& reduction, const Block& tile, const Region& region,
                  DenseView<double> state, MemoryPool& pool) {
  struct Search {
    double extreme = 0;
    int64_t found_at = -1;
    int64_t first_absent = 0;
  };
  std::pmr::vector<Search> searches(state.cols, &pool);
  const ReduceOp op = reduction.op;
  const bool count_absent = tile.kind() == Kind::kSparse && !reduction.stored_only;
  const auto meet = [op, count_absent](Search& search, int64_t n, double value) {
    if (IsMoreExtreme(op, value, search.extreme) || search.found_at < 0) {
      search.extreme = value;
      search.found_at = n;
    }
    if (count_absent && search.first_absent == n) ++search.first_absent;
  };
  const ReduceAxis lanes = reduction.lanes;
  const int64_t cols = region.cols.size();
  ForEachCell<T>(tile, Region::Of(tile.shape()), [&](int64_t row, int64_t col, T value) {
    if (lanes == ReduceAxis::kWhole) meet(searches[0], row * cols + col, value);
    if (lanes == ReduceAxis::kRows) meet(searches[row], col, value);
    if (lanes == ReduceAxis::kColumns) meet(searches[col], row, value);
  });

  for (int64_t lane = 0; lane < state.cols; ++lane) {
    const auto [extreme, found_at, first_absent] = searches[lane];
    LaneState best;
    if (found_at >= 0) best = {1, extreme, PositionInMatrix(reduction, region, found_at)};
    if (count_absent && first_absent < LaneLength(lanes, tile.shape())) {
      best =
          MergeLanes(reduction.op, best, {1, 0, PositionInMatrix(reduction, region, first_absent)});
    }
    StoreLane(best, state, lane);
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
  WithElement(tile.type(), [&]<typename T>() {
    if (reduction.op == ReduceOp::kSum) {
      SumLanes<T>(tile, reduction.lanes, state.data, kItself);
    } else if (reduction.op == ReduceOp::kCount && tile.kind() == Kind::kSparse) {
      SumLanes<T>(tile, reduction.lanes, state.data, kOne);
    } else if (reduction.op == ReduceOp::kCount) {
      SumLanes<T>(tile, reduction.lanes, state.data, kIsNonZero);
    } else if (IsMoment(reduction.op)) {
      TakeMoments<T>(reduction, tile, state);
    } else {
      TakeExtremes<T>(reduction, tile, region, state, pool);
    }
  });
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
