#include "cpu/patch.h"

#include <algorithm>
#include <limits>
#include <memory_resource>
#include <vector>

#include "cpu/sparse_rows.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

template <typename T>
Block PatchDense(const Block& base, const Block& patch, bool erases, MemoryPool& pool) {
  Block result = Block::Dense(base.shape(), base.type(), pool);
  const DenseView<T> out = result.mutable_dense<T>();
  std::copy_n(base.dense<T>().data, base.cells(), out.data);
  ForEachCell<T>(patch, Region::Of(patch.shape()), [&](int64_t i, int64_t j, T value) {
    out.Row(i)[j] = erases ? std::numeric_limits<T>::quiet_NaN() : value;
  });
  return result;
}

// Puts a sparse block together from stretches of the cells of others, each as long as it can be.
template <typename T>
class Splicer {
 public:
  explicit Splicer(MemoryPool& pool) : rows_(pool), stretches_(&pool) {}

  void Add(int64_t row, const SparseView<T>& from, Range cells) {
    if (cells.empty()) return;
    rows_.Add(row, cells.size());
    Stretch* last = stretches_.empty() ? nullptr : &stretches_.back();
    if (last != nullptr && last->from == &from && last->cells.end == cells.begin) {
      last->cells.end = cells.end;
    } else {
      stretches_.push_back({&from, cells});
    }
  }

  Block Finish(Shape shape) && {
    Block block = rows_.Allocate(shape, kElementTypeOf<T>);
    uint32_t* columns = block.mutable_columns().data();
    T* values = block.mutable_values<T>().data();
    for (const auto& [from, cells] : stretches_) {
      columns = std::copy_n(from->columns + cells.begin, cells.size(), columns);
      values = std::copy_n(from->values + cells.begin, cells.size(), values);
    }
    return block;
  }

 private:
  struct Stretch {
    const SparseView<T>* from;
    Range cells;
  };

  SparseRows rows_;
  std::pmr::vector<Stretch> stretches_;
};

template <typename T>
Block PatchSparse(const Block& base, const Block& patch, bool erases, MemoryPool& pool) {
  const SparseView<T> old = base.sparse<T>();
  const SparseView<T> fresh = patch.sparse<T>();
  Splicer<T> splicer(pool);
  int64_t next = 0;  // of the base's listed rows
  const auto keep_rows_above = [&](int64_t row) {
    for (; next < old.listed_rows && old.RowId(next) < row; ++next)
      splicer.Add(old.RowId(next), old, {old.offsets[next], old.offsets[next + 1]});
  };
  for (int64_t n = 0; n < fresh.listed_rows; ++n) {
    const int64_t row = fresh.RowId(n);
    keep_rows_above(row);
    Range rest;
    if (next < old.listed_rows && old.RowId(next) == row) {
      rest = {old.offsets[next], old.offsets[next + 1]};
      ++next;
    }
    for (int64_t cell = fresh.offsets[n]; cell < fresh.offsets[n + 1]; ++cell) {
      const uint32_t col = fresh.columns[cell];
      const int64_t at = FirstFrom(old.columns, col, rest);
      splicer.Add(row, old, {rest.begin, at});
      if (!erases) splicer.Add(row, fresh, {cell, cell + 1});
      rest.begin = at + (at < rest.end && old.columns[at] == col ? 1 : 0);
    }
    splicer.Add(row, old, rest);
  }
  keep_rows_above(kMaxBlockSide);
  return std::move(splicer).Finish(base.shape());
}

}  // namespace

Block ApplyPatch(const Block& base, const Block& patch, bool erases, MemoryPool& pool) {
  if (patch.cells() == 0) return base;
  return WithElement(base.type(), [&]<typename T>() {
    return base.kind() == Kind::kDense ? PatchDense<T>(base, patch, erases, pool)
                                       : PatchSparse<T>(base, patch, erases, pool);
  });
}

}  // namespace cuboid
