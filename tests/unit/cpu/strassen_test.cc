#include <cmath>

#include "cpu/assemble.h"
#include "cpu/dense_product.h"
#include "cpu/strassen_product.h"
#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

using StrassenTest = KernelTest;

TEST_F(StrassenTest, IsExactOnSmallIntegersOfAnyShape) {
  for (int trial = 0; trial < 60; ++trial) {
    const int64_t inner = Between(1, 24);
    const Model a = RandomModel({Between(1, 24), inner}, 0.8);
    const Model b = RandomModel({inner, Between(1, 24)}, 0.8);
    Model expected{{a.shape.rows, b.shape.cols}, {}};
    for (const auto& [at, value] : a.cells) {
      for (int64_t j = 0; j < b.shape.cols; ++j) {
        expected.cells[{at.first, j}] += value * b.At(at.second, j);
      }
    }
    const ElementType type = AnyType();
    const Block product =
        MultiplyStrassen(RandomSubmatrix(a, AnyKind(), 4), RandomSubmatrix(b, AnyKind(), 4), type,
                         pool_, Between(1, 6));
    ASSERT_TRUE(Holds(product, Kind::kDense, type, expected.As(Kind::kDense)));
  }
}

TEST_F(StrassenTest, KeepsToItsErrorBoundAndTwoTemporaries) {
  constexpr int64_t kSide = 128;
  const auto uniform = [&] {
    const Block block = Block::Dense({kSide, kSide}, ElementType::kFloat32, pool_);
    std::generate_n(block.mutable_dense<float>().data, block.cells(),
                    [&] { return std::uniform_real_distribution<float>(-1, 1)(random_); });
    return Submatrix::Of(block);
  };
  const auto widened = [&](const Submatrix& matrix) {
    return Submatrix::Of(Assemble(matrix, Kind::kDense, ElementType::kFloat64, pool_));
  };
  const Submatrix a = uniform();
  const Submatrix b = uniform();
  const Block exact = MultiplyDense(widened(a), widened(b), ElementType::kFloat64, pool_);
  for (int levels = 1; levels <= 4; ++levels) {
    const int64_t leaf = kSide >> levels;
    const int64_t before = pool_.used_bytes();
    pool_.ResetPeak();
    const Block product = MultiplyStrassen(a, b, ElementType::kFloat32, pool_, leaf);
    const int64_t temporaries = pool_.peak_bytes() - pool_.used_bytes();
    EXPECT_GT(temporaries, (pool_.used_bytes() - before) / 2);
    EXPECT_LT(temporaries, (pool_.used_bytes() - before) * 7 / 10);

    double error = 0;
    for (int64_t n = 0; n < exact.cells(); ++n) {
      error =
          std::max(error, std::abs(product.dense<float>().data[n] - exact.dense<double>().data[n]));
    }
    EXPECT_LE(error, (std::pow(18, levels) * (leaf * leaf + 6 * leaf) - 6 * kSide) * 0x1p-24);
  }
}

}  // namespace
}  // namespace cuboid
