// Cuts, overlays and block directories, each against a model that visits everything.

#include "core/base/geometry.h"

#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "core/data/matrix.h"
#include "core/ops/cuboid_split.h"

namespace cuboid {
namespace {

class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}

  int64_t Between(int64_t low, int64_t high) { return low + engine_() % (high - low + 1); }
  // It may be empty.
  Range RangeIn(int64_t length) {
    const int64_t begin = Between(0, length);
    return {begin, Between(begin, length)};
  }
  Region RegionIn(Shape shape) { return {RangeIn(shape.rows), RangeIn(shape.cols)}; }

 private:
  std::mt19937 engine_;
};

// A split's cost and then its R, which is the order of preference. Empty if it breaks a limit.
using Rank = std::optional<std::pair<double, int64_t>>;

Rank RankOf(const ProductSize& size, const SplitLimits& limits, const CuboidSplit& split) {
  const auto [p, q, r] = split;
  const int64_t voxels = size.i * size.j * size.k;
  // Equation 3 times P·Q·R is equation 4, and whole numbers compare exactly.
  const double cost = q * size.a + p * size.b + r * size.c;
  const bool allowed = p <= size.i && q <= size.j && r <= size.k &&
                       cost <= limits.task_memory * p * q * r &&
                       p * q * r >= std::min(limits.min_tasks, voxels);
  return allowed ? Rank({cost, r}) : std::nullopt;
}

Rank BestOfAllSplits(const ProductSize& size, const SplitLimits& limits) {
  Rank best;
  for (int64_t p = 1; p <= size.i; ++p) {
    for (int64_t q = 1; q <= size.j; ++q) {
      for (int64_t r = 1; r <= size.k; ++r) {
        const Rank rank = RankOf(size, limits, {p, q, r});
        if (rank && (!best || rank < best)) best = rank;
      }
    }
  }
  return best;
}

TEST(CheapestSplit, EqualsAnExhaustiveSearch) {
  int refused = 0;
  for (int seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const auto amount = [&](int64_t most) { return static_cast<double>(dice.Between(1, most)); };
    const ProductSize size{dice.Between(1, 12), dice.Between(1, 12), dice.Between(1, 12),
                           amount(1000),        amount(1000),        amount(1000)};
    // A fraction that no task's size equals, so that rounding cannot decide what fits.
    const SplitLimits limits{amount(600) + 0x1p-20, dice.Between(1, 40)};
    const Rank best = BestOfAllSplits(size, limits);
    const std::optional<CuboidSplit> split = CheapestSplit(size, limits);
    ASSERT_EQ(split.has_value(), best.has_value());
    if (!split) {
      ++refused;
      continue;
    }
    ASSERT_EQ(RankOf(size, limits, *split), best);
  }
  EXPECT_GT(refused, 100);
  EXPECT_LT(refused, 1500);
}

// The sizes are those of Table 4 in "DistME: A Fast and Elastic Distributed Matrix Computation
// Engine using GPUs". The costs are the minima of its equation 2, which its printed splits miss.
TEST(CheapestSplit, FindsTheMinimumForThePapersSizes) {
  struct Row {
    int64_t m, k, n;  // in blocks of 1000×1000
    double cost;
  };
  const std::vector<Row> rows = {
      {70, 70, 70, 41.65e9},   {80, 80, 80, 54.4e9},   {90, 90, 90, 72.9e9},
      {100, 100, 100, 100e9},  {10, 100, 10, 4e9},     {10, 500, 10, 12e9},
      {10, 1000, 10, 19e9},    {10, 5000, 10, 59e9},   {100, 1, 100, 10.95e9},
      {250, 1, 250, 64.875e9}, {500, 1, 500, 259.5e9}, {750, 1, 750, 583.5e9}};
  constexpr double kDensity = 0.5;  // of A and B; C is dense
  constexpr SplitLimits kLimits{.task_memory = 6e9 / sizeof(double), .min_tasks = 90};
  for (const auto& [m, k, n, cost] : rows) {
    const ProductSize size{m, n, k, kDensity * 1e6 * m * k, kDensity * 1e6 * k * n, 1e6 * m * n};
    const CuboidSplit split = CheapestSplit(size, kLimits).value();
    EXPECT_EQ(CommunicationCost(size, split), cost) << m << "×" << k << "×" << n;
    EXPECT_LE(TaskMemory(size, split), kLimits.task_memory);
  }
}

