// Who sends to whom, and when, under each method.

#include "optimizer/methods/pattern_fit.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <set>
#include <tuple>

#include "optimizer/methods/collectives.h"

namespace cuboid {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

struct Transfer {
  bool left;
  int64_t band, panel;
  Hop hop;
};

std::vector<Transfer> TransfersOf(const CommPattern& pattern) {
  std::vector<Transfer> transfers;
  for (const bool left : {true, false}) {
    for (int64_t band = 0; band < (left ? pattern.split().p : pattern.split().q); ++band) {
      for (int64_t panel = 0; panel < pattern.panels(); ++panel) {
        const PanelRoute route = left ? pattern.OfLeft(band, panel) : pattern.OfRight(band, panel);
        for (const Hop& hop : route.hops) transfers.push_back({left, band, panel, hop});
      }
    }
  }
  return transfers;
}

int64_t StepsOf(const CommPattern& pattern) {
  return 1 + std::ranges::max(TransfersOf(pattern), {}, [](const Transfer& each) {
               return each.hop.step;
             }).hop.step;
}

std::set<NodeId> Reached(const PanelRoute& route) {
  std::set<NodeId> reached{route.home};
  for (int64_t step = 0; const Hop& hop : route.hops) {
    EXPECT_TRUE(reached.contains(hop.from)) << "a node sends what it does not have";
    EXPECT_LE(std::exchange(step, hop.step), hop.step);
    reached.insert(hop.to);
  }
  return reached;
}

TEST(Patterns, EveryVoxelIsComputedOnceByANodeThatItsPanelsReach) {
  for (const MultiplyMethod method : kRoutedMethods) {
    for (const int64_t workers : {1, 2, 3, 4, 6, 7, 8, 9, 27, 49, 64, 121}) {
      SCOPED_TRACE(testing::Message() << NameOf(method) << " on " << workers);
      const CommPatternPtr pattern = FitPattern(method, {200, 200, 200, 1, 1, 1}, workers, 1e9);
      EXPECT_GE(pattern->nodes(), workers);
      std::set<std::tuple<int64_t, int64_t, int64_t>> voxels;
      for (NodeId node = 0; node < pattern->nodes(); ++node) {
        for (int64_t turn = 0; turn < pattern->turns(); ++turn) {
          const auto [p, q, panel] = pattern->TurnOf(node, turn);
          ASSERT_TRUE(voxels.emplace(p, q, panel).second);
          ASSERT_TRUE(Reached(pattern->OfLeft(p, panel)).contains(node));
          ASSERT_TRUE(Reached(pattern->OfRight(q, panel)).contains(node));
        }
      }
      EXPECT_EQ(voxels.size(), pattern->split().p * pattern->split().q * pattern->panels());
    }
  }
}

TEST(Patterns, ThereAreMoreNodesIfTheSumsWouldNotFit) {
  const ProductSize size{64, 64, 64, 1e9, 1e9, 1e9};
  EXPECT_EQ(FitPattern(MultiplyMethod::kCannon, size, 4, 1e9)->nodes(), 4);
  const CommPatternPtr cramped = FitPattern(MultiplyMethod::kCannon, size, 4, 1e8);
  EXPECT_LT(size.c / static_cast<double>(cramped->nodes()), 1e8);
}

TEST(Summa, StepNPassesTheNthPanelsAlongRowsAndColumns) {
  const CommPatternPtr summa = MakeSumma(2, 3, 6);
  EXPECT_EQ(StepsOf(*summa), 6);
  EXPECT_EQ(TransfersOf(*summa).size(), 6 * (2 * 2 + 3 * 1));
  // Row 1 is nodes 3, 4 and 5; column 2 is nodes 2 and 5.
  EXPECT_THAT(summa->OfLeft(1, 4).hops, ElementsAre(Hop{4, 4, 5}, Hop{4, 5, 3}));
  EXPECT_THAT(summa->OfRight(2, 3).hops, ElementsAre(Hop{3, 5, 2}));
}

TEST(Ring, AStaysAndEachNodePassesItsBandOfBToTheNext) {
  const CommPatternPtr ring = MakeRing(5);
  EXPECT_EQ(StepsOf(*ring), 4);
  EXPECT_EQ(TransfersOf(*ring).size(), 5 * 4);
  for (const auto& [left, band, panel, hop] : TransfersOf(*ring)) {
    EXPECT_FALSE(left);
    EXPECT_EQ(hop.to, (hop.from + 1) % 5);
    EXPECT_EQ(ring->TurnOf(hop.from, hop.step).q, band);
    EXPECT_EQ(ring->TurnOf(hop.to, hop.step + 1).q, band);
  }
}

TEST(Cannon, SkewsAndThenShiftsLeftAndUp) {
  const CommPatternPtr cannon = MakeCannon(4);
  EXPECT_EQ(StepsOf(*cannon), 4);
  EXPECT_EQ(TransfersOf(*cannon).size(), 2 * (3 * 4 + 16 * 3));
  for (const auto& [left, band, panel, hop] : TransfersOf(*cannon)) {
    const auto [i, j, r] = cannon->PlaceOf(hop.from);
    const int64_t places = hop.step == 0 ? band : 1;
    EXPECT_EQ(hop.to, left ? cannon->NodeAt(i, (j + 4 - places) % 4)
                           : cannon->NodeAt((i + 4 - places) % 4, j));
    EXPECT_EQ(cannon->TurnOf(hop.to, hop.step).panel, panel);
  }
}

TEST(Planes, OneStepIntoThePlanesAndLogarithmicallyManyWithinAndBack) {
  for (const auto& [pattern, logarithm] : {std::pair(MakeDns(3), 1),
                                           {MakeDns(9), 2},
                                           {MakeDns(5), 2},
                                           {MakeTorus3d(5), 1},
                                           {MakeTorus3d(25), 2}}) {
    const int64_t side = pattern->panels();
    EXPECT_EQ(StepsOf(*pattern), 1 + logarithm);
    EXPECT_EQ(TransfersOf(*pattern).size(), 2 * (side * (side - 1) + side * side * (side - 1)));
    for (const auto& [left, band, panel, hop] : TransfersOf(*pattern)) {
      const auto from = pattern->PlaceOf(hop.from);
      const auto to = pattern->PlaceOf(hop.to);
      ASSERT_EQ(from.r, hop.step == 0 ? 0 : panel);
      ASSERT_EQ(to.r, panel);
      ASSERT_EQ(left ? to.p : to.q, band);
    }
    const std::vector<Hop> reduction = pattern->Reduction();
    EXPECT_EQ(reduction.size(), side - 1);
    EXPECT_EQ(reduction.back().step + 1, logarithm);
    EXPECT_EQ(reduction.back().to, 0);
  }
}

TEST(Broadcast, HasSeedsForTwoToFiveNodes) {
  EXPECT_THAT(Broadcast(2, 0, 5), ElementsAre(Hop{0, 0, 1}));
  EXPECT_THAT(Broadcast(3, 1, 5), ElementsAre(Hop{0, 1, 0}, Hop{0, 1, 2}));
  EXPECT_THAT(Broadcast(4, 1, 5), ElementsAre(Hop{0, 1, 0}, Hop{0, 1, 2, 1}, Hop{0, 1, 3}));
  EXPECT_THAT(Broadcast(5, 2, 5),
              ElementsAre(Hop{0, 2, 0}, Hop{0, 2, 1, -1}, Hop{0, 2, 3, 1}, Hop{0, 2, 4}));
  // 12 is 4 times 3.
  std::map<int64_t, int> by_step;
  for (const Hop& hop : Broadcast(12, 0, 5)) ++by_step[hop.step];
  EXPECT_THAT(by_step, UnorderedElementsAre(std::pair(0, 3), std::pair(1, 8)));
}

TEST(Torus2d, RowsAndColumnsShareTheirConcentrationProcessors) {
  for (int64_t side = 2; side <= 12; ++side) {
    const CommPatternPtr torus = MakeTorus2d(side);
    const auto centre = [&](const PanelRoute& route) {
      return route.hops[route.hops.size() - (side - 1)].from;
    };
    std::set<NodeId> of_rows;
    std::set<NodeId> of_columns;
    for (int64_t n = 0; n < side; ++n) {
      of_rows.insert(centre(torus->OfLeft(n, 0)));
      of_columns.insert(centre(torus->OfRight(n, 0)));
    }
    EXPECT_EQ(of_rows, of_columns) << side;
  }
}

// Panels that go the same way in one step are one message.
int64_t SharedLinks(const CommPattern& pattern, bool with_detours) {
  std::set<Hop> messages;
  for (const Transfer& transfer : TransfersOf(pattern)) messages.insert(transfer.hop);
  const Network torus{.torus = pattern.grid()};
  std::set<std::pair<int64_t, int64_t>> taken;
  int64_t shared = 0;
  for (const Hop& hop : messages) {
    std::vector<int64_t> links;
    torus.Route(hop.from, hop.to, with_detours ? hop.detour : 0, links);
    EXPECT_EQ(links.front() / Network::kLinksPerWorker, hop.from);
    for (const int64_t link : links) shared += taken.emplace(hop.step, link).second ? 0 : 1;
  }
  EXPECT_EQ(messages.size(), 4 * pattern.panels() * (pattern.panels() - 1));
  return shared;
}

TEST(Torus2d, NoTwoMessagesOfAStepShareALink) {
  for (const auto& [side, logarithm] : {std::pair(5, 1), {25, 2}}) {
    const CommPatternPtr torus = MakeTorus2d(side);
    EXPECT_EQ(StepsOf(*torus), 4 * logarithm);
    EXPECT_EQ(SharedLinks(*torus, /*with_detours=*/true), 0);
    EXPECT_GT(SharedLinks(*torus, /*with_detours=*/false), 0);
  }
}

TEST(Network, ADetourGoesThroughTheNextRow) {
  std::vector<int64_t> links;
  Network{.torus = CuboidSplit{5, 5, 1}}.Route(7, 8, 1, links);
  // Down from node 7, right from node 12, up from node 13.
  EXPECT_THAT(links, ElementsAre(6 * 7 + 0, 6 * 12 + 2, 6 * 13 + 1));
}

}  // namespace
}  // namespace cuboid
