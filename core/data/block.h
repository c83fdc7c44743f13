#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "core/base/check.h"
#include "core/base/geometry.h"
#include "core/base/memory_pool.h"
#include "core/data/block_header.h"
#include "core/data/element.h"
#include "core/data/stored_array.h"

namespace cuboid {

// Row-major cells that something else owns. `T` is const for reading.
template <typename T>
struct DenseView {
  T* data = nullptr;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t stride = 0;  // elements from one row to the next

  T* Row(int64_t i) const { return data + i * stride; }
  DenseView Window(const Region& window) const {
    return {Row(window.rows.begin) + window.cols.begin, window.rows.size(), window.cols.size(),
            stride};
  }
};

// Compressed sparse rows that something else owns. Either every row is listed or, when most are
// empty, only those in `row_ids`. Rows ascend, and so do the columns within a row.
template <typename T>
struct SparseView {
  int64_t listed_rows = 0;
  const uint32_t* row_ids = nullptr;  // null if every row is listed
  const uint32_t* offsets = nullptr;  // the n-th listed row is cells offsets[n] to offsets[n + 1]
  const uint32_t* columns = nullptr;
  const T* values = nullptr;

  int64_t RowId(int64_t n) const { return row_ids != nullptr ? row_ids[n] : n; }
  // Which of the listed rows lie in `rows`.
  Range Listed(Range rows) const {
    if (row_ids == nullptr) return rows;
    const uint32_t* end = row_ids + listed_rows;
    return {std::lower_bound(row_ids, end, rows.begin) - row_ids,
            std::lower_bound(row_ids, end, rows.end) - row_ids};
  }
};

struct StoredIndices {
  StoredArray<uint32_t> columns, offsets, row_ids;
};

// An immutable rectangle of cells, cheap to copy. It has the same bytes in memory, on disk and on
// the wire (docs/storage.md). Neither side exceeds `kMaxBlockSide`. Thread-safe.
//
// A sparse block that is computed has its indices in a buffer of their own, which the blocks with
// the same cells share. One that is packed is best read in strips (strips.h). If it is asked for a
// whole array instead, it widens that once, in its pool, and its copies share the result.
class Block {
 public:
  // Uninitialized: the caller fills `mutable_dense()` before anyone else sees the block.
  static Block Dense(Shape shape, ElementType type, MemoryPool& pool);
  static Block Zeros(Shape shape, ElementType type, MemoryPool& pool);

  // A sparse block with these non-empty rows. The caller fills `mutable_columns()` and
  // `mutable_values()`.
  static Block Sparse(Shape shape, ElementType type, int64_t cells,
                      std::span<const uint32_t> row_ids, std::span<const uint32_t> offsets,
                      MemoryPool& pool);
  // Copies a sparse block together from its non-empty rows; see also `SparseBuilder`.
  template <typename T>
  static Block Sparse(Shape shape, std::span<const uint32_t> row_ids,
                      std::span<const uint32_t> offsets, std::span<const uint32_t> columns,
                      std::span<const T> values, MemoryPool& pool);
  // One with the cells of another, whose indices it shares. The caller fills `mutable_values()`.
  static Block WithCellsOf(const Block& sparse, ElementType type, MemoryPool& pool);

  // The size of such a block, if it is plain. `filled_rows` are those with cells.
  static int64_t DenseBytes(Shape shape, ElementType type);
  static int64_t SparseBytes(Shape shape, ElementType type, int64_t cells, int64_t filled_rows);

  // The block whose `buffer()` this was. Throws if the header disagrees with the size.
  static Block FromBuffer(Buffer buffer);

  // Its bytes, which are copied together if the indices lie apart.
  Buffer buffer() const;
  int64_t bytes() const { return header().block_bytes(); }
  // The same in place: the header with the values, and the indices.
  std::array<std::span<const std::byte>, 2> pieces() const;
  // The buffer with the header, which each copy of the block holds.
  const Buffer& head() const { return head_; }
  MemoryPool& pool() const { return head_.pool(); }

  const BlockHeader& header() const { return *At<BlockHeader>(0); }
  Shape shape() const { return {header().rows, header().cols}; }
  Kind kind() const { return header().kind; }
  ElementType type() const { return header().type; }
  // All cells of a dense block; the stored ones of a sparse block.
  int64_t cells() const { return header().cells; }
  bool is_packed() const { return header().packs_indices(); }

  template <typename T>
  DenseView<T> mutable_dense() const {
    CUBOID_CHECK(kind() == Kind::kDense && type() == kElementTypeOf<T>);
    return {At<T>(sizeof(BlockHeader)), header().rows, header().cols, header().cols};
  }
  // Of a block of either kind, in row-major order.
  template <typename T>
  std::span<T> mutable_values() const {
    CUBOID_CHECK(type() == kElementTypeOf<T>);
    return {
        header().packs_values() ? reinterpret_cast<T*>(WideValues()) : At<T>(sizeof(BlockHeader)),
        static_cast<size_t>(cells())};
  }
  std::span<uint32_t> mutable_columns() const {
    return {PlainIndices(), static_cast<size_t>(cells())};
  }
  template <typename T>
  DenseView<const T> dense() const {
    return mutable_dense<const T>();
  }
  // With `void`, only its pattern.
  template <typename T>
  SparseView<T> sparse() const {
    const uint32_t* columns = PlainIndices();
    const uint32_t* offsets = columns + cells();
    const int64_t listed = header().listed_rows;
    SparseView<T> view{listed, listed == header().rows ? nullptr : offsets + listed + 1, offsets,
                       columns};
    if constexpr (!std::is_void_v<T>) view.values = mutable_values<const T>().data();
    return view;
  }

  // Its arrays as they are at hand: plain, if they are or have been widened.
  template <typename T>
  StoredArray<T> stored_values() const;
  StoredIndices stored_indices() const;
  // These rows of a sparse block as a plain one, in one buffer. It widens no others.
  Block PlainRows(Range rows, MemoryPool& pool) const;
  // For a kernel that takes little longer than unpacking does, before it reads so many cells. Once
  // such kernels have spent what widening costs, the block is widened, if memory is to spare.
  void WidenIfReadOften(int64_t cells_read) const;
  // Lets go of what it has widened, and tells whether that freed any. No other thread uses it.
  bool ForgetWidened();

 private:
  class Widened;

  explicit Block(Buffer head);
  // With room for the indices in the same buffer, or else with none for them.
  static Block Allocate(const BlockHeader& header, bool with_indices, MemoryPool& pool);
  void SetRows(std::span<const uint32_t> row_ids, std::span<const uint32_t> offsets) const;

  template <typename T>
  T* At(int64_t offset) const {
    return reinterpret_cast<T*>(head_.data() + offset);
  }
  std::byte* indices() const {
    return indices_.data() != nullptr ? indices_.data() : At<std::byte>(header().values_end());
  }
  uint32_t* PlainIndices() const {
    CUBOID_CHECK(kind() == Kind::kSparse);
    return reinterpret_cast<uint32_t*>(is_packed() ? WideIndices() : indices());
  }
  std::byte* WideValues() const;
  std::byte* WideIndices() const;

  Buffer head_;
  Buffer indices_;  // unless they are in that
  // Null unless those are packed.
  std::shared_ptr<Widened> wide_values_, wide_indices_;
};

}  // namespace cuboid
