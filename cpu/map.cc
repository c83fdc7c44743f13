#include "cpu/map.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "cpu/assemble.h"
#include "cpu/cell_interpreter.h"
#include "cpu/cell_reader.h"
#include "cpu/pattern.h"

namespace cuboid {
namespace {

// The cells of a sparse block as runs, strip after strip.
class RunStrips {
 public:
  explicit RunStrips(const Block& sparse) : pattern_(sparse.sparse<void>()) {}

  std::span<const RowRun> At(Range cells) {
    size_t count = 0;
    for (int64_t begin = cells.begin; begin < cells.end;) {
      while (pattern_.offsets[listed_ + 1] <= begin) ++listed_;
      const int64_t end = std::min<int64_t>(pattern_.offsets[listed_ + 1], cells.end);
      runs_[count++] = {pattern_.RowId(listed_),
                        {pattern_.columns + begin, pattern_.columns + end}};
      begin = end;
    }
    return std::span(runs_).first(count);
  }

 private:
  SparseView<void> pattern_;
  int64_t listed_ = 0;
  std::array<RowRun, kStripCells> runs_;
};

// Reads an input at the cells of a sparse result, strip after strip, in the cheapest way. The
// block must outlive it.
template <typename T>
class DrivenInput {
 public:
  // One that stores the same cells needs no search: its values line up as dense ones do.
  static DrivenInput Aligned(const Block& block, MemoryPool& pool) {
    DrivenInput input;
    input.values_.emplace(block.stored_values<T>(), pool);
    return input;
  }
  // Nor does one whose cells have known places among the result's.
  static DrivenInput Spread(const Block& block, std::span<const uint32_t> places,
                            MemoryPool& pool) {
    DrivenInput input = Aligned(block, pool);
    input.places_ = places;
    input.strip_ = pool.Allocate(kStripCells * sizeof(T));
    return input;
  }
  static DrivenInput Searched(const Block& block, Shape shape, MemoryPool& pool) {
    DrivenInput input;
    input.reader_.emplace(block, shape, pool);
    return input;
  }

  bool needs_runs() const { return reader_.has_value(); }

  const T* Read(Range cells, std::span<const RowRun> runs) {
    if (reader_) return reader_->Read(runs);
    if (!places_) return values_->Read(cells).data();
    T* strip = reinterpret_cast<T*>(strip_.data());
    std::fill_n(strip, cells.size(), T{0});
    const std::span places = *places_;
    const T* values =
        values_->Read({next_, std::min(next_ + cells.size(), std::ssize(places))}).data();
    int64_t next = next_;
    for (; next < std::ssize(places) && places[next] < cells.end; ++next)
      strip[places[next] - cells.begin] = *values++;
    next_ = next;
    return strip;
  }

 private:
  DrivenInput() = default;

