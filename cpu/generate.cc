#include "cpu/generate.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/base/hash.h"
#include "core/data/sparse_builder.h"
#include "core/ops/draws.h"

// Users rely on a seed giving the same matrix for ever: no draw in this file may change.

namespace cuboid {
namespace {

using Formula = Generator::Formula;

double Exponential(uint64_t bits) { return -std::log(1 - Fraction(bits)); }

// Box and Muller's transform gives two numbers at once: those of columns 2n and 2n + 1. The C
// library's sine branches on the size of the angle, so pairs wait for others with a similar one.
template <typename T>
class NormalPairs {
 public:
  // Sets the cells by the time that `Finish` returns.
  void Fill(uint64_t state, Range cols, T* out) {
    for (int64_t even = cols.begin - cols.begin % 2; even < cols.end; even += 2) {
      const uint64_t turn = Draw(state, even + 1);
      const size_t sector = turn >> (64 - kSectorBits);
      const auto cell = [&](int64_t col) {
        return cols.Contains(col) ? out + (col - cols.begin) : &unwanted_;
      };
      waiting_[sector][counts_[sector]] = {Draw(state, even), turn, cell(even), cell(even + 1)};
      if (++counts_[sector] == kMostWaiting) Transform(sector);
    }
  }

  void Finish() {
    for (size_t sector = 0; sector < counts_.size(); ++sector) Transform(sector);
  }

 private:
  static constexpr int kSectorBits = 4;
  static constexpr int kMostWaiting = 32;

  struct Pair {
    uint64_t reach, turn;
    T *first, *second;
  };

  void Transform(size_t sector) {
    const std::span pairs(waiting_[sector].data(), std::exchange(counts_[sector], 0));
    std::array<double, kMostWaiting> radii;
    for (size_t n = 0; n < pairs.size(); ++n) radii[n] = std::sqrt(2 * Exponential(pairs[n].reach));
    for (size_t n = 0; n < pairs.size(); ++n) {
      const double angle = 2 * std::numbers::pi * Fraction(pairs[n].turn);
      *pairs[n].first = static_cast<T>(radii[n] * std::cos(angle));
      *pairs[n].second = static_cast<T>(radii[n] * std::sin(angle));
    }
  }

  std::array<std::array<Pair, kMostWaiting>, 1 << kSectorBits> waiting_;
  std::array<int, 1 << kSectorBits> counts_{};
  T unwanted_ = 0;
};

template <typename T>
Block GenerateDense(const Generator& generator, const Region& region, MemoryPool& pool) {
  Block block = Block::Dense(region.shape(), generator.type, pool);
  const DenseView<T> view = block.mutable_dense<T>();
  const uint64_t matrix_state = MatrixState(generator);
  const auto for_each_row = [&](const auto& fill) {
    for (int64_t i = 0; i < view.rows; ++i) fill(region.rows.begin + i, view.Row(i));
  };
  if (generator.formula == Formula::kUniform) {
    for_each_row(
        [&, uniform = Uniform<T>(generator), first = region.cols.begin](int64_t row, T* out) {
          const uint64_t state = Draw(matrix_state, row);
          for (int64_t j = 0; j < view.cols; ++j) out[j] = uniform(Draw(state, first + j));
        });
  } else if (generator.formula == Formula::kNormal) {
    NormalPairs<T> pairs;
    for_each_row(
        [&](int64_t row, T* out) { pairs.Fill(Draw(matrix_state, row), region.cols, out); });
    pairs.Finish();
  } else if (generator.formula == Formula::kLiteral) {
    for_each_row([&](int64_t row, T* out) {
      std::copy_n(&generator.values[row * generator.shape.cols + region.cols.begin], view.cols,
                  out);
    });
  } else if (generator.formula == Formula::kOnes) {
    std::ranges::fill(block.mutable_values<T>(), 1);
  } else {
    for_each_row([&](int64_t row, T* out) { std::fill_n(out, view.cols, static_cast<T>(row)); });
  }
  return block;
}

// The grid of a sparse random matrix. Each plot of it has its own draws, about a hundred cells'
// worth, so that a region wastes few on cells outside it. Plots are wide, as sparse blocks are.
Blocking PlotsOf(const Generator& generator) {
  constexpr int kMaxSideBits = std::countr_zero(uint64_t{kMaxBlockSide});
  const int area_bits = 6 - std::ilogb(std::min(generator.density, 1.0));  // 64 to 128 cells
  const int matrix_col_bits = std::bit_width<uint64_t>(generator.shape.cols - 1);
  const int col_bits = std::min({area_bits, matrix_col_bits, kMaxSideBits});
  return {int64_t{1} << std::min(area_bits - col_bits, kMaxSideBits), int64_t{1} << col_bits};
}

// Draws how many absent cells come before the next stored one: a geometric variate.
class Gaps {
 public:
  explicit Gaps(double density)
      : rate_(-std::log1p(-std::min(density, 1.0))),
        low_bits_((int64_t{1} << std::clamp(-std::ilogb(density) - 24, 0, 40)) - 1) {}

