#include "cpu/take.h"

#include <algorithm>
#include <array>
#include <limits>
#include <memory_resource>
#include <span>
#include <vector>

#include "core/data/sparse_builder.h"
#include "cpu/assemble.h"
#include "cpu/row_pieces.h"
#include "cpu/selection_kernels.h"
#include "cpu/sparse_rows.h"

namespace cuboid {
namespace {

constexpr int64_t kNowhere = -1;

// For each row or column of the result, the one that it comes from.
using Origins = std::pmr::vector<int64_t>;

Origins OriginsOf(const Submatrix& picks, MemoryPool& pool) {
  Origins origins(picks.shape.rows, kNowhere, &pool);
  for (const auto& [block, mapping] : picks.slices) {
    ForEachLaidCell<double>(block, mapping,
                            [&](int64_t to, int64_t from, double /*one*/) { origins[to] = from; });
  }
  return origins;
}

struct Pick {
  int64_t from = 0;
  int64_t to = 0;
};

std::pmr::vector<Pick> ByOrigin(const Origins& origins, MemoryPool& pool) {
  std::pmr::vector<Pick> picks(origins.size(), &pool);
  for (int64_t to = 0; to < std::ssize(origins); ++to) picks[to] = {origins[to], to};
  std::erase_if(picks, [](Pick pick) { return pick.from == kNowhere; });
  if (!std::ranges::is_sorted(picks, {}, &Pick::from)) std::ranges::sort(picks, {}, &Pick::from);
  return picks;
}

template <typename T>
Block TakeDenseRows(const Submatrix& source, const Origins& origins, MemoryPool& pool) {
  // Scattered rows are asked for this far ahead, so that they wait for memory together.
  constexpr int64_t kRowsAhead = 16;
  struct Part {
    DenseView<const T> cells;
    int64_t row, col;
  };
  std::vector<Part> parts;
  parts.reserve(source.slices.size());
  for (const auto& [block, mapping] : source.slices)
    parts.push_back({block.template dense<T>().Window(mapping.window), mapping.row, mapping.col});
  const RowIndex index(source);
  Block result = Block::Dense({std::ssize(origins), source.shape.cols}, kElementTypeOf<T>, pool);
  const DenseView<T> out = result.mutable_dense<T>();
  std::array<std::span<const size_t>, kRowsAhead> found;
  for (int64_t first = 0; first < out.rows; first += kRowsAhead) {
    const int64_t count = std::min(kRowsAhead, out.rows - first);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t from = origins[first + i];
      found[i] = index.SlicesOf(from);
      for (const size_t n : found[i]) __builtin_prefetch(parts[n].cells.Row(from - parts[n].row));
    }
    for (int64_t i = 0; i < count; ++i) {
      T* const row = out.Row(first + i);
      T* written = row;
      for (const size_t n : found[i]) {
        const auto& [cells, top, left] = parts[n];
        std::fill(written, row + left, T{0});
        written = std::copy_n(cells.Row(origins[first + i] - top), cells.cols, row + left);
      }
      std::fill(written, row + out.cols, T{0});
    }
  }
  return result;
}

template <typename T>
Block TakeDenseColumns(const Submatrix& source, const Origins& origins, MemoryPool& pool) {
  const std::pmr::vector<Pick> picks = ByOrigin(origins, pool);
  const auto picks_in = [&](const WindowMap& mapping) {
    const Range cols = mapping.target().cols;
    return std::span(std::ranges::lower_bound(picks, cols.begin, {}, &Pick::from),
                     std::ranges::lower_bound(picks, cols.end, {}, &Pick::from));
  };
  const Shape shape{source.shape.rows, std::ssize(origins)};
  int64_t unwritten = shape.rows * shape.cols;
  for (const auto& [block, mapping] : source.slices)
    unwritten -= mapping.window.rows.size() * std::ssize(picks_in(mapping));
  Block result = (unwritten > 0 ? Block::Zeros : Block::Dense)(shape, kElementTypeOf<T>, pool);
  const DenseView<T> out = result.mutable_dense<T>();
  for (const auto& [block, mapping] : source.slices) {
    const DenseView<const T> in = block.template dense<T>().Window(mapping.window);
    const std::span<const Pick> own = picks_in(mapping);
    const int64_t left = mapping.col;
    for (int64_t i = 0; i < in.rows && !own.empty(); ++i) {
      T* const row = out.Row(mapping.row + i);
      const T* const cells = in.Row(i);
      for (const auto [from, to] : own) row[to] = cells[from - left];
    }
  }
  return result;
}

template <typename T>
Block TakeSparseRows(const Submatrix& source, const Origins& origins, MemoryPool& pool) {
  constexpr size_t kPiecesAhead = 8;
  const std::vector<SparseSlice<T>> slices = SparseSlicesOf<T>(source);
  const RowIndex index(source);
  std::pmr::vector<RowPiece<T>> pieces(&pool);
  pieces.reserve(origins.size());
  SparseRows rows(pool);
  for (int64_t to = 0; to < std::ssize(origins); ++to) {
    for (const size_t n : index.SlicesOf(origins[to])) {
      const RowPiece<T> piece = slices[n].PieceOf(origins[to]);
      if (piece.columns.empty()) continue;
      pieces.push_back(piece);
      rows.Add(to, std::ssize(piece.columns));
    }
  }
  Block result = rows.Allocate({std::ssize(origins), source.shape.cols}, kElementTypeOf<T>);
  uint32_t* columns = result.mutable_columns().data();
  T* values = result.mutable_values<T>().data();
  for (size_t n = 0; n < pieces.size(); ++n) {
    const RowPiece<T>& ahead = pieces[std::min(n + kPiecesAhead, pieces.size() - 1)];
    __builtin_prefetch(ahead.columns.data());
    __builtin_prefetch(ahead.values);
    const auto shift = static_cast<uint32_t>(pieces[n].shift);
    for (const uint32_t col : pieces[n].columns) *columns++ = col + shift;
    values = std::copy_n(pieces[n].values, pieces[n].columns.size(), values);
  }
  return result;
}

constexpr uint32_t kDropped = std::numeric_limits<uint32_t>::max();

// The cells whose columns `renumber` does not drop. It must keep their order.
template <typename T>
Block Renumbered(const Submatrix& source, int64_t width, const auto& renumber, MemoryPool& pool) {
  int64_t most = 0;
  for (const auto& [block, mapping] : source.slices)
    most += SparseWindow<T>(block, mapping.window).row_cells().size();
  SparseBuilder<T> kept({source.shape.rows, width}, pool);
  kept.Reserve(most);
  constexpr size_t kStrip = 256;
  std::array<uint32_t, kStrip> renumbered;
  std::array<uint32_t, kStrip + kSelectionPadding> found;
  ForEachRowPiece<T>(source, [&](int64_t row, const RowPiece<T> piece) {
    for (size_t first = 0; first < piece.columns.size(); first += kStrip) {
      const size_t length = std::min(kStrip, piece.columns.size() - first);
      for (size_t c = 0; c < length; ++c)
        renumbered[c] = renumber(piece.columns[first + c] + piece.shift);
      const int64_t count = FindColumns({renumbered.data(), length}, {0, width}, found.data());
      kept.AddRun(row, count, [&](uint32_t* columns, T* values) {
        for (int64_t n = 0; n < count; ++n) {
          columns[n] = renumbered[found[n]];
          values[n] = piece.values[first + found[n]];
        }
        return count;
      });
    }
  });
  return std::move(kept).Finish();
}

// For picks that ascend on both sides.
template <typename T>
Block KeepSparseColumns(const Submatrix& source, std::span<const Pick> picks, int64_t width,
                        MemoryPool& pool) {
  const Range reach = picks.empty() ? Range() : Range{picks.front().from, picks.back().from + 1};
  const Submatrix within = source.Window({{0, source.shape.rows}, reach});
  int64_t cells = 0;
  for (const BlockSlice& slice : within.slices) cells += slice.block.cells();
  // A table is worth its room and time if it has only a few entries for each cell or pick.
  constexpr int64_t kEntriesPerCell = 4;
  if (reach.size() / kEntriesPerCell > cells + std::ssize(picks)) {
    const auto search = [&](int64_t col) {
      const auto pick = std::ranges::lower_bound(picks, reach.begin + col, {}, &Pick::from);
      return pick->from == reach.begin + col ? static_cast<uint32_t>(pick->to) : kDropped;
    };
    return Renumbered<T>(within, width, search, pool);
  }
  std::pmr::vector<uint32_t> table(reach.size(), kDropped, &pool);
  for (const auto [from, to] : picks) table[from - reach.begin] = static_cast<uint32_t>(to);
  return Renumbered<T>(
      within, width, [entries = table.data()](int64_t col) { return entries[col]; }, pool);
}

template <typename T>
Block TakeSparseColumns(const Submatrix& source, Origins origins, MemoryPool& pool) {
  std::pmr::vector<Pick> picks = ByOrigin(origins, pool);
  const auto disordered = [](Pick a, Pick b) { return a.from == b.from || a.to > b.to; };
  if (std::ranges::adjacent_find(picks, disordered) == picks.end())
    return KeepSparseColumns<T>(source, picks, std::ssize(origins), pool);

  // The columns that are wanted are kept once each, and then taken as the rows of their transpose.
  std::pmr::vector<Pick> distinct(&pool);
  for (const auto [from, to] : picks) {
    if (distinct.empty() || distinct.back().from != from)
      distinct.push_back({from, std::ssize(distinct)});
    origins[to] = distinct.back().to;
  }
  const auto transposed = [&](const Block& block) {
    return Assemble(Submatrix::Of(block).Transposed(), Kind::kSparse, block.type(), pool);
  };
  const Block kept = transposed(KeepSparseColumns<T>(source, distinct, std::ssize(distinct), pool));
  return transposed(TakeSparseRows<T>(Submatrix::Of(kept), origins, pool));
}

}  // namespace

Block TakeRows(const Submatrix& source, const Submatrix& picks, Kind kind, ElementType type,
               MemoryPool& pool) {
  return WithElement(type, [&]<typename T>() {
    return kind == Kind::kDense ? TakeDenseRows<T>(source, OriginsOf(picks, pool), pool)
                                : TakeSparseRows<T>(source, OriginsOf(picks, pool), pool);
  });
}

Block TakeColumns(const Submatrix& source, const Submatrix& picks, Kind kind, ElementType type,
                  MemoryPool& pool) {
  return WithElement(type, [&]<typename T>() {
    return kind == Kind::kDense ? TakeDenseColumns<T>(source, OriginsOf(picks, pool), pool)
                                : TakeSparseColumns<T>(source, OriginsOf(picks, pool), pool);
  });
}

}  // namespace cuboid
