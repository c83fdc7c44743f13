#include "cpu/map.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <vector>

#include "core/data/sparse_builder.h"
#include "cpu/assemble.h"
#include "cpu/cell_interpreter.h"
#include "cpu/cell_reader.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// Calls `visit(positions)` on successive strips of the positions that `walk(add)` adds.
void InStrips(const auto& walk, const auto& visit) {
  std::array<Position, kStripCells> strip{};
  size_t count = 0;
  walk([&](int64_t row, int64_t col) {
    strip[count++] = {static_cast<uint32_t>(row), static_cast<uint32_t>(col)};
    if (count == strip.size())
      visit(std::span<const Position>(strip).first(std::exchange(count, 0)));
  });
  if (count > 0) visit(std::span<const Position>(strip).first(count));
}

// Where a sparse block's remaining cells are, row by row.
class RowCursor {
 public:
  explicit RowCursor(const Block& block)
      : pattern_(WithElement(block.type(), [&]<typename T>() {
          const SparseView<T> view = block.sparse<T>();
          return SparseView<void>{view.listed_rows, view.row_ids, view.offsets, view.columns};
        })) {}

  // `kMaxBlockSide` once there is none.
  int64_t row() const {
    return next_ < pattern_.listed_rows ? pattern_.RowId(next_) : kMaxBlockSide;
  }
  std::span<const uint32_t> TakeColumns() {
    const uint32_t* offsets = pattern_.offsets + next_++;
    return {pattern_.columns + offsets[0], pattern_.columns + offsets[1]};
  }

 private:
  SparseView<void> pattern_;
  int64_t next_ = 0;
};

// Calls `visit(row, col)` wherever at least one of the cursors has a cell, in row-major order.
void ForEachInUnion(std::vector<RowCursor> cursors, MemoryPool& pool, const auto& visit) {
  std::pmr::vector<uint32_t> merged(&pool);
  std::pmr::vector<uint32_t> spare(&pool);
  while (true) {
    const int64_t row = std::ranges::min_element(cursors, {}, &RowCursor::row)->row();
    if (row == kMaxBlockSide) return;
    std::span<const uint32_t> columns;
    for (RowCursor& cursor : cursors) {
      if (cursor.row() != row) continue;
      if (columns.empty()) {
        columns = cursor.TakeColumns();
        continue;
      }
      spare.clear();
      std::ranges::set_union(columns, cursor.TakeColumns(), std::back_inserter(spare));
      merged.swap(spare);
      columns = merged;
    }
    for (const uint32_t col : columns) visit(row, col);
  }
}

// A program together with the blocks that it reads.
template <typename T>
class BoundProgram {
 public:
  BoundProgram(const CellProgram& program, std::span<const Block> inputs, Shape shape,
               MemoryPool& pool)
      : interpreter_(program, pool), strips_(inputs.size()) {
    for (const Block& input : inputs) readers_.emplace_back(input, shape, pool);
  }

  // `cells` is what a `CellReader` can read.
  void Compute(const auto& cells, T* out) {
    for (size_t i = 0; i < readers_.size(); ++i) strips_[i] = readers_[i].Read(cells);
    interpreter_.Run(strips_, {out, static_cast<size_t>(cells.size())});
  }

 private:
  CellInterpreter<T> interpreter_;
  std::vector<CellReader<T>> readers_;
  std::vector<const T*> strips_;
};

template <typename T>
Block MapAllCells(const CellProgram& program, std::span<const Block> inputs, Shape shape,
                  MemoryPool& pool) {
  std::vector<Block> dense_inputs;
  for (const Block& input : inputs) {
    dense_inputs.push_back(Assemble(Submatrix::Of(input), Kind::kDense, input.type(), pool));
  }
  BoundProgram<T> bound(program, dense_inputs, shape, pool);
  Block result = Block::Dense(shape, program.type, pool);
  T* out = result.mutable_dense<T>().data;
  for (int64_t begin = 0; begin < result.cells(); begin += kStripCells) {
    bound.Compute(Range{begin, std::min(begin + kStripCells, result.cells())}, out + begin);
  }
  return result;
}

template <typename T>
bool HaveSameCells(const Block& a, const Block& b) {
  const auto is_sparse = [](const Block& block) {
    return block.kind() == Kind::kSparse && block.type() == kElementTypeOf<T>;
  };
  if (!is_sparse(a) || !is_sparse(b) || a.shape() != b.shape() || a.cells() != b.cells())
    return false;
  const SparseView<T> x = a.sparse<T>();
  const SparseView<T> y = b.sparse<T>();
  if (x.columns == y.columns) return true;
  const int64_t rows = x.listed_rows;
  return rows == y.listed_rows && std::equal(x.offsets, x.offsets + rows, y.offsets) &&
         (x.row_ids == nullptr || std::equal(x.row_ids, x.row_ids + rows, y.row_ids)) &&
         std::equal(x.columns, x.columns + a.cells(), y.columns);
}

