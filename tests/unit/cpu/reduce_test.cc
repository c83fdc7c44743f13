#include "cpu/reduce.h"

#include <algorithm>
#include <cmath>

#include "cpu/scan.h"
#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

using enum Kind;
using enum ElementType;

// A lane's cells by position.
using Lane = std::map<int64_t, double>;

double ReduceLane(const Reduction& reduction, Kind kind, const Lane& lane) {
  const auto count = static_cast<double>(lane.size());
  double sum = 0;
  double sum_of_squares = 0;
  double non_zeros = 0;
  for (const auto& [position, value] : lane) {
    sum += value;
    sum_of_squares += value * value;
    non_zeros += value != 0 ? 1 : 0;
  }
  const ReduceOp op = reduction.op;
  if (op == ReduceOp::kSum) return sum;
  if (op == ReduceOp::kNorm) return std::sqrt(sum_of_squares);
  if (op == ReduceOp::kCount) return kind == kSparse ? count : non_zeros;
  if (lane.empty()) return kNan;
  if (op == ReduceOp::kMean) return sum / count;
  if (IsSpread(op)) {
    double squares = 0;
    for (const auto& [position, value] : lane) squares += std::pow(value - sum / count, 2);
    const double variance = squares / std::max(count - reduction.ddof, 0.0);
    return op == ReduceOp::kVariance ? variance : std::sqrt(variance);
  }
  auto best = std::ranges::find_if(lane, [](const auto& cell) { return std::isnan(cell.second); });
  if (best == lane.end()) {
    best = op == ReduceOp::kMin || op == ReduceOp::kArgMin
               ? std::ranges::min_element(lane, {}, &Lane::value_type::second)
               : std::ranges::max_element(lane, {}, &Lane::value_type::second);
  }
  const bool position = op == ReduceOp::kArgMin || op == ReduceOp::kArgMax;
  return position ? static_cast<double>(best->first) : best->second;
}

Model Reduce(const Reduction& reduction, Kind kind, const Model& model) {
  const bool skip_absent =
      kind == kSparse && (reduction.stored_only || reduction.op == ReduceOp::kCount);
  std::vector<Lane> lanes(reduction.LanesOf(Region::Of(model.shape)).size());
  for (const auto& [at, value] : (skip_absent ? model : model.As(kDense)).cells) {
    const auto [row, col] = at;
    if (reduction.lanes == ReduceAxis::kWhole) lanes[0][row * model.shape.cols + col] = value;
    if (reduction.lanes == ReduceAxis::kRows) lanes[row][col] = value;
    if (reduction.lanes == ReduceAxis::kColumns) lanes[col][row] = value;
  }
  Model result{{1, std::ssize(lanes)}, {}};
  for (int64_t n = 0; n < std::ssize(lanes); ++n) {
    result.cells[{0, n}] = ReduceLane(reduction, kind, lanes[n]);
  }
  return reduction.lanes == ReduceAxis::kRows ? result.Transposed() : result;
}

class ReduceTest : public KernelTest {
 protected:
  Block ReduceInTiles(const Reduction& reduction, const Model& model, Kind kind, ElementType type,
                      int tiles) {
    Submatrix states{{reduction.state_rows(), reduction.LanesOf(Region::Of(model.shape)).size()},
                     {}};
    for (const Region& region : RandomRegions(model.shape, tiles)) {
      const Block tile = model.Window(region).ToBlock(kind, type, pool_);
      const Block state = ReduceTile(reduction, tile, region, pool_);
      states.slices.push_back(
          {state, {Region::Of(state.shape()), false, 0, reduction.LanesOf(region).begin}});
    }
    return FinishReduction(reduction, MergeStates(reduction, states, pool_), kFloat64, pool_);
  }

  double ReduceWhole(ReduceOp op, const Model& model, Kind kind, ElementType type = kFloat64) {
    const Block result = ReduceInTiles({op, ReduceAxis::kWhole, model.shape}, model, kind, type, 6);
    return result.dense<double>().data[0];
  }
};

TEST_F(ReduceTest, AnyTilingGivesThePlainResult) {
  for (int round = 0; round < 4000; ++round) {
    SCOPED_TRACE(round);
    const Shape shape = AnyShape(round % 7 == 0 ? 40 : 6);
    const double density = std::array{0.05, 0.7, 1.0}.at(Between(0, 2));
    const Model model = WithNonFinite(RandomModel(shape, density), Chance(0.3) ? 0.1 : 0);
    const Reduction reduction{static_cast<ReduceOp>(round % 10), static_cast<ReduceAxis>(round % 3),
                              shape, Chance(0.5), static_cast<double>(Between(0, 2))};
    const Kind kind = AnyKind();
    ASSERT_TRUE(Holds(ReduceInTiles(reduction, model, kind, AnyType(), round % 11), kDense,
                      kFloat64, Reduce(reduction, kind, model), 1e-12));
  }
}

TEST_F(ReduceTest, LongAndShortLanesOnEveryTarget) {
  for (const Shape shape : {Shape{1, 9001}, {6, 1101}, {1301, 5}, {301, 1}, {70, 33}, {19, 67}}) {
    for (const double non_finite : {0.0, 0.0005}) {
      Model model = WithNonFinite(RandomModel(shape, 0.9), non_finite);
      // Extremes that do not tie with a cell near the start.
      for (const double cell : {50, -50, 50, -50})
        model.cells[{Between(0, shape.rows - 1), Between(0, shape.cols - 1)}] = cell;
      for (int round = 0; round < 30; ++round) {
        SCOPED_TRACE(round);
        const Reduction reduction{static_cast<ReduceOp>(round % 10),
                                  static_cast<ReduceAxis>(round % 3), shape};
        const Kind kind = Chance(0.7) ? kDense : kSparse;
        const Block tile = model.ToBlock(kind, AnyType(), pool_);
        const Model expected = Reduce(reduction, kind, model);
        OnEveryTarget([&] {
          const Block state = ReduceTile(reduction, tile, Region::Of(shape), pool_);
          EXPECT_TRUE(Holds(FinishReduction(reduction, state, kFloat64, pool_), kDense, kFloat64,
                            expected, 1e-10));
        });
      }
    }
  }
}

