// Kernels give the same bits for a packed block as for a plain one, which the other tests check.

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "core/data/block_packing.h"
#include "core/data/sparse_builder.h"
#include "cpu/assemble.h"
#include "cpu/map.h"
#include "cpu/product.h"
#include "cpu/reduce.h"
#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

class PackedBlocks : public KernelTest {
 protected:
  using Kernel = std::function<Block(const Block&)>;

  // Most rows are short, some are empty, and a few are longer than a strip.
  Block Ratings(Shape shape, double filled_rows, ElementType type) {
    return WithElement(type, [&]<typename T>() {
      SparseBuilder<T> builder(shape, pool_);
      for (int64_t row = 0; row < shape.rows; ++row) {
        if (!Chance(filled_rows)) continue;
        const int64_t gap = Chance(0.003) ? 1 : shape.cols / Between(1, 8);
        for (int64_t col = Between(0, gap - 1); col < shape.cols; col += Between(1, gap))
          builder.Add(row, col, static_cast<T>(Between(-2, 10)) / 2);
      }
      return std::move(builder).Finish();
    });
  }

  // Sums of these depend on their order.
  Submatrix Reals(Shape shape, ElementType type) {
    const Block block = Block::Dense(shape, type, pool_);
    WithElement(type, [&]<typename T>() {
      for (T& value : block.mutable_values<T>()) value = 1 / static_cast<T>(1 + random_() % 1000);
    });
    return Submatrix::Of(block);
  }

  void ForEachBlock(const std::function<void(const Block&)>& test) {
    for (const ElementType type : kTypes) {
      test(Ratings({2500, 3000}, 0.9, type));
      test(Ratings({8000, 3000}, 0.3, type));
    }
  }

  Buffer PlainBytes(const Block& block) {
    if (block.kind() == Kind::kDense) return block.buffer();
    return block.PlainRows({0, block.shape().rows}, pool_).buffer();
  }

  // Gives how much the packed block has come to hold beside itself.
  int64_t Compare(const Block& plain, const Kernel& kernel) {
    const Block packed = PackBlock(plain, pool_);
    EXPECT_TRUE(packed.is_packed());
    const int64_t used = pool_.used_bytes();
    EXPECT_TRUE(
        std::ranges::equal(PlainBytes(kernel(packed)).bytes(), PlainBytes(kernel(plain)).bytes()));
    return pool_.used_bytes() - used;
  }

  Block Times(const Submatrix& sparse, const Submatrix& dense, ElementType type) {
    return Multiply({sparse, Kind::kSparse, type}, {dense, Kind::kDense, type}, pool_);
  }
};

TEST_F(PackedBlocks, ProductsWithDenseOnesLeaveThemPacked) {
  ForEachBlock([&](const Block& plain) {
    const ElementType type = plain.type();
    for (const Region window : {Region::Of(plain.shape()), Region{{700, 2400}, {1000, 1900}}}) {
      for (const int64_t width : {1, 20, 90}) {
        const Submatrix tall = Reals({window.rows.size(), width}, type);
        const Submatrix wide = Reals({window.cols.size(), width}, type);
        const auto part = [&](const Block& block) { return Submatrix::Of(block).Window(window); };
        EXPECT_EQ(Compare(plain, [&](const Block& v) { return Times(part(v), wide, type); }), 0);
        EXPECT_EQ(
            Compare(plain, [&](const Block& v) { return Times(part(v).Transposed(), tall, type); }),
            0);
      }
    }
    const Submatrix left = Reals({plain.shape().rows, 50}, type);
    const Submatrix right = Reals({plain.shape().cols, 50}, type);
    const auto sample = [&](const Block& v) {
      return SampleProduct(v, {left, Kind::kDense, type}, {right, Kind::kDense, type}, pool_);
    };
    EXPECT_EQ(Compare(plain, sample), 0);
  });
}

TEST_F(PackedBlocks, ReductionsLeaveThemPacked) {
  using enum ReduceOp;
  ForEachBlock([&](const Block& plain) {
    for (const ReduceOp op : {kSum, kCount, kMean, kNorm, kMin, kArgMax}) {
      for (const ReduceAxis lanes : {ReduceAxis::kWhole, ReduceAxis::kRows, ReduceAxis::kColumns}) {
        const Reduction reduction{.op = op, .lanes = lanes, .shape = plain.shape()};
        const int64_t widened = Compare(plain, [&](const Block& v) {
          return ReduceTile(reduction, v, Region::Of(v.shape()), pool_);
        });
        EXPECT_EQ(widened > 0, lanes == ReduceAxis::kColumns && (op == kMin || op == kArgMax));
      }
    }
  });
}

TEST_F(PackedBlocks, FormulasLeaveThemPacked) {
  ForEachBlock([&](const Block& plain) {
    CellProgram square{{{CellOp::kInput}, {CellOp::kMultiply, {0, 0}}}};
    square.kind = Kind::kSparse;
    square.type = plain.type();
    square.drivers = {0};
    for (const auto map : {MapCells, MapStoredCells})
      EXPECT_EQ(
          Compare(plain, [&](const Block& v) { return map(square, {&v, 1}, v.shape(), pool_); }),
          0);
  });
}

TEST_F(PackedBlocks, AreWidenedToBeRearrangedButNotToBeCutIntoRows) {
  ForEachBlock([&](const Block& plain) {
    const auto cut = [&](const Region& window) {
      return [this, window](const Block& v) {
        return Assemble(Submatrix::Of(v).Window(window), Kind::kSparse, v.type(), pool_);
      };
    };
    EXPECT_EQ(Compare(plain, cut({{1024, 1025}, {0, 3000}})), 0);
    EXPECT_EQ(Compare(plain, cut({{1000, 1200}, {5, 2000}})), 0);
    EXPECT_EQ(Compare(plain, cut({{10, 2400}, {5, 2000}})), 0);
    EXPECT_GT(Compare(plain, cut({{0, 2500}, {5, 6}})), 0);
  });
}

TEST_F(PackedBlocks, AreWidenedForManyNarrowProductsIfMemoryIsToSpare) {
  constexpr ElementType kType = ElementType::kFloat64;
  const Block plain = Ratings({2500, 3000}, 0.9, kType);
  const Submatrix column = Reals({3000, 1}, kType);
  const auto iterate = [&](const Block& v) {
    for (int n = 0; n < 9; ++n) Times(Submatrix::Of(v), column, kType);
    return Times(Submatrix::Of(v), column, kType);
  };
  EXPECT_GT(Compare(plain, iterate), 0);
  const Buffer others = pool_.Allocate(pool_.limit_bytes() / 2);
  EXPECT_EQ(Compare(plain, iterate), 0);
}

}  // namespace
}  // namespace cuboid
