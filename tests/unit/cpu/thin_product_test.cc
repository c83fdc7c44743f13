#include "cpu/thin_product.h"

#include <vector>

#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

class ThinProductTest : public KernelTest {
 protected:
  // Small integers, with NaN between the rows or columns.
  template <typename T>
  Strided<T> RandomMatrix(Shape shape, bool by_rows, std::vector<T>& cells) {
    const int64_t stride = (by_rows ? shape.cols : shape.rows) + Between(0, 3);
    cells.assign(stride * (by_rows ? shape.rows : shape.cols), kNan);
    const Strided<T> matrix{cells.data(), shape.rows, shape.cols, stride, by_rows};
    for (int64_t i = 0; i < shape.rows; ++i) {
      for (int64_t j = 0; j < shape.cols; ++j) matrix(i, j) = static_cast<T>(Between(-4, 4));
    }
    return matrix;
  }

  template <typename T>
  void Check(int64_t cols, bool gram) {
    std::vector<T> a_cells;
    std::vector<T> b_cells;
    std::vector<T> c_cells;
    const bool by_rows = !gram && Chance(0.5);
    const Shape left{gram ? cols : Between(2, 30), Between(1, by_rows ? 50 : 600)};
    const auto a = RandomMatrix(left, by_rows, a_cells).AsConst();
    const auto b = gram ? a.Transposed() : RandomMatrix({a.cols, cols}, true, b_cells).AsConst();
    const Strided<T> c = RandomMatrix({a.rows, cols}, true, c_cells);
    const std::vector<T> before = c_cells;
    const bool adding = Chance(0.5);
    ASSERT_TRUE(gram ? TryThinGram(a, adding, c.AsStored())
                     : TryThinProduct(a, b, adding, c.AsStored()));
    for (int64_t i = 0; i < c.rows; ++i) {
      for (int64_t j = gram ? i : 0; j < cols; ++j) {
        T sum = adding ? before[i * c.stride + j] : 0;
        for (int64_t k = 0; k < a.cols; ++k) sum += a(i, k) * b(k, j);
        ASSERT_EQ(c(i, j), sum) << i << ", " << j << " of " << c.rows << "×" << cols;
      }
      ASSERT_TRUE(c.stride == cols || std::isnan(c(i, cols)));
    }
  }
};

TEST_F(ThinProductTest, MultipliesAtEveryWidthOnEveryTarget) {
  OnEveryTarget([&] {
    for (int64_t cols = 2; cols <= 24; ++cols) {
      Check<double>(cols, false);
      Check<float>(cols, false);
      Check<float>(cols + 24, false);
    }
  });
}

TEST_F(ThinProductTest, FillsTheUpperTriangleOfAGramMatrixOnEveryTarget) {
  OnEveryTarget([&] {
    for (int64_t cols = 2; cols <= 48; ++cols) {
      Check<double>(cols, true);
      Check<float>(cols, true);
      Check<float>(cols + 48, true);
    }
  });
}

}  // namespace
}  // namespace cuboid
