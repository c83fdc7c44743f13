#include "cpu/team_blas.h"

#include <cblas.h>

#include <cmath>
#include <vector>

#include "cpu/symmetric_kernel.h"

namespace cuboid {
namespace {

// Work is counted in multiplications. One that reads its cell from memory counts as several.
constexpr double kLeastWorkOfPiece = 4e5;
constexpr double kMostWorkOfPiece = 2e9;
constexpr int64_t kWorkOfRead = 12;
constexpr int64_t kLongestSideOfPiece = 4096;
constexpr int64_t kShortestSideOfPiece = 16;

// How many threads are worth waking for this much work.
int64_t ThreadsFor(double work, const Team& team) {
  return static_cast<int64_t>(std::clamp(work / kLeastWorkOfPiece, 1.0, Real(team.width())));
}

// As `EvenPart`, but cut between whole vectors.
Range AlignedPart(int64_t length, int64_t parts, int64_t n) {
  const Range part = EvenPart(CeilDiv(length, kShortestSideOfPiece), parts, n);
  return Range{part.begin * kShortestSideOfPiece, part.end * kShortestSideOfPiece}.Intersect(
      {0, length});
}

// Into how many pieces each side of a result is cut, so that each thread gets as many.
Shape GridFor(Shape result, int64_t threads) {
  Shape grid{CeilDiv(result.rows, kLongestSideOfPiece), CeilDiv(result.cols, kLongestSideOfPiece)};
  while (grid.rows * grid.cols % threads != 0) {
    const Shape piece{result.rows / grid.rows, result.cols / grid.cols};
    if (std::max(piece.rows, piece.cols) < 2 * kShortestSideOfPiece) break;
    ++(piece.rows >= piece.cols ? grid.rows : grid.cols);
  }
  return grid;
}

// By halves, so that nearly all of it is products.
template <typename T>
void Substitute(Triangle<T> t, Strided<T> b, Team& team) {
  const int64_t n = b.rows;
  if (n <= (b.cols == 1 ? 256 : 32)) {
    SolveTriangle(t, b);
    return;
  }
  const int64_t half = AlignedPart(n, 2, 0).end;
  const Range early = t.lower ? Range{0, half} : Range{half, n};
  const Range late = t.lower ? Range{half, n} : Range{0, half};
  Substitute(t.Part(early), b.Rows(early), team);
  MultiplyAdd<T>(-1, t.cells.Window(late, early), b.Rows(early), 1, b.Rows(late), team);
  Substitute(t.Part(late), b.Rows(late), team);
}

}  // namespace

template <typename T>
void SetToZero(Strided<T> a, Team& team) {
  const DenseView<T> lines = a.AsStored();
  ForEachBand(lines.rows, lines.cols, team, [&](Range band) {
    for (int64_t i = band.begin; i < band.end; ++i) std::fill_n(lines.Row(i), lines.cols, T{0});
  });
}

template <typename T>
void MultiplyAdd(T alpha, Strided<T> a, Strided<T> b, T beta, Strided<T> c, Team& team) {
  if (c.rows == 0 || c.cols == 0) return;
  const auto work_per_term = [](Strided<T> result) {
    return Real(result.rows * result.cols + kWorkOfRead * (result.rows + result.cols));
  };
  const Shape grid = GridFor({c.rows, c.cols}, ThreadsFor(work_per_term(c) * Real(a.cols), team));
  team.ForEach(grid.rows * grid.cols, [&](int64_t n) {
    const Range rows = AlignedPart(c.rows, grid.rows, n / grid.cols);
    const Range cols = AlignedPart(c.cols, grid.cols, n % grid.cols);
    if (rows.empty() || cols.empty()) return;
    const Strided<T> piece = c.Window(rows, cols);
    const auto rounds =
        1 + static_cast<int64_t>(work_per_term(piece) * Real(a.cols) / kMostWorkOfPiece);
    for (int64_t round = 0; round < rounds; ++round) {
      if (round > 0) team.CheckCancelled();
      const Range inner = EvenPart(a.cols, rounds, round);
      MultiplyAdd(alpha, a.Window(rows, inner).AsConst(), b.Window(inner, cols).AsConst(),
                  round == 0 ? beta : T{1}, piece);
    }
  });
}

template <typename T>
void SubtractGram(Strided<T> a, Strided<T> c, Range cols, Team& team) {
  const Range below{cols.end, c.rows};
  AddGram<T>(-1, a.Rows(cols).AsConst(), 1, c.Window(cols, cols));
  MultiplyAdd<T>(-1, a.Rows(below), a.Rows(cols).Transposed(), 1, c.Window(below, cols), team);
}

template <typename T>
void AddSymmetricPair(T alpha, Strided<T> a, Strided<T> b, Strided<T> c, Team& team) {
  constexpr int64_t kStrip = 192;
  team.ForEachRange(c.cols, kStrip, [&](Range cols) {
    const Range below{cols.end, c.rows};
    ForType<T>(cblas_ssyr2k, cblas_dsyr2k)(
        CblasColMajor, CblasLower, CblasNoTrans, cols.size(), a.cols, alpha, a.Rows(cols).data,
        a.stride, b.Rows(cols).data, b.stride, 1, c.Window(cols, cols).data, c.stride);
    const Strided<T> strip = c.Window(below, cols);
    MultiplyAdd<T>(alpha, a.Rows(below), b.Rows(cols).Transposed(), 1, strip, team);
    MultiplyAdd<T>(alpha, b.Rows(below), a.Rows(cols).Transposed(), 1, strip, team);
  });
}

// Each piece has columns with as many cells as the others, and a sum of its own.
template <typename T>
void MultiplySymmetric(Strided<T> a, const T* x, T* y, Team& team) {
  const int64_t n = a.rows;
  const int64_t pieces = ThreadsFor(Real(kWorkOfRead * n * n) / 2, team);
  const auto start = [&](int64_t piece) {
    return n - std::llround(Real(n) * std::sqrt(1 - Real(piece) / Real(pieces)));
  };
  const Scratch<T> sums({n, pieces}, team.pool());
  team.ForEach(pieces, [&](int64_t piece) {
    T* sum = piece == 0 ? y : &sums(0, piece);
    std::fill_n(sum, n, T{0});
    AddSymmetricColumns(a, {start(piece), start(piece + 1)}, x, sum);
  });
  for (int64_t piece = 1; piece < pieces; ++piece)
    std::transform(y, y + n, &sums(0, piece), y, std::plus());
}

// Threads take different columns if there are enough, and else share each product.
template <typename T>
void SolveTriangle(Triangle<T> t, Strided<T> b, Team& team) {
  constexpr int64_t kNarrowestStrip = 64;
  const int64_t threads = b.cols >= kNarrowestStrip * team.width()
                              ? ThreadsFor(Real(b.rows * b.rows) * Real(b.cols), team)
                              : 1;
  const int64_t strips = CeilDiv(b.cols, threads * kLongestSideOfPiece) * threads;
  team.ForEach(strips,
               [&](int64_t n) { Substitute(t, b.Cols(AlignedPart(b.cols, strips, n)), team); });
}

template void SetToZero(Strided<float>, Team&);
template void SetToZero(Strided<double>, Team&);
template void MultiplyAdd(float, Strided<float>, Strided<float>, float, Strided<float>, Team&);
template void MultiplyAdd(double, Strided<double>, Strided<double>, double, Strided<double>, Team&);
template void SubtractGram(Strided<float>, Strided<float>, Range, Team&);
template void SubtractGram(Strided<double>, Strided<double>, Range, Team&);
template void AddSymmetricPair(float, Strided<float>, Strided<float>, Strided<float>, Team&);
template void AddSymmetricPair(double, Strided<double>, Strided<double>, Strided<double>, Team&);
template void MultiplySymmetric(Strided<float>, const float*, float*, Team&);
template void MultiplySymmetric(Strided<double>, const double*, double*, Team&);
template void SolveTriangle(Triangle<float>, Strided<float>, Team&);
template void SolveTriangle(Triangle<double>, Strided<double>, Team&);

}  // namespace cuboid