using Position = std::pair<int64_t, int64_t>;
// The source's cell for each cell of the target.
using Placement = std::map<Position, Position>;

Placement PlacementOf(const WindowMap& mapping) {
  Placement placement;
  const auto [rows, cols] = mapping.window;
  for (int64_t i = 0; i < rows.size(); ++i) {
    for (int64_t j = 0; j < cols.size(); ++j) {
      const Position to = mapping.transposed ? Position{mapping.row + j, mapping.col + i}
                                             : Position{mapping.row + i, mapping.col + j};
      placement[to] = {rows.begin + i, cols.begin + j};
    }
  }
  return placement;
}

TEST(WindowMap, MovesEachCellAsAPlainModelDoes) {
  for (int seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const WindowMap mapping{dice.RegionIn({12, 12}), seed % 2 == 1, dice.Between(0, 9),
                            dice.Between(0, 9)};
    const Region frame = dice.RegionIn({14, 14});
    Placement within;
    Placement transposed;
    for (const auto& [to, from] : PlacementOf(mapping)) {
      const auto [row, col] = to;
      ASSERT_TRUE(mapping.target().rows.Contains(row) && mapping.target().cols.Contains(col));
      transposed[{col, row}] = from;
      if (frame.rows.Contains(row) && frame.cols.Contains(col)) {
        within[{row - frame.rows.begin, col - frame.cols.begin}] = from;
      }
    }
    ASSERT_EQ(mapping.target().shape().area(), transposed.size());
    ASSERT_EQ(PlacementOf(mapping.Within(frame)), within);
    ASSERT_EQ(PlacementOf(mapping.Transposed()), transposed);
  }
}

BlockEntry EntryAt(int64_t row, int64_t col, int64_t part = 0) { return {{{1, row, col, part}}}; }

TEST(BlocksIn, EqualsAScanOfTheDirectory) {
  for (int seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Shape shape{dice.Between(1, 20), dice.Between(1, 20)};
    Matrix matrix{{shape}, {1 << dice.Between(0, 3), 1 << dice.Between(0, 3)}};
    for (int64_t j = 0; j * matrix.blocking.cols < shape.cols; ++j) {
      for (int64_t i = 0; i * matrix.blocking.rows < shape.rows; ++i) {
        // None, one, or two partial results.
        for (int64_t part = dice.Between(-2, 1); part >= 0; --part) {
          matrix.blocks.push_back(EntryAt(i, j, part));
        }
      }
    }
    SortBlocks(matrix.blocks);
    const Region cells = dice.RegionIn(shape);
    std::vector<const BlockEntry*> touched;
    for (const BlockEntry& block : matrix.blocks) {
      if (!matrix.CellsOf(block).Intersect(cells).empty()) touched.push_back(&block);
    }
    ASSERT_EQ(matrix.BlocksIn(cells), touched);
  }
}

TEST(BlocksIn, DoesNotWalkTheGrid) {
  constexpr int64_t kLast = kMaxAxisLength - 1;
  const Matrix matrix{{{kMaxAxisLength, kMaxAxisLength}},
                      {1, 1},
                      {EntryAt(0, 0), EntryAt(5, kLast), EntryAt(kLast, 1)}};
  EXPECT_EQ(matrix.BlocksIn({{0, kMaxAxisLength}, {1, kLast}}), std::vector{&matrix.blocks[2]});
}

}  // namespace
}  // namespace cuboid
