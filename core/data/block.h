#pragma once

#include <cstdint>
#include <span>

#include "core/base/check.h"
#include "core/base/geometry.h"
#include "core/base/memory_pool.h"
#include "core/data/element.h"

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

// An immutable rectangle of cells, cheap to copy. It lives in one buffer, and those bytes are
// also its form on disk and on the wire (docs/storage.md). Neither side exceeds `kMaxBlockSide`.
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

  // The size of the buffer of such a block. `filled_rows` are those with cells.
  static int64_t DenseBytes(Shape shape, ElementType type);
  static int64_t SparseBytes(Shape shape, ElementType type, int64_t cells, int64_t filled_rows);

  // The block whose `buffer()` this was. Throws if the header disagrees with the size.
  static Block FromBuffer(Buffer buffer);

  const Buffer& buffer() const { return buffer_; }
  Shape shape() const { return {header().rows, header().cols}; }
  Kind kind() const { return header().kind; }
  ElementType type() const { return header().type; }
  // All cells of a dense block; the stored ones of a sparse block.
  int64_t cells() const { return header().cells; }

  template <typename T>
  DenseView<T> mutable_dense() const {
    CUBOID_CHECK(kind() == Kind::kDense && type() == kElementTypeOf<T>);
    return {At<T>(sizeof(Header)), header().rows, header().cols, header().cols};
  }
  // Of a block of either kind, in row-major order.
  template <typename T>
  std::span<T> mutable_values() const {
    CUBOID_CHECK(type() == kElementTypeOf<T>);
    return {At<T>(sizeof(Header)), static_cast<size_t>(cells())};
  }
  std::span<uint32_t> mutable_columns() const {
    CUBOID_CHECK(kind() == Kind::kSparse);
    return {At<uint32_t>(SectionsOf(header()).columns), static_cast<size_t>(cells())};
  }
  template <typename T>
  DenseView<const T> dense() const {
    return mutable_dense<const T>();
  }
  template <typename T>
  SparseView<T> sparse() const {
    CUBOID_CHECK(kind() == Kind::kSparse && type() == kElementTypeOf<T>);
    const Sections at = SectionsOf(header());
    const bool all_listed = header().listed_rows == header().rows;
    return {header().listed_rows, all_listed ? nullptr : At<uint32_t>(at.row_ids),
            At<uint32_t>(at.offsets), At<uint32_t>(at.columns), At<T>(sizeof(Header))};
  }

 private:
  struct alignas(MemoryPool::kAlignment) Header {
    int64_t rows;
    int64_t cols;
    int64_t cells;
    int64_t listed_rows;  // sparse only; fewer than `rows` if doubly compressed
    Kind kind;
    ElementType type;
  };
  // Where the arrays after the values start, in bytes.
  struct Sections {
    int64_t columns, offsets, row_ids, end;
  };

  explicit Block(Buffer buffer) : buffer_(std::move(buffer)) {}
  static Block Allocate(const Header& header, MemoryPool& pool);
  static Sections SectionsOf(const Header& header);

  const Header& header() const { return *At<Header>(0); }
  template <typename T>
  T* At(int64_t offset) const {
    return reinterpret_cast<T*>(buffer_.data() + offset);
  }

  Buffer buffer_;
};

}  // namespace cuboid
