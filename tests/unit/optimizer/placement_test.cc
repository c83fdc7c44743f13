#include "optimizer/layout/placement.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <functional>
#include <random>

namespace cuboid {
namespace {

using testing::ElementsAre;

Cluster ClusterOf(int workers) {
  Cluster cluster;
  for (WorkerId id = 0; id < workers; ++id)
    cluster.workers.push_back({.id = id, .memory_bytes = 1 << 30});
  return cluster;
}

// A dense matrix in blocks of 16×16.
MatrixPtr Placed(Shape shape, const std::function<WorkerId(int64_t, int64_t)>& owner) {
  Matrix matrix{{shape}, {16, 16}};
  const Region grid = matrix.blocking.Covering(Region::Of(shape));
  for (int64_t i = 0; i < grid.rows.end; ++i) {
    for (int64_t j = 0; j < grid.cols.end; ++j)
      matrix.blocks.push_back({{{1, i, j}, {owner(i, j)}}, 256, 2048});
  }
  return std::make_shared<const Matrix>(std::move(matrix));
}

TEST(Roundest, HasTheMostTrailingZeros) {
  for (uint64_t first = 1; first < 70; ++first) {
    uint64_t best = first;
    for (uint64_t last = first; last < 70; ++last) {
      if (std::countr_zero(last) > std::countr_zero(best)) best = last;
      ASSERT_EQ(Roundest(first, last), best) << first << " to " << last;
    }
  }
}

TEST(AxisHistogram, CutsAdjoinAtMultiplesOfTheSide) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const int64_t side = int64_t{1} << (random() % 31);
    const int64_t length = trial % 10 == 0 ? kMaxAxisLength : 1 + random() % (40 * side);
    const int64_t parts = 1 + random() % 12;
    const int64_t crowded = random() % length;
    const std::vector<AxisHistogram::Lump> lumps{{{crowded, crowded + 1}, 1e9}, {{0, length}, 1}};
    const Cuts cuts = AxisHistogram(length, lumps).Cut({0, length}, parts, side);
    ASSERT_EQ(cuts.size(), std::min(parts, CeilDiv(length, side)));
    ASSERT_EQ(cuts.at.back(), length);
    for (int64_t n = 0; n < cuts.size(); ++n) {
      ASSERT_FALSE(cuts[n].empty());
      ASSERT_EQ(cuts[n].begin % side, 0);
    }
  }
}

TEST(AxisHistogram, BalancesSkewedCells) {
  // With the even tenth, the first 1024 rows carry 0.9·0.8 + 0.1/8 = 0.7325 of the load.
  const std::vector<AxisHistogram::Lump> lumps{{{0, 1024}, 80}, {{1024, 8192}, 20}};
  const AxisHistogram load(8192, lumps);
  EXPECT_NEAR(load.Share({0, 1024}), 0.7325, 1e-12);
  EXPECT_NEAR(load.Busiest(512), 0.7325 / 2, 1e-12);
  EXPECT_THAT(load.Cut({0, 8192}, 2, 1).at, ElementsAre(0, 704, 8192));  // 699, made round
}

TEST(Cluster, SharesFollowThreadsAndSpeedButNotNoise) {
  const Cluster cluster{{{0, 2, 1, 40e9}, {1, 2, 1, 37e9}, {2, 4, 1, 10e9}}};
  EXPECT_THAT(cluster.shares(), ElementsAre(0.4, 0.4, 0.2));
}

TEST(Placement, IsReadOffTheBlocks) {
  const auto name = [](const std::function<WorkerId(int64_t, int64_t)>& owner) {
    return DescribePlacement(*Placed({64, 64}, owner), ClusterOf(4));
  };
  EXPECT_EQ(name([](int64_t i, int64_t) { return i; }), "by rows");
  EXPECT_EQ(name([](int64_t, int64_t j) { return j / 3; }), "by columns");
  EXPECT_EQ(name([](int64_t i, int64_t j) { return i / 2 * 2 + j / 2; }), "on a 2×2 grid");
  EXPECT_EQ(name([](int64_t i, int64_t j) { return (i + j) % 4; }), "by hash");
  EXPECT_EQ(name([](int64_t, int64_t) { return 3; }), "on worker 3");
}

TEST(Placement, ANewMatrixFollowsANeighbourOfItsLength) {
  const MatrixPtr wide = Placed({32, 160}, [](int64_t, int64_t j) { return j < 3 ? 1 : 0; });
  const PlanContext context{.cluster = ClusterOf(2),
                            .neighbours = [&](int64_t) { return std::vector{wide}; }};

  const Placement follower = PlaceNew({{160, 4}, {32, 4}, 5000}, context);
  EXPECT_THAT(follower.rows.at, ElementsAre(0, 48, 160));
  EXPECT_THAT(follower.owners, ElementsAre(1, 0));
  EXPECT_EQ(follower.Align({32, 4}), (Blocking{16, 4}));

  EXPECT_THAT(PlaceNew({{128, 4}, {32, 4}, 5000}, context).rows.at, ElementsAre(0, 64, 128));
  EXPECT_THAT(PlaceNew({{160, 100}, {16, 16}, 1e9}, context).rows.at, ElementsAre(0, 80, 160));
}

}  // namespace
}  // namespace cuboid
