#include "core/data/block.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/base/error.h"

namespace cuboid {

static_assert(std::endian::native == std::endian::little, "stored blocks are little-endian");

namespace {

int64_t ListedRows(Shape shape, int64_t filled_rows) {
  return 2 * filled_rows < shape.rows ? filled_rows : shape.rows;
}

}  // namespace

Block::Sections Block::SectionsOf(const Header& header) {
  const int64_t values_end = int64_t{sizeof(Header)} + header.cells * SizeOf(header.type);
  if (header.kind == Kind::kDense) return {values_end, values_end, values_end, values_end};
  constexpr int64_t kIndexBytes = sizeof(uint32_t);
  const int64_t offsets = values_end + header.cells * kIndexBytes;
  const int64_t row_ids = offsets + (header.listed_rows + 1) * kIndexBytes;
  const int64_t id_count = header.listed_rows == header.rows ? 0 : header.listed_rows;
  return {values_end, offsets, row_ids, row_ids + id_count * kIndexBytes};
}

int64_t Block::DenseBytes(Shape shape, ElementType type) {
  return SectionsOf({shape.rows, shape.cols, shape.rows * shape.cols, 0, Kind::kDense, type}).end;
}

int64_t Block::SparseBytes(Shape shape, ElementType type, int64_t cells, int64_t filled_rows) {
  const int64_t listed_rows = ListedRows(shape, filled_rows);
  return SectionsOf({shape.rows, shape.cols, cells, listed_rows, Kind::kSparse, type}).end;
}

Block Block::Allocate(const Header& header, MemoryPool& pool) {
  CUBOID_CHECK(header.rows <= kMaxBlockSide && header.cols <= kMaxBlockSide);
  Block block(pool.Allocate(SectionsOf(header).end));
  // Field by field over zeros, so that no padding byte of the heap is ever stored.
  std::fill_n(block.buffer_.data(), sizeof(Header), std::byte{0});
  Header& stored = *block.At<Header>(0);
  stored.rows = header.rows;
  stored.cols = header.cols;
  stored.cells = header.cells;
  stored.listed_rows = header.listed_rows;
  stored.kind = header.kind;
  stored.type = header.type;
  return block;
}

Block Block::Dense(Shape shape, ElementType type, MemoryPool& pool) {
  return Allocate({shape.rows, shape.cols, shape.rows * shape.cols, 0, Kind::kDense, type}, pool);
}

Block Block::Zeros(Shape shape, ElementType type, MemoryPool& pool) {
  Block block = Dense(shape, type, pool);
  std::fill_n(block.At<std::byte>(sizeof(Header)), block.cells() * SizeOf(type), std::byte{0});
  return block;
}

Block Block::Sparse(Shape shape, ElementType type, int64_t cells, std::span<const uint32_t> row_ids,
                    std::span<const uint32_t> offsets, MemoryPool& pool) {
  CUBOID_CHECK(offsets.size() == row_ids.size() + 1);
  if (cells > int64_t{std::numeric_limits<uint32_t>::max()})
    throw Error(ErrorCode::kLimit, "more than 2^32 cells of a sparse matrix fall in one block");
  const int64_t listed_rows = ListedRows(shape, std::ssize(row_ids));
  const Block block =
      Allocate({shape.rows, shape.cols, cells, listed_rows, Kind::kSparse, type}, pool);
  const Sections at = SectionsOf(block.header());
  auto* stored_offsets = block.At<uint32_t>(at.offsets);
  if (listed_rows == std::ssize(row_ids)) {
    std::ranges::copy(offsets, stored_offsets);
    if (listed_rows < shape.rows) std::ranges::copy(row_ids, block.At<uint32_t>(at.row_ids));
    return block;
  }
  size_t n = 0;
  for (int64_t row = 0; row <= shape.rows; ++row) {
    stored_offsets[row] = offsets[n];
    if (n < row_ids.size() && row_ids[n] == row) ++n;
  }
  return block;
}

template <typename T>
Block Block::Sparse(Shape shape, std::span<const uint32_t> row_ids,
                    std::span<const uint32_t> offsets, std::span<const uint32_t> columns,
                    std::span<const T> values, MemoryPool& pool) {
  CUBOID_CHECK(columns.size() == values.size());
  const Block block = Sparse(shape, kElementTypeOf<T>, std::ssize(values), row_ids, offsets, pool);
  std::ranges::copy(values, block.mutable_values<T>().begin());
  std::ranges::copy(columns, block.mutable_columns().begin());
  return block;
}

template Block Block::Sparse(Shape, std::span<const uint32_t>, std::span<const uint32_t>,
                             std::span<const uint32_t>, std::span<const float>, MemoryPool&);
template Block Block::Sparse(Shape, std::span<const uint32_t>, std::span<const uint32_t>,
                             std::span<const uint32_t>, std::span<const double>, MemoryPool&);

Block Block::FromBuffer(Buffer buffer) {
  const auto size = static_cast<int64_t>(buffer.size());
  Block block(std::move(buffer));
  const auto sound = [size](const Header& header) {
    constexpr Range kSides{0, kMaxBlockSide + 1};
    return kSides.Contains(header.rows) && kSides.Contains(header.cols) &&
           Range{0, header.rows + 1}.Contains(header.listed_rows) &&
           Range{0, size}.Contains(header.cells) && header.type <= ElementType::kFloat32 &&
           (header.kind == Kind::kSparse ||
            (header.kind == Kind::kDense && header.listed_rows == 0 &&
             header.cells == header.rows * header.cols)) &&
           SectionsOf(header).end == size;
  };
  if (size < int64_t{sizeof(Header)} || !sound(block.header())) {
    throw Error(ErrorCode::kStorage, "a block is damaged: its header disagrees with its size");
  }
  return block;
}

}  // namespace cuboid
