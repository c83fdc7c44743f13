#include "core/data/block.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <limits>
#include <memory_resource>
#include <mutex>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/data/strips.h"

namespace cuboid {

static_assert(std::endian::native == std::endian::little, "stored blocks are little-endian");

static_assert(sizeof(BlockHeader) == 64 && std::has_unique_object_representations_v<BlockHeader>);

namespace {

BlockHeader DenseHeader(Shape shape, ElementType type) {
  return {shape.rows, shape.cols, shape.rows * shape.cols, 0, Kind::kDense, type};
}

BlockHeader SparseHeader(Shape shape, ElementType type, int64_t cells, int64_t filled_rows) {
  const int64_t listed_rows = 2 * filled_rows < shape.rows ? filled_rows : shape.rows;
  return {shape.rows, shape.cols, cells, listed_rows, Kind::kSparse, type};
}

bool HasSoundEncoding(const BlockHeader& header, int64_t size) {
  if (!header.packs_indices()) return Range{0, size}.Contains(header.cells);
  const auto is_words = [size](int64_t bytes) {
    return Range{0, size}.Contains(bytes) && bytes % sizeof(uint32_t) == 0;
  };
  return header.kind == Kind::kSparse && header.encoding <= Encoding::kDictionary &&
         Range{0, PackedArray::kLimit}.Contains(header.cells) &&
         header.fraction_bits <= BlockHeader::kMostFractionBits &&
         is_words(header.packed_value_bytes) && is_words(header.packed_index_bytes) &&
         (header.dictionary_size > 0) == (header.encoding == Encoding::kDictionary) &&
         header.dictionary_size * SizeOf(header.type) <= header.packed_value_bytes;
}

bool IsSoundHeader(const BlockHeader& header, int64_t size) {
  constexpr Range kSides{0, kMaxBlockSide + 1};
  return kSides.Contains(header.rows) && kSides.Contains(header.cols) &&
         Range{0, header.rows + 1}.Contains(header.listed_rows) &&
         header.type <= ElementType::kFloat32 && HasSoundEncoding(header, size) &&
         (header.kind == Kind::kSparse || (header.kind == Kind::kDense && header.listed_rows == 0 &&
                                           header.cells == header.rows * header.cols)) &&
         header.block_bytes() == size;
}

// One after another.
template <typename T>
Buffer WidenAll(std::initializer_list<StoredArray<T>> arrays, MemoryPool& pool) {
  int64_t size = PackedArray::kLanes;
  for (const StoredArray<T>& array : arrays) size += array.size;
  Buffer wide = pool.Allocate(size * sizeof(T));
  for (T* out = reinterpret_cast<T*>(wide.data()); const StoredArray<T>& array : arrays) {
    array.Widen({0, array.packed.frames()}, out);
    out += array.size;
  }
  return wide;
}

}  // namespace

// The plain copy of packed arrays, which the first thread that needs it makes.
class Block::Widened {
 public:
  // Null until then.
  std::byte* data() const { return data_.load(std::memory_order_acquire); }

  std::byte* Get(const auto& widen) {
    if (std::byte* made = data()) return made;
    const std::scoped_lock lock(mutex_);
    if (buffer_.data() == nullptr) buffer_ = widen();
    return data_ = buffer_.data();
  }

  // Gives how many have been, with these.
  int64_t CountUnpacked(int64_t cells) { return unpacked_cells_ += cells; }

