#include <algorithm>

#include "cpu/assemble.h"
#include "cpu/product.h"
#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

using enum Kind;
using enum ElementType;

// Equal terms are the hardest to sum, since each rounds the same way.
constexpr float kTerm = 0.1F;
constexpr int64_t kTerms = 60'000;
// One after another, that many are off by 5e-4.
constexpr double kTolerance = 2e-5;

class SummationTest : public KernelTest {
 protected:
  Block Filled(Shape shape, Kind kind, float value) {
    const Block block = Block::Dense(shape, kFloat32, pool_);
    std::ranges::fill(block.mutable_values<float>(), value);
    return Assemble(Submatrix::Of(block), kind, kFloat32, pool_);
  }

  // `rows` × kTerms, in slices of this width.
  Submatrix Band(int64_t rows, int64_t width, Kind kind, bool transposed, float value) {
    const Block block = Filled(transposed ? Shape{width, rows} : Shape{rows, width}, kind, value);
    Submatrix band{{rows, kTerms}, {}};
    for (int64_t col = 0; col < kTerms; col += width)
      band.slices.push_back({block, {Region::Of(block.shape()), transposed, 0, col}});
    return band;
  }

  void ExpectAll(const Block& sums, double terms) {
    ASSERT_EQ(sums.type(), kFloat32);
    ASSERT_EQ(sums.cells(), sums.shape().rows * sums.shape().cols);
    for (const float sum : sums.mutable_values<float>())
      ASSERT_NEAR(sum / (terms * kTerm), 1, kTolerance);
  }
};

TEST_F(SummationTest, ProductsOfEveryKindAndOrientation) {
  for (const Shape shape : {Shape{1, 1}, Shape{3, 1}, Shape{1, 9}, Shape{5, 8}}) {
    for (const int64_t width : {int64_t{20}, kTerms}) {
      for (int form = 0; form < 16; ++form) {
        SCOPED_TRACE(testing::Message()
                     << shape.rows << "×" << shape.cols << " " << width << " " << form);
        const Kind left = kKinds.at(form % 2);
        const Kind right = kKinds.at(form / 2 % 2);
        const Factor a(Band(shape.rows, width, left, form / 4 % 2 == 1, kTerm), left, kFloat32);
        const Factor b(Band(shape.cols, width, right, form / 8 == 1, 1).Transposed(), right,
                       kFloat32);
        ExpectAll(Multiply(a, b, pool_), kTerms);
      }
    }
  }
}

TEST_F(SummationTest, ARoundKeepsItsDigitsBesideALargeSum) {
  constexpr int64_t kEarlier = 100 * kTerms;
  for (int form = 0; form < 8; ++form) {
    SCOPED_TRACE(form);
    const Kind left = kKinds.at(form % 2);
    const Kind right = kKinds.at(form / 2 % 2);
    const Factor a(Band(3, 20, left, form / 4 == 1, kTerm), left, kFloat32);
    const Factor b(Band(8, 20, right, false, 1).Transposed(), right, kFloat32);
    const Block sum = Filled({3, 8}, left == right ? left : kDense, kEarlier * kTerm);
    ExpectAll(MultiplyOnto(sum, a, b, pool_), kEarlier + kTerms);
  }
}

TEST_F(SummationTest, ManyPartialProducts) {
  for (const Kind kind : kKinds) {
    const Submatrix term = Submatrix::Of(Filled({2, 3}, kind, kTerm));
    const Submatrix terms{term.shape, std::vector(kTerms, term.slices.front())};
    ExpectAll(AddUp(terms, kind, kFloat32, pool_), kTerms);
  }
}

TEST_F(SummationTest, SampledProducts) {
  constexpr int64_t kLength = 10 * kTerms + 3;
  for (const Kind kind : kKinds) {
    const Factor left(Submatrix::Of(Filled({1, kLength}, kind, kTerm)), kind, kFloat32);
    const Factor right(Submatrix::Of(Filled({1, kLength}, kind, 1)), kind, kFloat32);
    ExpectAll(SampleProduct(Filled({1, 1}, kSparse, 1), left, right, pool_), kLength);
  }
}

// Small integers, so that any order of adding is exact, and a term that is lost or doubled shows.
TEST_F(SummationTest, StagesLoseNoTermOnAnyTarget) {
  OnEveryTarget([&] {
    for (int round = 0; round < 24; ++round) {
      SCOPED_TRACE(round);
      const int64_t inner = Between(2100, 5000);
      const Model left = RandomModel({Between(1, 4), inner}, 0.7);
      const Model right = RandomModel({inner, Between(1, 9)}, 0.7);
      Model expected{{left.shape.rows, right.shape.cols}, {}};
      for (const auto& [at, value] : left.cells) {
        for (int64_t j = 0; j < right.shape.cols; ++j)
          expected.cells[{at.first, j}] += value * right.At(at.second, j);
      }
      const std::array kinds{kKinds.at(round % 2), kKinds.at(round / 2 % 2)};
      const Factor a(RandomSubmatrix(left, kinds[0], round % 5), kinds[0], kFloat32);
      const Factor b(RandomSubmatrix(right, kinds[1], round % 5), kinds[1], kFloat32);
      const Kind kind = kinds[0] == kinds[1] ? kinds[0] : kDense;
      ASSERT_TRUE(Holds(Multiply(a, b, pool_), kind, kFloat32, expected.As(kind)));
    }
  });
}

}  // namespace
}  // namespace cuboid
