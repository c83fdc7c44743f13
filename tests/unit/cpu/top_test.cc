#include "cpu/top.h"

#include <algorithm>
#include <cmath>

#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

using enum Kind;

// Sorts each row.
Model Top(const Model& model, const Ranking& ranking, bool keeps_nan, const Model& excluded) {
  std::map<int64_t, std::vector<std::pair<double, int64_t>>> rows;
  for (const auto& [at, value] : model.cells) {
    if ((keeps_nan || !std::isnan(value)) && !excluded.cells.contains(at))
      rows[at.first].emplace_back(value, at.second);
  }
  Model best{model.shape, {}};
  for (auto& [row, cells] : rows) {
    std::ranges::sort(cells, [&](const auto& a, const auto& b) {
      return Outranks(a.first, a.second, b.first, b.second, ranking.ascending);
    });
    cells.resize(std::min(std::ssize(cells), ranking.count));
    for (const auto& [value, col] : cells) best.cells[{row, col}] = value;
  }
  return best;
}

class TopTest : public KernelTest {
 protected:
  // With many ties or few, and from no NaN to mostly NaN.
  Model AnyModel() {
    Model model =
        RandomModel({Between(1, 5), Between(1, Chance(0.5) ? 30 : 700)}, Chance(0.5) ? 1 : 0.3);
    if (Chance(0.7)) {
      for (auto& [at, value] : model.cells) value = static_cast<double>(Between(-999, 999));
    }
    return WithNonFinite(model, std::array{0.0, 0.05, 0.95}.at(Between(0, 2)));
  }

  Ranking AnyRanking() { return {Between(0, Chance(0.7) ? 12 : 500), Chance(0.5), Chance(0.5)}; }
};

TEST_F(TopTest, ATileKeepsWhatSortingWouldOnEveryTarget) {
  for (int round = 0; round < 400; ++round) {
    SCOPED_TRACE(round);
    const Kind kind = AnyKind();
    const Block tile = AnyModel().ToBlock(kind, AnyType(), pool_);
    const Model excluded = RandomModel(tile.shape(), Chance(0.5) ? 0 : 0.3);
    std::optional<Block> block;
    if (!excluded.cells.empty()) block = excluded.ToBlock(kSparse, ElementType::kFloat64, pool_);
    const Ranking ranking = AnyRanking();
    const Model expected =
        Top(Model::Of(tile), ranking, kind == kSparse || ranking.keeps_dense_nan, excluded);
    OnEveryTarget([&] {
      ASSERT_TRUE(Holds(TopOfTile(tile, ranking, block, pool_), kSparse, tile.type(), expected));
    });
  }
}

TEST_F(TopTest, PartsMayLieSideBySideOrInterleave) {
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    const Model model = AnyModel();
    Submatrix parts{model.shape, {}};
    if (Chance(0.5)) {
      for (const Region& region : RandomRegions(model.shape, 1 + round % 4))
        parts.slices.push_back(
            BlockSlice::At(model.Window(region).ToBlock(kSparse, AnyType(), pool_), region));
    } else {
      std::vector<Model> layers(3, {model.shape, {}});
      for (const auto& cell : model.cells) layers[Between(0, 2)].cells.insert(cell);
      for (const Model& layer : layers)
        parts.slices.push_back(
            {layer.ToBlock(kSparse, AnyType(), pool_), {Region::Of(model.shape)}});
    }
    const Ranking ranking = AnyRanking();
    const Range cols{Between(0, model.shape.cols / 2), model.shape.cols};
    const ElementType type = AnyType();
    ASSERT_TRUE(
        Holds(TopOfParts(parts, ranking, cols, type, pool_), kSparse, type,
              Top(model, ranking, /*keeps_nan=*/true, {}).Window({{0, model.shape.rows}, cols})));
  }
}

}  // namespace
}  // namespace cuboid
