#include "cpu/product.h"

#include <thread>

#include "core/base/error.h"
#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

using enum Kind;
using enum ElementType;

Model Times(const Model& left, const Model& right) {
  Model product{{left.shape.rows, right.shape.cols}, {}};
  for (const auto& [at, a] : left.cells) {
    const auto [i, k] = at;
    const auto end = right.cells.lower_bound({k + 1, 0});
    for (auto b = right.cells.lower_bound({k, 0}); b != end; ++b) {
      product.cells[{i, b->first.second}] += a * b->second;
    }
  }
  return product;
}

class ProductTest : public KernelTest {
 protected:
  testing::AssertionResult Multiplies(const Model& left, Kind left_kind, const Model& right,
                                      Kind right_kind, ElementType type, int slices) {
    const Factor a(RandomSubmatrix(left, left_kind, slices), left_kind, type);
    const Factor b(RandomSubmatrix(right, right_kind, slices), right_kind, type);
    const Kind kind = left_kind == kSparse && right_kind == kSparse ? kSparse : kDense;
    return Holds(Multiply(a, b, pool_), kind, type, Times(left, right).As(kind));
  }

  testing::AssertionResult Samples(Model pattern, const Model& left, const Model& right, Kind kind,
                                   ElementType type, int slices) {
    const Factor a(RandomSubmatrix(left, kind, slices), kind, type);
    const Factor b(RandomSubmatrix(right.Transposed(), kind, slices), kind, type);
    const Block sampled = SampleProduct(pattern.ToBlock(kSparse, AnyType(), pool_), a, b, pool_);
    const Model product = Times(left, right);
    for (auto& [at, value] : pattern.cells) value = product.At(at.first, at.second);
    return Holds(sampled, kSparse, type, pattern);
  }
};

TEST_F(ProductTest, MultipliesRaggedSubmatricesOfEveryKindAndType) {
  for (int round = 0; round < 1500; ++round) {
    SCOPED_TRACE(round);
    const int64_t longest = round % 3 == 0 ? 4 : 24;
    const auto [rows, cols] = AnyShape(longest);
    const int64_t inner = Between(0, longest);
    const Model left = RandomModel({rows, inner}, Chance(0.5) ? 1 : 0.05);
    const Model right = RandomModel({inner, cols}, Chance(0.5) ? 1 : 0.05);
    ASSERT_TRUE(Multiplies(left, AnyKind(), right, AnyKind(), AnyType(), round % 11));
  }
}

TEST_F(ProductTest, AddsOntoTheProductOfEarlierRounds) {
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    const Model left = RandomModel({Between(1, 90), 12}, 0.3);
    const Model right = RandomModel({12, Between(1, 90)}, 0.3);
    const std::array kinds{AnyKind(), AnyKind()};
    const ElementType type = AnyType();
    const Submatrix a = RandomSubmatrix(left, kinds[0], round % 7);
    const Submatrix b = RandomSubmatrix(right, kinds[1], round % 7);
    const auto columns = [&](Range inner) {
      return Factor(a.Window({{0, a.shape.rows}, inner}), kinds[0], type);
    };
    const auto rows = [&](Range inner) {
      return Factor(b.Window({inner, {0, b.shape.cols}}), kinds[1], type);
    };
    const Block first = Multiply(columns({0, 5}), rows({0, 5}), pool_);
    const Kind kind = kinds == std::array{kSparse, kSparse} ? kSparse : kDense;
    ASSERT_TRUE(Holds(MultiplyOnto(first, columns({5, 12}), rows({5, 12}), pool_), kind, type,
                      Times(left, right).As(kind)));
  }
}

TEST_F(ProductTest, ConvertsPatchesOfAnotherKind) {
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    const Model left = RandomModel({7, 9}, 0.5);
    const Model right = RandomModel({9, 5}, 0.5);
    const std::array kinds{AnyKind(), AnyKind()};
    const Factor a(RandomSubmatrix(left, AnyKind(), 5), kinds[0], kFloat64);
    const Factor b(RandomSubmatrix(right, AnyKind(), 5), kinds[1], kFloat64);
    const Kind kind = kinds == std::array{kSparse, kSparse} ? kSparse : kDense;
    ASSERT_TRUE(Holds(Multiply(a, b, pool_), kind, kFloat64, Times(left, right).As(kind)));
  }
}

