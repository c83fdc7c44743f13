#include "cpu/product.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>
#include <variant>

#include "core/data/summation.h"
#include "cpu/assemble.h"
#include "cpu/dense_product.h"
#include "cpu/panels.h"
#include "cpu/sampled_product.h"
#include "cpu/sampled_sparse_product.h"
#include "cpu/sparse_dense_product.h"
#include "cpu/sparse_product.h"
#include "cpu/strassen_product.h"

namespace cuboid {
namespace {

// Strassen's algorithm packs its operands, so a long common dimension goes in parts, each at least
// as long as the result's shorter side.
Block MultiplyInCubes(const Submatrix& left, const Submatrix& right, ElementType type,
                      MemoryPool& pool) {
  const Region all = Region::Of({left.shape.rows, right.shape.cols});
  const int64_t inner = left.shape.cols;
  const int64_t parts = std::max<int64_t>(1, inner / std::min(all.rows.end, all.cols.end));
  const auto part = [&](int64_t n) {
    const Range depth = EvenPart(inner, parts, n);
    return MultiplyStrassen(left.Window({all.rows, depth}), right.Window({depth, all.cols}), type,
                            pool);
  };
  Block sum = Convert(part(0), SumType(type, parts), pool);
  for (int64_t n = 1; n < parts; ++n) sum = Accumulate(sum, part(n), pool);
  return Convert(sum, type, pool);
}

}  // namespace

// The factor as it was given, and the forms that kernels have asked for. Each is made once and
// then never changes, so that references to it outlive the lock.
struct Factor::State {
  State(Submatrix submatrix, Kind kind, ElementType type, bool strassen)
      : submatrix(std::move(submatrix)), kind(kind), type(type), strassen(strassen) {}

  // With every slice of the factor's kind and type.
  const Submatrix& Converted(MemoryPool& pool) {
    if (const std::scoped_lock lock(mutex_); !converted_) converted_ = submatrix;
    converting_.Join([&](int64_t n) {
      auto& [block, mapping] = converted_->slices[n];
      if (block.kind() == kind && block.type() == type) return;
      const Shape shape = mapping.window.shape();
      block = Assemble({shape, {{block, {mapping.window}}}}, kind, type, pool);
      mapping.window = Region::Of(shape);
    });
    return *converted_;
  }

  const SparseFactor& AsSparse(Side side, MemoryPool& pool) {
    std::unique_lock lock(mutex_);
    Take(side);
    SparseFactor& sparse = sparse_ ? *sparse_ : sparse_.emplace(submatrix, side);
    lock.unlock();
    sparse.Pack(type, pool);
    return sparse;
  }

  // On the left the panels are those of the transpose, since D @ S is (S.T @ D.T).T.
  template <typename T>
  Panels<T>& AsPanels(Side side) {
    const std::scoped_lock lock(mutex_);
    Take(side);
    if (!std::holds_alternative<Panels<T>>(panels_)) {
      panels_.emplace<Panels<T>>(side == Side::kLeft ? submatrix.Transposed() : submatrix);
    }
    return std::get<Panels<T>>(panels_);
  }

  // This factor @ `right`, of which just one is sparse. It adds to `sum`, if there is one.
  Block TimesOtherKind(State& right, const std::optional<Block>& sum, MemoryPool& pool) {
    return WithElement(type, [&]<typename T>() {
      if (kind == Kind::kSparse) {
        return MultiplySparseDense(Converted(pool), right.AsPanels<T>(Side::kRight),
                                   /*transpose_product=*/false, sum, pool);
      }
      return MultiplySparseDense(right.Converted(pool).Transposed(), AsPanels<T>(Side::kLeft),
                                 /*transpose_product=*/true, sum, pool);
    });
  }

  const Submatrix submatrix;
  const Kind kind;
  const ElementType type;
  const bool strassen;

 private:
  void Take(Side side) {
    CUBOID_CHECK(side_.value_or(side) == side);
    side_ = side;
  }

  std::mutex mutex_;
  std::optional<Side> side_;
  std::optional<Submatrix> converted_;
  SharedWork converting_{std::ssize(submatrix.slices)};
  std::optional<SparseFactor> sparse_;
  std::variant<std::monostate, Panels<float>, Panels<double>> panels_;
};

Factor::Factor(Submatrix submatrix, Kind kind, ElementType type, bool strassen)
    : state_(std::make_unique<State>(std::move(submatrix), kind, type, strassen)) {}

Factor::~Factor() = default;

Block Multiply(const Factor& left, const Factor& right, MemoryPool& pool) {
  Factor::State& a = *left.state_;
  Factor::State& b = *right.state_;
  CUBOID_CHECK(a.type == b.type && a.submatrix.shape.cols == b.submatrix.shape.rows);
  if (a.kind == Kind::kDense && b.kind == Kind::kDense) {
    const Shape shape{a.submatrix.shape.rows, b.submatrix.shape.cols};
    if (a.strassen && StrassenApplies(shape, a.submatrix.shape.cols, kCpuStrassenCutoff)) {
      return MultiplyInCubes(a.submatrix, b.submatrix, a.type, pool);
    }
    return MultiplyDense(a.Converted(pool), b.Converted(pool), a.type, pool);
  }
  if (a.kind == Kind::kSparse && b.kind == Kind::kSparse) {
    return MultiplySparse(a.AsSparse(Side::kLeft, pool), b.AsSparse(Side::kRight, pool), a.type,
                          pool);
  }
  return a.TimesOtherKind(b, std::nullopt, pool);
}

Block MultiplyOnto(const Block& sum, const Factor& left, const Factor& right, MemoryPool& pool) {
  Factor::State& a = *left.state_;
  Factor::State& b = *right.state_;
  const bool sparse = a.kind == Kind::kSparse && b.kind == Kind::kSparse;
  if (sparse || a.strassen || sum.type() != a.type)
    return Accumulate(sum, Multiply(left, right, pool), pool);
  if (a.kind != b.kind) return a.TimesOtherKind(b, sum, pool);
  AddDenseProduct(a.Converted(pool), b.Converted(pool), sum, pool);
  return sum;
}

Block SampleProduct(const Block& pattern, const Factor& left, const Factor& right,
                    MemoryPool& pool) {
  Factor::State& a = *left.state_;
  Factor::State& b = *right.state_;
  CUBOID_CHECK(a.kind == b.kind && a.type == b.type &&
               a.submatrix.shape.cols == b.submatrix.shape.cols);
  Block cells = Block::WithCellsOf(pattern, a.type, pool);
  if (cells.cells() == 0) return cells;
  WithElement(a.type, [&]<typename T>() {
    if (a.kind == Kind::kSparse) {
      SampleSparseProduct<T>(a.Converted(pool), b.Converted(pool), cells, pool);
    } else {  // the rows of both are vectors, as those of a right side are
      SampleDenseProduct(a.AsPanels<T>(Side::kRight), b.AsPanels<T>(Side::kRight), cells, pool);
    }
  });
  return cells;
}

}  // namespace cuboid
