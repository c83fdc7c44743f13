#include "cpu/blas.h"

#include <vector>

#include "tests/unit/cpu/model.h"

namespace cuboid {
namespace {

class BlasTest : public KernelTest {
 protected:
  // Small integers, by rows or by columns, with NaN between those.
  template <typename T>
  Strided<T> RandomMatrix(int64_t rows, int64_t cols, std::vector<T>& cells) {
    const bool by_rows = Chance(0.5);
    const int64_t stride = (by_rows ? cols : rows) + Between(0, 3);
    cells.assign(stride * (by_rows ? rows : cols), kNan);
    const Strided<T> matrix{cells.data(), rows, cols, stride, by_rows};
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < cols; ++j) matrix(i, j) = static_cast<T>(Between(-4, 4));
    }
    return matrix;
  }

  template <typename T>
  void CheckProduct(int64_t rows, int64_t cols, int64_t inner) {
    std::vector<T> a_cells;
    std::vector<T> b_cells;
    std::vector<T> c_cells;
    const Strided<T> a = RandomMatrix(rows, inner, a_cells);
    const Strided<T> b = RandomMatrix(inner, cols, b_cells);
    const Strided<T> c = RandomMatrix(rows, cols, c_cells);
    const auto beta = static_cast<T>(Between(0, 2));
    a(rows - 1, inner - 1) = b(0, cols - 1) = kInfinity;
    c(0, 0) = c(rows - 1, 0) = kNan;

    std::vector<T> expected_cells = c_cells;
    const Strided<T> expected{expected_cells.data(), rows, cols, c.stride, c.by_rows};
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < cols; ++j) {
        T sum = beta == 0 ? 0 : beta * c(i, j);
        for (int64_t k = 0; k < inner; ++k) sum -= a(i, k) * b(k, j);
        expected(i, j) = sum;
      }
    }
    MultiplyAdd<T>(-1, a.AsConst(), b.AsConst(), beta, c);
    EXPECT_TRUE(
        std::ranges::equal(c_cells, expected_cells,
                           [](T x, T y) { return x == y || (std::isnan(x) && std::isnan(y)); }))
        << rows << "×" << cols << "×" << inner;
  }
};

TEST_F(BlasTest, MultipliesInEveryOrientationOnEveryTarget) {
  OnEveryTarget([&] {
    for (int round = 0; round < 24; ++round) {
      const bool is_long = round % 3 == 0;
      const int64_t rows = is_long ? Between(1000, 1200) : Between(128, 200);
      const int64_t cols = is_long ? Between(64, 80) : Between(128, 220);
      const int64_t inner = round % 3 == 1 ? Between(250, 300) : Between(14, 40);
      round % 2 == 0 ? CheckProduct<float>(rows, cols, inner)
                     : CheckProduct<double>(rows, cols, inner);
    }
  });
}

}  // namespace
}  // namespace cuboid