// Inputs that all store the same cells need no search: their values line up as dense ones do.
template <typename T>
Block MapAlignedCells(const CellProgram& program, std::span<const Block> inputs, MemoryPool& pool) {
  Block result = Block::FromBuffer(pool.Copy(inputs.front().buffer().bytes()));
  const std::span<T> values = result.mutable_values<T>();
  CellInterpreter<T> interpreter(program, pool);
  std::vector<const T*> strips(inputs.size());
  int64_t zeros = 0;
  for (int64_t at = 0; at < result.cells(); at += kStripCells) {
    const std::span<T> strip = values.subspan(at, std::min(kStripCells, result.cells() - at));
    for (size_t n = 0; n < inputs.size(); ++n) strips[n] = inputs[n].sparse<T>().values + at;
    interpreter.Run(strips, strip);
    zeros += std::ranges::count(strip, T{0});
  }
  if (zeros == 0) return result;
  SparseBuilder<T> kept(result.shape(), pool);
  kept.Reserve(result.cells() - zeros);
  ForEachCell<T>(result, Region::Of(result.shape()), [&](int64_t row, int64_t col, T value) {
    if (value != 0) kept.Add(row, col, value);
  });
  return std::move(kept).Finish();
}

template <typename T>
Block MapDrivenCells(const CellProgram& program, std::span<const Block> inputs, Shape shape,
                     MemoryPool& pool) {
  std::vector<RowCursor> drivers;
  int64_t most_cells = 0;
  for (const int32_t driver : program.drivers) {
    CUBOID_CHECK(inputs[driver].shape() == shape);
    drivers.emplace_back(inputs[driver]);
    most_cells = std::max(most_cells, inputs[driver].cells());
  }
  BoundProgram<T> bound(program, inputs, shape, pool);
  SparseBuilder<T> result(shape, pool);
  result.Reserve(most_cells);
  std::array<T, kStripCells> values{};
  InStrips([&](const auto& add) { ForEachInUnion(drivers, pool, add); },
           [&](std::span<const Position> positions) {
             bound.Compute(positions, values.data());
             for (size_t i = 0; i < positions.size(); ++i) {
               if (values[i] != 0) result.Add(positions[i].row, positions[i].col, values[i]);
             }
           });
  return std::move(result).Finish();
}

void ForEachMarked(const Block& block, bool at_stored_zeros, const auto& visit) {
  WithElement(block.type(), [&]<typename T>() {
    ForEachCell<T>(block, Region::Of(block.shape()), [&](int64_t row, int64_t col, T value) {
      if (at_stored_zeros || value != 0) visit(row, col);
    });
  });
}

}  // namespace

Block MapCells(const CellProgram& program, std::span<const Block> inputs, Shape shape,
               MemoryPool& pool) {
  return WithElement(program.type, [&]<typename T>() {
    if (program.kind == Kind::kSparse && !program.drivers.empty()) {
      const bool aligned = std::ranges::all_of(
          inputs, [&](const Block& input) { return HaveSameCells<T>(input, inputs.front()); });
      return aligned ? MapAlignedCells<T>(program, inputs, pool)
                     : MapDrivenCells<T>(program, inputs, shape, pool);
    }
    const Block all = MapAllCells<T>(program, inputs, shape, pool);
    return Assemble(Submatrix::Of(all), program.kind, program.type, pool);
  });
}

Block KeepCells(const Block& values, const Block& mask, bool at_stored_zeros, MemoryPool& pool) {
  CUBOID_CHECK(values.shape() == mask.shape());
  return WithElement(values.type(), [&]<typename T>() {
    if (HaveSameCells<T>(values, mask) &&
        (at_stored_zeros || std::ranges::count(mask.mutable_values<const T>(), T{0}) == 0))
      return values;
    CellReader<T> reader(values, mask.shape(), pool);
    SparseBuilder<T> kept(mask.shape(), pool);
    if (mask.kind() == Kind::kSparse) kept.Reserve(mask.cells());
    InStrips([&](const auto& add) { ForEachMarked(mask, at_stored_zeros, add); },
             [&](std::span<const Position> positions) {
               const T* value = reader.Read(positions);
               for (const Position at : positions) kept.Add(at.row, at.col, *value++);
             });
    return std::move(kept).Finish();
  });
}

Block ObserveCells(const Block& sparse, MemoryPool& pool) {
  Block ones = Block::FromBuffer(pool.Copy(sparse.buffer().bytes()));
  WithElement(ones.type(), [&]<typename T>() { std::ranges::fill(ones.mutable_values<T>(), 1); });
  return ones;
}

}  // namespace cuboid
