#include "cpu/top.h"

#include <algorithm>
#include <cmath>

#include "cpu/ranked_product.h"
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

class RankedProductTest : public KernelTest {
 protected:
  // Some vectors, and a term for each.
  struct Side {
    Model vectors, terms;
  };
  Side AnySide(int64_t length, int64_t depth, Kind kind) {
    return {RandomModel({length, depth}, kind == kDense ? 1 : 0.3),
            WithNonFinite(RandomModel({length, 1}, 1), Chance(0.5) ? 0 : 0.3)};
  }

  ProductWithTerms ProductOf(const Side& left, const Side& right, Kind kind) {
    const auto laid = [&](const Model& model) {
      return RandomSubmatrix(model, kind, static_cast<int>(Between(1, 3)));
    };
    return {laid(left.vectors), laid(right.vectors), laid(left.terms), laid(right.terms), kind,
            AnyType()};
  }

  // The best of each row, by sorting it.
  static Model Expected(const Side& left, const Side& right, int64_t count,
                        const Model& excluded = {}) {
    const auto [rows, depth] = left.vectors.shape;
    Model all{{rows, right.vectors.shape.rows}, {}};
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < all.shape.cols; ++j) {
        double cell = left.terms.At(i, 0) + right.terms.At(j, 0);
        for (int64_t k = 0; k < depth; ++k) cell += left.vectors.At(i, k) * right.vectors.At(j, k);
        all.cells.emplace_hint(all.cells.end(), std::pair(i, j), cell);
      }
    }
    return Top(all, {count}, /*keeps_nan=*/false, excluded);
  }

  int64_t AnyCount() { return Chance(0.3) ? 1 : Between(2, Chance(0.7) ? 20 : 128); }

  const CancellationPoint cancellation_ = [] {};
  ThreadPool threads_{3};
  Team team_{threads_, pool_, cancellation_};
};

TEST_F(RankedProductTest, KeepsWhatSortingWouldOnEveryTarget) {
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    const Kind kind = Chance(0.8) ? kDense : kSparse;
    const Shape longest{40, 1200};
    const auto [most_rows, most_cols] = Chance(0.5) ? longest : longest.Transposed();
    const int64_t depth = Between(1, 9);
    const Side left = AnySide(Between(1, most_rows), depth, kind);
    const Side right = AnySide(Between(1, most_cols), depth, kind);
    const ProductWithTerms product = ProductOf(left, right, kind);
    const Model excluded =
        RandomModel({product.left.shape.rows, product.right.shape.rows}, Chance(0.6) ? 0 : 0.3);
    std::optional<Block> block;
    if (!excluded.cells.empty()) block = excluded.ToBlock(kSparse, ElementType::kFloat64, pool_);
    const int64_t count = AnyCount();
    const Model expected = Expected(left, right, count, excluded);
    OnEveryTarget([&] {
      ASSERT_TRUE(
          Holds(TopOfProduct(product, count, block, team_), kSparse, product.type, expected));
    });
  }
}

TEST_F(RankedProductTest, OneTriangleServesRowsAndColumns) {
  for (const int64_t length : {1, 7, 33, 100, 530, 1100}) {
    SCOPED_TRACE(length);
    const Side side = AnySide(length, 2, kDense);
    const ProductWithTerms product = ProductOf(side, side, kDense);
    const int64_t count = AnyCount();
    const Model expected = Expected(side, side, count);
    OnEveryTarget([&] {
      ASSERT_TRUE(
          Holds(TopOfSymmetricProduct(product, count, team_), kSparse, product.type, expected));
    });
  }
}

TEST_F(RankedProductTest, ATileOffTheDiagonalKeepsTheBestOfBoth) {
  for (int round = 0; round < 20; ++round) {
    SCOPED_TRACE(round);
    const Side left = AnySide(Between(1, round % 2 == 0 ? 1100 : 50), 3, kDense);
    const Side right = AnySide(Between(1, round % 2 == 0 ? 50 : 1100), 3, kDense);
    const ProductWithTerms product = ProductOf(left, right, kDense);
    const int64_t count = AnyCount();
    Model expected = Expected(left, right, count);
    expected.cells.merge(Expected(right, left, count).Transposed().cells);
    OnEveryTarget([&] {
      ASSERT_TRUE(
          Holds(TopOfRowsAndColumns(product, count, team_), kSparse, product.type, expected));
    });
  }
}

}  // namespace
}  // namespace cuboid