TEST_F(ProductTest, SparseTimesDenseAtEveryPanelWidthOnEveryTarget) {
  OnEveryTarget([&] {
    for (int64_t width = 1; width <= 170; width += width < 83 ? 1 : 13) {
      SCOPED_TRACE(width);
      const Model sparse = RandomModel({6, 9}, 0.6);
      const Model dense = RandomModel({9, width}, 1);
      for (const ElementType type : kTypes) {
        ASSERT_TRUE(Multiplies(sparse, kSparse, dense, kDense, type, 8));
        ASSERT_TRUE(Multiplies(dense.Transposed(), kDense, sparse.Transposed(), kSparse, type, 8));
      }
    }
  });
}

TEST_F(ProductTest, DenseSideIsPackedInManyPieces) {
  const Model sparse = RandomModel({5, 1500}, 0.1);
  const Model dense = RandomModel({1500, 43}, 1);
  for (int slices = 1; slices < 7; ++slices) {
    EXPECT_TRUE(Multiplies(sparse, kSparse, dense, kDense, kFloat64, slices));
  }
}

TEST_F(ProductTest, NonFiniteValuesPropagate) {
  // Without zeros, whose product with them is unspecified.
  const auto operand = [&](Shape shape) {
    Model model = RandomModel(shape, 1);
    for (auto& [at, value] : model.cells) value += 0.5;
    return WithNonFinite(model, 0.03);
  };
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    ASSERT_TRUE(Multiplies(operand({6, 7}), AnyKind(), operand({7, 5}), AnyKind(), AnyType(), 3));
  }
}

TEST_F(ProductTest, MatrixTimesItsOwnTranspose) {
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    const ElementType type = AnyType();
    const Model model = RandomModel({Between(2, 30), Between(1, 30)}, 1);
    const Submatrix whole = Submatrix::Of(model.ToBlock(kDense, type, pool_));
    Submatrix halves = whole.Window({{0, 1}, {0, model.shape.cols}});
    halves.shape = model.shape;
    const Region rest{{1, model.shape.rows}, {0, model.shape.cols}};
    halves.slices.push_back({whole.slices[0].block, {rest, false, 1, 0}});
    const Factor plain(halves, kDense, type);
    const Factor flipped(halves.Transposed(), kDense, type);
    ASSERT_TRUE(
        Holds(Multiply(flipped, plain, pool_), kDense, type, Times(model.Transposed(), model)));
    ASSERT_TRUE(Holds(
        Multiply(Factor(whole, kDense, type), Factor(whole.Transposed(), kDense, type), pool_),
        kDense, type, Times(model, model.Transposed())));
  }
}

TEST_F(ProductTest, SparseRowsOfAnyLengthComeOutSorted) {
  Model left = RandomModel({30, 200}, 0.005);
  for (int64_t k = 0; k < 200; ++k) left.cells[{7, k}] = 1;
  EXPECT_TRUE(Multiplies(left, kSparse, RandomModel({200, 20000}, 0.0005), kSparse, kFloat64, 3));
}

TEST_F(ProductTest, HugeSparseBlocksCostOnlyTheirCells) {
  const std::array<int64_t, 4> lines{0, 12345, kMaxBlockSide / 2, kMaxBlockSide - 1};
  const auto operand = [&] {
    Model model{kHugeShape, {}};
    for (const auto& [at, value] : RandomModel({4, 4}, 0.5).cells) {
      model.cells[{lines.at(at.first), lines.at(at.second)}] = value;
    }
    return model;
  };
  for (int round = 0; round < 50; ++round) {
    SCOPED_TRACE(round);
    ASSERT_TRUE(Multiplies(operand(), kSparse, operand(), kSparse, AnyType(), round % 5));
    ASSERT_TRUE(Samples(operand(), operand(), operand(), kSparse, AnyType(), round % 5));
  }
}

TEST_F(ProductTest, InnerAxisMayBeLongerThanAnyBlock) {
  const Model left = RandomModel({3, 4}, 1);
  const Model right = RandomModel({4, 5}, 1);
  Model expected = Times(left, right);
  for (auto& [at, value] : expected.cells) value *= 3;
  for (const Kind left_kind : kKinds) {
    for (const Kind right_kind : kKinds) {
      const Block a = left.ToBlock(left_kind, kFloat64, pool_);
      const Block b = right.ToBlock(right_kind, kFloat64, pool_);
      Submatrix wide{{3, kMaxAxisLength}, {{a, {Region::Of(left.shape), false, 0, 100}}}};
      Submatrix tall{{kMaxAxisLength, 5},
                     {{b, {Region::Of(right.shape), false, kMaxAxisLength / 2}}}};
      for (const int64_t k : {int64_t{0}, kMaxBlockSide - 2, kMaxAxisLength - 4}) {
        wide.slices.push_back({a, {Region::Of(left.shape), false, 0, k}});
        tall.slices.push_back({b, {Region::Of(right.shape), false, k, 0}});
      }
      const Kind kind = left_kind == kSparse && right_kind == kSparse ? kSparse : kDense;
      EXPECT_TRUE(Holds(
          Multiply(Factor(wide, left_kind, kFloat64), Factor(tall, right_kind, kFloat64), pool_),
          kind, kFloat64, expected.As(kind)));
    }
  }
}