  // A double has too few digits for a very long gap, so its low bits are drawn separately. Over
  // so small a part of the mean, the distribution is flat.
  int64_t operator()(uint64_t bits) const {
    const auto gap = static_cast<int64_t>(std::min(Exponential(bits) / rate_, 0x1p61));
    return (gap & ~low_bits_) | (static_cast<int64_t>(Mix(bits)) & low_bits_);
  }

 private:
  double rate_;
  int64_t low_bits_;
};

template <typename T>
void AddRandomCells(const Generator& generator, const Region& region, SparseBuilder<T>& out,
                    MemoryPool& pool) {
  struct Cell {
    std::pair<int64_t, int64_t> position;
    T value;
  };
  const Blocking plot = PlotsOf(generator);
  const int col_bits = std::countr_zero(static_cast<uint64_t>(plot.cols));
  const Region plots = plot.Covering(region);
  const Gaps gap(generator.density);
  const Uniform<T> uniform(generator);
  std::pmr::vector<Cell> band(&pool);
  // Nearly always enough.
  out.Reserve(std::llround(std::min(generator.density, 1.0) * region.shape().area() * 1.01));
  for (int64_t i = plots.rows.begin; i < plots.rows.end; ++i) {
    const int64_t end = std::min(plot.rows, region.rows.end - i * plot.rows) * plot.cols;
    band.clear();
    for (int64_t j = plots.cols.begin; j < plots.cols.end; ++j) {
      const uint64_t state = Draw(RowState(generator, i), j);
      uint64_t n = 0;
      for (int64_t at = gap(Draw(state, n)); at < end; n += 2, at += 1 + gap(Draw(state, n))) {
        const int64_t row = i * plot.rows + (at >> col_bits);
        const int64_t col = j * plot.cols + (at & (plot.cols - 1));
        if (region.rows.Contains(row) && region.cols.Contains(col)) {
          band.push_back({{row, col}, uniform(Draw(state, n + 1))});
        }
      }
    }
    if (plot.rows > 1 && plots.cols.size() > 1) std::ranges::sort(band, {}, &Cell::position);
    for (const auto& [position, value] : band) {
      out.Add(position.first - region.rows.begin, position.second - region.cols.begin, value);
    }
  }
}

template <typename T>
Block GenerateEye(const Region& region, MemoryPool& pool) {
  const Range diagonal = region.rows.Intersect(region.cols);
  if (diagonal.empty()) return SparseBuilder<T>(region.shape(), pool).Finish();
  const auto first_row = static_cast<size_t>(diagonal.begin - region.rows.begin);
  const auto cells = static_cast<size_t>(diagonal.size());
  std::pmr::vector<uint32_t> offsets(cells + 1, &pool);
  std::iota(offsets.begin(), offsets.end(), 0);
  std::pmr::vector<uint32_t> shifted(first_row == 0 ? 0 : cells, &pool);
  std::iota(shifted.begin(), shifted.end(), first_row);
  const std::span row_ids = std::span(first_row == 0 ? offsets : shifted).first(cells);
  const Block eye =
      Block::Sparse(region.shape(), kElementTypeOf<T>, diagonal.size(), row_ids, offsets, pool);
  const std::span columns = eye.mutable_columns();
  std::iota(columns.begin(), columns.end(),
            static_cast<uint32_t>(diagonal.begin - region.cols.begin));
  std::ranges::fill(eye.mutable_values<T>(), 1);
  return eye;
}

template <typename T>
Block GenerateSparse(const Generator& generator, const Region& region, MemoryPool& pool) {
  if (generator.formula == Formula::kEye) return GenerateEye<T>(region, pool);
  SparseBuilder<T> out(region.shape(), pool);
  if (generator.formula == Formula::kSparseUniform && generator.density > 0)
    AddRandomCells(generator, region, out, pool);
  return std::move(out).Finish();
}

}  // namespace

Block Generate(const Generator& generator, const Region& region, MemoryPool& pool) {
  return WithElement(generator.type, [&]<typename T>() {
    return generator.kind() == Kind::kDense ? GenerateDense<T>(generator, region, pool)
                                            : GenerateSparse<T>(generator, region, pool);
  });
}

}  // namespace cuboid