 private:
  std::mutex mutex_;
  Buffer buffer_;
  std::atomic<std::byte*> data_ = nullptr;
  std::atomic<int64_t> unpacked_cells_ = 0;
};

Block::Block(Buffer head) : head_(std::move(head)) {
  if (header().packs_values()) wide_values_ = std::make_shared<Widened>();
  if (header().packs_indices()) wide_indices_ = std::make_shared<Widened>();
}

int64_t Block::DenseBytes(Shape shape, ElementType type) {
  return DenseHeader(shape, type).block_bytes();
}

int64_t Block::SparseBytes(Shape shape, ElementType type, int64_t cells, int64_t filled_rows) {
  return SparseHeader(shape, type, cells, filled_rows).block_bytes();
}

Block Block::Allocate(const BlockHeader& header, bool with_indices, MemoryPool& pool) {
  CUBOID_CHECK(header.rows <= kMaxBlockSide && header.cols <= kMaxBlockSide);
  Buffer head = pool.Allocate(with_indices ? header.block_bytes() : header.values_end());
  *reinterpret_cast<BlockHeader*>(head.data()) = header;
  return Block(std::move(head));
}

Block Block::Dense(Shape shape, ElementType type, MemoryPool& pool) {
  return Allocate(DenseHeader(shape, type), /*with_indices=*/true, pool);
}

Block Block::Zeros(Shape shape, ElementType type, MemoryPool& pool) {
  Block block = Dense(shape, type, pool);
  std::fill_n(block.At<std::byte>(sizeof(BlockHeader)), block.cells() * SizeOf(type), std::byte{0});
  return block;
}

Block Block::Sparse(Shape shape, ElementType type, int64_t cells, std::span<const uint32_t> row_ids,
                    std::span<const uint32_t> offsets, MemoryPool& pool) {
  CUBOID_CHECK(offsets.size() == row_ids.size() + 1);
  if (cells > int64_t{std::numeric_limits<uint32_t>::max()})
    throw Error(ErrorCode::kLimit, "more than 2^32 cells of a sparse matrix fall in one block");
  const BlockHeader header = SparseHeader(shape, type, cells, std::ssize(row_ids));
  Block block = Allocate(header, /*with_indices=*/false, pool);
  block.indices_ = pool.Allocate(header.index_bytes());
  block.SetRows(row_ids, offsets);
  return block;
}

void Block::SetRows(std::span<const uint32_t> row_ids, std::span<const uint32_t> offsets) const {
  uint32_t* const stored = PlainIndices() + cells();
  if (header().listed_rows == std::ssize(row_ids)) {
    std::ranges::copy(row_ids.first(header().row_id_count()),
                      std::ranges::copy(offsets, stored).out);
    return;
  }
  size_t n = 0;
  for (int64_t row = 0; row <= header().rows; ++row) {
    stored[row] = offsets[n];
    if (n < row_ids.size() && row_ids[n] == row) ++n;
  }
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

Block Block::WithCellsOf(const Block& sparse, ElementType type, MemoryPool& pool) {
  const BlockHeader& like = sparse.header();
  CUBOID_CHECK(like.kind == Kind::kSparse);
  const BlockHeader header{.rows = like.rows,
                           .cols = like.cols,
                           .cells = like.cells,
                           .listed_rows = like.listed_rows,
                           .kind = Kind::kSparse,
                           .type = type,
                           .encoding = std::min(like.encoding, Encoding::kPackedIndices),
                           .packed_index_bytes = like.packed_index_bytes};
  Block block = Allocate(header, /*with_indices=*/false, pool);
  block.wide_indices_ = sparse.wide_indices_;
  if (sparse.indices_.data() != nullptr) {
    block.indices_ = sparse.indices_;
  } else if (sparse.is_packed()) {
    block.indices_ = sparse.head_.Tail(like.values_end());
  } else {
    // It was spilled, or came from elsewhere. Sharing would keep its values in memory too.
    block.indices_ = pool.Copy(sparse.pieces()[1]);
  }
  return block;
}

Block Block::FromBuffer(Buffer buffer) {
  if (buffer.size() < sizeof(BlockHeader) ||
      !IsSoundHeader(*reinterpret_cast<const BlockHeader*>(buffer.data()), std::ssize(buffer))) {
    throw Error(ErrorCode::kStorage, "a block is damaged: its header disagrees with its size");
  }
  return Block(std::move(buffer));
}

Buffer Block::buffer() const {
  if (indices_.data() == nullptr) return head_;
  Buffer whole = pool().Allocate(bytes());
  std::ranges::copy(indices_.bytes(), std::ranges::copy(head_.bytes(), whole.data()).out);
  return whole;
}

std::array<std::span<const std::byte>, 2> Block::pieces() const {
  return {head_.bytes().first(header().values_end()),
          {indices(), static_cast<size_t>(header().index_bytes())}};
}

template <typename T>
StoredArray<T> Block::stored_values() const {
  CUBOID_CHECK(type() == kElementTypeOf<T>);
  const T* const stored = At<T>(sizeof(BlockHeader));
  if (!header().packs_values()) return {cells(), stored};
  const uint32_t entries = header().dictionary_size;
  return {cells(), reinterpret_cast<const T*>(wide_values_->data()),
          PackedArray(reinterpret_cast<const std::byte*>(stored + entries), cells()),
          entries > 0 ? stored : nullptr, T{1} / static_cast<T>(1 << header().fraction_bits)};
}

template StoredArray<float> Block::stored_values() const;
template StoredArray<double> Block::stored_values() const;

StoredIndices Block::stored_indices() const {
  CUBOID_CHECK(kind() == Kind::kSparse);
  StoredIndices arrays{{cells()}, {header().listed_rows + 1}, {header().row_id_count()}};
  const std::byte* const plain = is_packed() ? wide_indices_->data() : indices();
  const std::byte* next = plain != nullptr ? plain : indices();
  for (StoredArray<uint32_t>* array : {&arrays.columns, &arrays.offsets, &arrays.row_ids}) {
    if (plain != nullptr) {
      array->plain = reinterpret_cast<const uint32_t*>(next);
      next += array->size * sizeof(uint32_t);
    } else {
      array->packed = PackedArray(next, array->size);
      next = array->packed.end();
    }
  }
  return arrays;
}

std::byte* Block::WideValues() const {
  return wide_values_->Get([&] {
    return WithElement(type(),
                       [&]<typename T>() { return WidenAll({stored_values<T>()}, pool()); });
  });
}

std::byte* Block::WideIndices() const {
  return wide_indices_->Get([&] {
    const auto [columns, offsets, row_ids] = stored_indices();
    return WidenAll({columns, offsets, row_ids}, pool());
  });
}

// As in the ski rental problem. Most of what widening costs is fresh memory.
void Block::WidenIfReadOften(int64_t cells_read) const {
  constexpr int64_t kPassesPerWidening = 4;
  if (!is_packed() || wide_indices_->CountUnpacked(cells_read) <= kPassesPerWidening * cells())
    return;
  const int64_t spare_bytes = pool().limit_bytes() / 2 - pool().used_bytes();
  if (SparseBytes(shape(), type(), cells(), header().listed_rows) > spare_bytes) return;
  WideIndices();
  if (header().packs_values()) WideValues();
}

bool Block::ForgetWidened() {
  bool freed = false;
  for (std::shared_ptr<Widened>* wide : {&wide_values_, &wide_indices_}) {
    if (!*wide) continue;
    freed = freed || ((*wide)->data() != nullptr && wide->use_count() == 1);
    *wide = std::make_shared<Widened>();
  }
  return freed;
}

Block Block::PlainRows(Range rows, MemoryPool& pool) const {
  return WithElement(type(), [&]<typename T>() {
    StripReader<T> outline(*this, Reading::kRowsOnly);
    const Range listed = outline.Listed(rows);
    std::pmr::vector<uint32_t> row_ids(&pool);
    std::pmr::vector<uint32_t> offsets(1, 0, &pool);
    outline.ForEach(listed, [&](const Strip<T>& strip) {
      for (int64_t n = strip.listed.begin; n < strip.listed.end; ++n) {
        const uint32_t length = strip.view.offsets[n + 1] - strip.view.offsets[n];
        if (length == 0) continue;
        row_ids.push_back(static_cast<uint32_t>(strip.view.RowId(n) - rows.begin));
        offsets.push_back(offsets.back() + length);
      }
    });
    Block block = Allocate(
        SparseHeader({rows.size(), shape().cols}, type(), offsets.back(), std::ssize(row_ids)),
        /*with_indices=*/true, pool);
    block.SetRows(row_ids, offsets);
    uint32_t* columns = block.mutable_columns().data();
    T* values = block.mutable_values<T>().data();
    StripReader<T>(*this).ForEach(listed, [&](const Strip<T>& strip) {
      const Range own = strip.cells();
      columns = std::copy_n(strip.view.columns + own.begin, own.size(), columns);
      values = std::copy_n(strip.view.values + own.begin, own.size(), values);
    });
    return block;
  });
}

}  // namespace cuboid
