#pragma once

#include <algorithm>
#include <bit>
#include <compare>
#include <cstdint>

namespace cuboid {

// No axis is longer, so that a position plus a block's side cannot overflow.
inline constexpr int64_t kMaxAxisLength = int64_t{1} << 62;
// No block is taller or wider, so that positions inside one fit 32 bits.
inline constexpr int64_t kMaxBlockSide = int64_t{1} << 30;

// Exact for any matrix, however many cells it has.
using CellCount = __int128;

// For estimates, which are made in floating point.
constexpr double Real(int64_t count) { return static_cast<double>(count); }

constexpr int64_t CeilDiv(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr int64_t PowerOfTwoAtLeast(int64_t length) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length)));
}
// From 0 to `length` - 1, also for a negative position.
constexpr int64_t Wrapped(int64_t position, int64_t length) {
  return (position % length + length) % length;
}

// The positions from `begin` up to, but without, `end`.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  constexpr int64_t size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool Contains(int64_t position) const { return begin <= position && position < end; }
  constexpr Range Shifted(int64_t by) const { return {begin + by, end + by}; }
  constexpr Range Intersect(Range other) const {
    const int64_t first = std::max(begin, other.begin);
    return {first, std::max(first, std::min(end, other.end))};
  }
  auto operator<=>(const Range&) const = default;
};

// The n-th of `parts` nearly equal ranges that together make up [0, length).
constexpr Range EvenPart(int64_t length, int64_t parts, int64_t n) {
  const auto start = [&](int64_t part) {
    return part * (length / parts) + std::min(part, length % parts);
  };
  return {start(n), start(n + 1)};
}

struct Shape {
  int64_t rows = 0;
  int64_t cols = 0;

  constexpr bool empty() const { return rows == 0 || cols == 0; }
  // A double, because the cells of a sparse matrix can outnumber any integer.
  constexpr double area() const { return static_cast<double>(rows) * static_cast<double>(cols); }
  constexpr CellCount cells() const { return CellCount{rows} * cols; }
  constexpr Shape Transposed() const { return {cols, rows}; }
  auto operator<=>(const Shape&) const = default;
};

// A rectangle of cells. Regions sort in row-major order.
struct Region {
  Range rows;
  Range cols;

  static constexpr Region Of(Shape shape) { return {{0, shape.rows}, {0, shape.cols}}; }

  constexpr Shape shape() const { return {rows.size(), cols.size()}; }
  constexpr bool empty() const { return rows.empty() || cols.empty(); }
  constexpr Region Transposed() const { return {cols, rows}; }
  constexpr Region Shifted(int64_t down, int64_t right) const {
    return {rows.Shifted(down), cols.Shifted(right)};
  }
  // This region, counted from the top left corner of `frame`.
  constexpr Region RelativeTo(const Region& frame) const {
    return Shifted(-frame.rows.begin, -frame.cols.begin);
  }
  constexpr Region Intersect(const Region& other) const {
    return {rows.Intersect(other.rows), cols.Intersect(other.cols)};
  }
  auto operator<=>(const Region&) const = default;
};

// The smallest region that holds both.
constexpr Region Hull(const Region& a, const Region& b) {
  return {{std::min(a.rows.begin, b.rows.begin), std::max(a.rows.end, b.rows.end)},
          {std::min(a.cols.begin, b.cols.begin), std::max(a.cols.end, b.cols.end)}};
}

// Those of the `diagonals`, numbered by column less row, that run through the window, counted from
// its corner.
constexpr Range DiagonalsWithin(const Region& window, Range diagonals) {
  const auto within = [&](int64_t diagonal) {
    return std::clamp(diagonal, window.cols.begin - window.rows.end,
                      window.cols.end - window.rows.begin) +
           (window.rows.begin - window.cols.begin);
  };
  return {within(diagonals.begin), within(diagonals.end)};
}

// The shape of a matrix's blocks: powers of two, so that any two blockings nest.
// The blocks at the bottom and right edges are cut short.
struct Blocking {
  int64_t rows = 1;
  int64_t cols = 1;

  constexpr Blocking Transposed() const { return {cols, rows}; }
  // The cells of block (i, j) in a matrix of `shape`.
  constexpr Region Cells(int64_t i, int64_t j, Shape shape) const {
    return {{i * rows, std::min((i + 1) * rows, shape.rows)},
            {j * cols, std::min((j + 1) * cols, shape.cols)}};
  }
  // The indices of the blocks that `cells` touches.
  constexpr Region Covering(const Region& cells) const {
    if (cells.empty()) return {};
    return {{cells.rows.begin / rows, CeilDiv(cells.rows.end, rows)},
            {cells.cols.begin / cols, CeilDiv(cells.cols.end, cols)}};
  }
  bool operator==(const Blocking&) const = default;
};

// Lays a window of one matrix into another: how slices, stacks and transposes are expressed.
struct WindowMap {
  Region window;            // in the source
  bool transposed = false;  // whether the window is transposed before it is laid down
  int64_t row = 0;          // where its top left corner lands
  int64_t col = 0;

  // The cells that it covers in the target.
  constexpr Region target() const {
    return Region::Of((transposed ? window.Transposed() : window).shape()).Shifted(row, col);
  }
  // The part that lands in `frame`, positioned from the frame's corner. It may be empty.
  constexpr WindowMap Within(const Region& frame) const {
    const Region kept = target().Intersect(frame);
    const Region part = kept.RelativeTo(target());
    return {(transposed ? part.Transposed() : part).Shifted(window.rows.begin, window.cols.begin),
            transposed, kept.rows.begin - frame.rows.begin, kept.cols.begin - frame.cols.begin};
  }
  // The same cells in the transposed target.
  constexpr WindowMap Transposed() const { return {window, !transposed, col, row}; }
  bool operator==(const WindowMap&) const = default;
};

}  // namespace cuboid
