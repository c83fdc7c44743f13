#include "server/transfer/table_reader.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "server/transfer/pipelined.h"

namespace cuboid {
namespace {

// Decodes a row group in batches that stay in the processor's cache.
class GroupCursor {
 public:
  // Where there is no block, the column has the numbers of the rows.
  GroupCursor(const RowGroup& group, std::vector<std::optional<ColumnBlock>> blocks)
      : group_(group),
        blocks_(std::move(blocks)),
        batch_{.columns = std::vector<ColumnVector>(blocks_.size())} {
    // A text that the dictionary has once may be copied for each row of a batch.
    constexpr int64_t kMostTextBytes = 8 << 20;
    int64_t longest_row = 1;
    for (const auto& block : blocks_) longest_row += block ? block->longest_text_bytes() : 0;
    batch_rows_ = std::clamp<int64_t>(kMostTextBytes / longest_row, 1, 2 * PackedArray::kFrameSize);
  }

  const Batch* operator()() {
    const Range rows{next_row_, std::min(next_row_ + batch_rows_, group_.rows())};
    if (rows.empty()) return nullptr;
    for (size_t n = 0; n < blocks_.size(); ++n) {
      ColumnVector& column = batch_.columns[n];
      if (const std::optional<ColumnBlock>& block = blocks_[n]) {
        block->Decode(rows, column);
      } else {
        column.integers.resize(rows.size());
        std::iota(column.integers.begin(), column.integers.end(), group_.first_row + rows.begin);
      }
    }
    batch_.rows = rows.size();
    next_row_ = rows.end;
    return &batch_;
  }

 private:
  RowGroup group_;
  std::vector<std::optional<ColumnBlock>> blocks_;
  Batch batch_;
  int64_t batch_rows_ = 0;
  int64_t next_row_ = 0;
};

}  // namespace

TableReader::TableReader(MatrixPtr table, const std::string& name, LabelCache& cache,
                         const RetryRunner& retry_runner)
    : table_(std::move(table)),
      groups_(RowGroupsOf(*table_)),
      cache_(cache),
      retry_runner_(retry_runner),
      read_(retry_runner.ReaderFor(name)) {}

ColumnBlock TableReader::Fetch(const BlockEntry& block) const {
  struct Owner {
    std::shared_ptr<MemoryPool> pool;
    Buffer buffer;
  };
  const auto owner = std::make_shared<const Owner>(pool_, read_(block.object, {}, *pool_));
  return {{reinterpret_cast<const char*>(owner->buffer.data()), owner->buffer.size()},
          owner,
          columns()[block.object.id.col].type,
          block.cells};
}

ColumnBlock TableReader::FetchCached(const BlockEntry& block) const {
  const auto read = [&] {
    const Buffer bytes = read_(block.object, {}, *pool_);
    return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  return {cache_.Get(block.object.id, read, retry_runner_.cancellation()),
          columns()[block.object.id.col].type, block.cells};
}

Batch TableReader::Fetch(const RowGroup& group, std::span<const size_t> wanted) const {
  Batch batch{group.rows(), std::vector<ColumnVector>(wanted.size())};
  Pipelined(std::ssize(wanted), retry_runner_.membership().runtime(),
            [&](int64_t n) { batch.columns[n] = Fetch(group.blocks[wanted[n]]).Decode(); });
  return batch;
}

Relation::Part TableReader::ReadGroup(const RowGroup& group, const std::vector<size_t>& wanted,
                                      bool caches) const {
  retry_runner_.cancellation()();
  std::vector<std::optional<ColumnBlock>> blocks(wanted.size());
  std::vector<size_t> missing;
  const auto fetch = [&](size_t n) {
    const BlockEntry& block = group.blocks[wanted[n]];
    blocks[n] = caches ? FetchCached(block) : Fetch(block);
  };
  for (size_t n = 0; n < wanted.size(); ++n) {
    if (wanted[n] == group.blocks.size()) continue;
    caches&& cache_.Has(group.blocks[wanted[n]].object.id) ? fetch(n) : missing.push_back(n);
  }
  Pipelined(std::ssize(missing), retry_runner_.membership().runtime(),
            [&](int64_t n) { fetch(missing[n]); });
  return GroupCursor(group, std::move(blocks));
}

Relation::Parts TableReader::Read(std::vector<size_t> wanted, bool /*in_order*/) const {
  int64_t bytes = 0;
  for (const RowGroup& group : groups_) {
    for (const size_t column : wanted)
      bytes += column < group.blocks.size() ? group.blocks[column].bytes : 0;
  }
  return NumberedParts(
      std::ssize(groups_),
      [this, wanted = std::move(wanted), caches = bytes <= cache_.budget_bytes() / 2](int64_t n) {
        return ReadGroup(groups_[n], wanted, caches);
      });
}

}  // namespace cuboid