  std::optional<ArrayReader<T>> values_;
  std::optional<CellReader<T>> reader_;
  std::optional<std::span<const uint32_t>> places_;
  int64_t next_ = 0;
  Buffer strip_;
};

// Sets the values of a sparse result, and tells how many are zero.
template <typename T>
int64_t FillCells(const Block& result, const CellProgram& program, std::span<DrivenInput<T>> inputs,
                  MemoryPool& pool) {
  const bool searches = std::ranges::any_of(inputs, &DrivenInput<T>::needs_runs);
  std::optional<RunStrips> runs;
  if (searches) runs.emplace(result);
  CellInterpreter<T> interpreter(program, pool);
  std::vector<const T*> strips(inputs.size());
  int64_t zeros = 0;
  for (int64_t begin = 0; begin < result.cells(); begin += kStripCells) {
    const Range cells{begin, std::min(begin + kStripCells, result.cells())};
    const auto at = searches ? runs->At(cells) : std::span<const RowRun>();
    for (size_t n = 0; n < inputs.size(); ++n) strips[n] = inputs[n].Read(cells, at);
    const std::span out = result.mutable_values<T>().subspan(begin, cells.size());
    interpreter.Run(strips, out);
    uint32_t in_strip = 0;  // narrow, to fill the vectors
    for (const T value : out) in_strip += value == 0 ? 1 : 0;
    zeros += in_strip;
  }
  return zeros;
}

template <typename T>
Block MapAllCells(const CellProgram& program, std::span<const Block> inputs, Shape shape,
                  MemoryPool& pool) {
  std::vector<CellReader<T>> readers;
  readers.reserve(inputs.size());
  for (const Block& input : inputs) {
    readers.emplace_back(Assemble(Submatrix::Of(input), Kind::kDense, input.type(), pool), shape,
                         pool);
  }
  CellInterpreter<T> interpreter(program, pool);
  std::vector<const T*> strips(inputs.size());
  Block result = Block::Dense(shape, program.type, pool);
  for (int64_t begin = 0; begin < result.cells(); begin += kStripCells) {
    const Range cells{begin, std::min(begin + kStripCells, result.cells())};
    for (size_t n = 0; n < readers.size(); ++n) strips[n] = readers[n].Read(cells);
    interpreter.Run(strips, result.mutable_values<T>().subspan(begin, cells.size()));
  }
  return result;
}

// The program at the cells that its drivers store, and how many of those are zero.
template <typename T>
std::pair<Block, int64_t> MapDrivenCells(const CellProgram& program, std::span<const Block> inputs,
                                         Shape shape, MemoryPool& pool) {
  constexpr ElementType kType = kElementTypeOf<T>;
  std::vector<Block> patterns;  // the drivers, without those that repeat another's cells
  const auto pattern_of = [&](const Block& block) {
    const auto same = [&](const Block& pattern) { return HaveSameCells(block, pattern); };
    return std::ranges::find_if(patterns, same) - patterns.begin();
  };
  for (const int32_t driver : program.drivers) {
    CUBOID_CHECK(inputs[driver].shape() == shape);
    if (pattern_of(inputs[driver]) == std::ssize(patterns)) patterns.push_back(inputs[driver]);
  }
  const CellUnion all = patterns.size() == 1
                            ? CellUnion{Block::WithCellsOf(patterns[0], kType, pool)}
                            : UniteCells(patterns, kType, pool);
  std::vector<DrivenInput<T>> readers;
  for (const Block& input : inputs) {
    const int64_t n = input.type() == kType ? pattern_of(input) : std::ssize(patterns);
    if (n == std::ssize(patterns)) {
      readers.push_back(DrivenInput<T>::Searched(input, shape, pool));
    } else if (patterns.size() == 1) {
      readers.push_back(DrivenInput<T>::Aligned(input, pool));
    } else {
      readers.push_back(DrivenInput<T>::Spread(input, all.places[n], pool));
    }
  }
  return {all.block, FillCells<T>(all.block, program, readers, pool)};
}

// A sparse block that stores the cells which the mask marks.
Block MarkedCells(const Block& mask, bool at_stored_zeros, MemoryPool& pool) {
  if (mask.kind() == Kind::kDense)
    return Assemble(Submatrix::Of(mask), Kind::kSparse, mask.type(), pool);
  return at_stored_zeros ? mask : WithoutZeros(mask, pool);
}

}  // namespace

Block MapCells(const CellProgram& program, std::span<const Block> inputs, Shape shape,
               MemoryPool& pool) {
  return WithElement(program.type, [&]<typename T>() {
    if (program.kind == Kind::kSparse && !program.drivers.empty()) {
      const auto [cells, zeros] = MapDrivenCells<T>(program, inputs, shape, pool);
      return WithoutZeros(cells, zeros, pool);
    }
    const Block all = MapAllCells<T>(program, inputs, shape, pool);
    return Assemble(Submatrix::Of(all), program.kind, program.type, pool);
  });
}

Block MapStoredCells(const CellProgram& program, std::span<const Block> inputs, Shape shape,
                     MemoryPool& pool) {
  return WithElement(program.type, [&]<typename T>() {
    return MapDrivenCells<T>(program, inputs, shape, pool).first;
  });
}

Block KeepCells(const Block& values, const Block& mask, bool at_stored_zeros, MemoryPool& pool) {
  CUBOID_CHECK(values.shape() == mask.shape());
  return WithElement(values.type(), [&]<typename T>() {
    if (values.kind() == Kind::kDense && mask.kind() == Kind::kDense)
      return DenseCellsWhere(values, mask, pool);
    const Block marked = MarkedCells(mask, at_stored_zeros, pool);
    if (HaveSameCells(values, marked)) return values;
    Block kept = Block::WithCellsOf(marked, values.type(), pool);
    std::array input{DrivenInput<T>::Searched(values, values.shape(), pool)};
    FillCells<T>(kept, {{{CellOp::kInput}}}, input, pool);
    return kept;
  });
}

Block ObserveCells(const Block& sparse, MemoryPool& pool) {
  Block ones = Block::WithCellsOf(sparse, sparse.type(), pool);
  WithElement(ones.type(), [&]<typename T>() { std::ranges::fill(ones.mutable_values<T>(), 1); });
  return ones;
}

}  // namespace cuboid
