#include "cpu/strassen_product.h"

#include <algorithm>
#include <functional>

#include "core/ops/strassen.h"
#include "cpu/assemble.h"
#include "cpu/blas.h"

namespace cuboid {
namespace {

template <typename T>
struct BlasBackend {
  struct Matrix {
    static Matrix Of(const Block& block) { return {block, block.mutable_dense<T>()}; }

    Shape shape() const { return {cells.rows, cells.cols}; }
    Matrix Window(const Region& window) const { return {owner, cells.Window(window)}; }

    Block owner;
    DenseView<T> cells;
  };

  Matrix Allocate(Shape shape) { return Matrix::Of(Block::Dense(shape, kElementTypeOf<T>, pool)); }

  void Add(const Matrix& c, const Matrix& a, const Matrix& b) {
    Combine(c.cells, a.cells, b.cells, std::plus());
  }
  void Subtract(const Matrix& c, const Matrix& a, const Matrix& b) {
    Combine(c.cells, a.cells, b.cells, std::minus());
  }

  void Multiply(const Matrix& c, const Matrix& a, const Matrix& b, bool add) {
    MultiplyAdd<T>(1, Strided<T>::Of(a.cells).AsConst(), Strided<T>::Of(b.cells).AsConst(),
                   add ? 1 : 0, Strided<T>::Of(c.cells));
  }

  static void Combine(DenseView<T> c, DenseView<T> a, DenseView<T> b, auto op) {
    for (int64_t i = 0; i < c.rows; ++i) {
      std::transform(a.Row(i), a.Row(i) + c.cols, b.Row(i), c.Row(i), op);
    }
  }

  MemoryPool& pool;
};

}  // namespace

Block MultiplyStrassen(const Submatrix& left, const Submatrix& right, ElementType type,
                       MemoryPool& pool, int64_t cutoff) {
  CUBOID_CHECK(left.shape.cols == right.shape.rows);
  const Shape shape{left.shape.rows, right.shape.cols};
  if (left.shape.empty() || right.shape.empty()) return Block::Zeros(shape, type, pool);
  return WithElement(type, [&]<typename T>() {
    using Matrix = BlasBackend<T>::Matrix;
    BlasBackend<T> blas{pool};
    const Matrix product = blas.Allocate(shape);
    Strassen(blas, product, Matrix::Of(Assemble(left, Kind::kDense, type, pool)),
             Matrix::Of(Assemble(right, Kind::kDense, type, pool)), cutoff);
    return product.owner;
  });
}

}  // namespace cuboid