TEST_F(ProductTest, SamplesRaggedSubmatricesOfEveryKindAndType) {
  for (int round = 0; round < 1000; ++round) {
    SCOPED_TRACE(round);
    const auto [rows, cols] = AnyShape(round % 3 == 0 ? 4 : 24);
    const int64_t inner = Between(0, 100);
    const auto any = [&](Shape shape) { return RandomModel(shape, Chance(0.5) ? 0.9 : 0.05); };
    const std::array models{any({rows, cols}), any({rows, inner}), any({inner, cols})};
    ASSERT_TRUE(Samples(models[0], models[1], models[2], AnyKind(), AnyType(), round % 11));
  }
}

TEST_F(ProductTest, SamplesAtEveryPanelWidthOnEveryTarget) {
  OnEveryTarget([&] {
    for (int64_t width = 1; width <= 170; width += width < 83 ? 1 : 13) {
      SCOPED_TRACE(width);
      const Model pattern = RandomModel({6, 9}, 0.6);
      const Model left = RandomModel({6, width}, 1);
      const Model right = RandomModel({width, 9}, 1);
      for (const ElementType type : kTypes)
        ASSERT_TRUE(Samples(pattern, left, right, kDense, type, 4));
    }
  });
}

// The model multiplies only stored cells, zeros among them.
TEST_F(ProductTest, SamplesSparseRowsOfVeryDifferentLengthsWithNonFiniteValues) {
  for (int round = 0; round < 40; ++round) {
    SCOPED_TRACE(round);
    const auto side = [&] {
      Model model = WithNonFinite(RandomModel({12, 900}, 0.01), 0.05);
      for (const auto& [at, value] : RandomModel({2, 900}, 0.9).cells) model.cells[at] = value;
      return model;
    };
    const std::array models{RandomModel({12, 12}, 0.7), side(), side().Transposed()};
    ASSERT_TRUE(Samples(models[0], models[1], models[2], kSparse, AnyType(), round % 4));
  }
}

TEST_F(ProductTest, ThreadsShareOneFactor) {
  const Model left = RandomModel({4, 2000}, 0.05);
  const Model right = RandomModel({2000, 45}, 1);
  const Submatrix rows = Submatrix::Of(left.ToBlock(kSparse, kFloat64, pool_));
  for (const Kind kind : kKinds) {
    const Factor shared(RandomSubmatrix(right, kind, 4), kind, kFloat64);
    std::vector<std::jthread> threads;
    threads.reserve(left.shape.rows);
    for (int64_t i = 0; i < left.shape.rows; ++i) {
      threads.emplace_back([&, i] {
        const Region row{{i, i + 1}, {0, left.shape.cols}};
        const Block tile = Multiply(Factor(rows.Window(row), kSparse, kFloat64), shared, pool_);
        EXPECT_TRUE(Holds(tile, kind, kFloat64, Times(left.Window(row), right).As(kind)));
      });
    }
  }
}

TEST_F(ProductTest, TransposedSparseSideNeedsNoCopyOfTheDenseSide) {
  const Block w = Block::Zeros({20000, 80}, kFloat64, pool_);
  const Block v = RandomModel({20000, 10}, 0.1).ToBlock(kSparse, kFloat64, pool_);
  MemoryPool scratch;
  const Block product = Multiply(Factor(Submatrix::Of(w).Transposed(), kDense, kFloat64),
                                 Factor(Submatrix::Of(v), kSparse, kFloat64), scratch);
  EXPECT_LT(scratch.peak_bytes(), w.buffer().size() / 10);
}

TEST_F(ProductTest, FactorOutlivesAProductThatRanOutOfMemory) {
  const Model left = RandomModel({2, 50}, 0.5);
  const Model right = RandomModel({50, 8}, 1);
  MemoryPool tiny(1000);
  const Factor a(Submatrix::Of(left.ToBlock(kSparse, kFloat64, pool_)), kSparse, kFloat64);
  const Factor b(Submatrix::Of(right.ToBlock(kDense, kFloat64, pool_)), kDense, kFloat64);
  EXPECT_THROW(Multiply(a, b, tiny), Error);
  EXPECT_TRUE(Holds(Multiply(a, b, pool_), kDense, kFloat64, Times(left, right).As(kDense)));
}

}  // namespace
}  // namespace cuboid