TEST_F(ReduceTest, LanesWithoutCells) {
  for (int op = 0; op <= static_cast<int>(ReduceOp::kCount); ++op) {
    const Reduction reduction{static_cast<ReduceOp>(op), ReduceAxis::kRows, {1, 0}};
    const Block state = MergeStates(reduction, {{reduction.state_rows(), 1}, {}}, pool_);
    const bool zero = reduction.op == ReduceOp::kSum || reduction.op == ReduceOp::kNorm ||
                      reduction.op == ReduceOp::kCount;
    EXPECT_TRUE(Holds(FinishReduction(reduction, state, kFloat32, pool_), kDense, kFloat32,
                      {{1, 1}, {{{0, 0}, zero ? 0 : kNan}}}));
  }
}

TEST_F(ReduceTest, VarianceSurvivesALargeMean) {
  Model model{{100, 10}, {}};
  for (int64_t n = 0; n < 1000; ++n) model.cells[{n / 10, n % 10}] = n % 2 == 0 ? 1e9 + 1 : 1e9 - 1;
  EXPECT_NEAR(ReduceWhole(ReduceOp::kVariance, model, kDense), 1, 1e-6);
}

TEST_F(ReduceTest, Float32IsSummedInDouble) {
  const Model model{{1, 3}, {{{0, 0}, 0x1p30}, {{0, 1}, 1}, {{0, 2}, 1}}};
  const Reduction sum{ReduceOp::kSum, ReduceAxis::kWhole, model.shape};
  EXPECT_EQ(ReduceInTiles(sum, model, kDense, kFloat32, 1).dense<double>().data[0], 0x1p30 + 2);
}

TEST_F(ReduceTest, HugeSparseBlocksCostOnlyTheirCells) {
  const Model model{kHugeShape, {{{0, 0}, 3}, {{0, 1}, 1}, {{4, 5}, 4}}};
  EXPECT_EQ(ReduceWhole(ReduceOp::kSum, model, kSparse), 8);
  EXPECT_EQ(ReduceWhole(ReduceOp::kCount, model, kSparse), 3);
  EXPECT_EQ(ReduceWhole(ReduceOp::kMin, model, kSparse), 0);
  EXPECT_EQ(ReduceWhole(ReduceOp::kArgMin, model, kSparse), 2);
  EXPECT_EQ(ReduceWhole(ReduceOp::kArgMax, model, kSparse), 4 * 0x1p30 + 5);
  EXPECT_NEAR(ReduceWhole(ReduceOp::kMean, model, kSparse) * 0x1p60, 8, 1e-12);
  EXPECT_NEAR(ReduceWhole(ReduceOp::kVariance, model, kSparse) * 0x1p60, 9 + 1 + 16, 1e-12);
}

TEST_F(ReduceTest, PositionMayExceedAnyInteger) {
  const Reduction reduction{
      ReduceOp::kArgMax, ReduceAxis::kWhole, {kMaxAxisLength, kMaxAxisLength}};
  const Block tile = Model{{1, 1}, {{{0, 0}, 1}}}.ToBlock(kSparse, kFloat64, pool_);
  const Region region = Region::Of(tile.shape()).Shifted(kMaxAxisLength / 2, 0);
  const Block state = ReduceTile(reduction, tile, region, pool_);
  EXPECT_EQ(FinishReduction(reduction, state, kFloat64, pool_).dense<double>().data[0], 0x1p123);
}

TEST_F(ReduceTest, RunningSumsCarryOnFromTheLastTile) {
  const Model tile{{2, 2}, {{{0, 0}, 1}, {{0, 1}, 2}, {{1, 0}, 3}, {{1, 1}, 4}}};
  for (const ElementType type : kTypes) {
    const Block block = tile.ToBlock(kDense, type, pool_);
    const auto row = [](double first, double second) {
      return Model{{1, 2}, {{{0, 0}, first}, {{0, 1}, second}}};
    };
    const Block carry = row(10, 20).ToBlock(kDense, kFloat64, pool_);
    EXPECT_TRUE(Holds(RunningSums(block, ReduceAxis::kColumns, carry, pool_), kDense, type,
                      {{2, 2}, {{{0, 0}, 11}, {{0, 1}, 22}, {{1, 0}, 14}, {{1, 1}, 26}}}));
    EXPECT_TRUE(Holds(LaneTotals(block, ReduceAxis::kColumns, pool_), kDense, kFloat64, row(4, 6)));
    EXPECT_TRUE(Holds(RunningSums(block, ReduceAxis::kRows, carry, pool_), kDense, type,
                      {{2, 2}, {{{0, 0}, 11}, {{0, 1}, 13}, {{1, 0}, 23}, {{1, 1}, 27}}}));
    EXPECT_TRUE(Holds(LaneTotals(block, ReduceAxis::kRows, pool_), kDense, kFloat64, row(3, 7)));
  }
}

}  // namespace
}  // namespace cuboid
