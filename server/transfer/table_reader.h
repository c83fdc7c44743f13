#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/data/relation.h"
#include "core/data/row_group.h"
#include "server/cluster/retry_runner.h"
#include "server/transfer/label_cache.h"

namespace cuboid {

// A version of a table, as it comes from the workers. Each row group is a part. A scan whose blocks
// fit in half of the cache keeps them there.
class TableReader final : public Relation {
 public:
  // `cache` must outlive it. `name` is for errors.
  TableReader(MatrixPtr table, const std::string& name, LabelCache& cache,
              const RetryRunner& retry_runner);

  const MatrixPtr& table() const { return table_; }
  const std::vector<RowGroup>& groups() const { return groups_; }

  const std::vector<Column>& columns() const override { return table_->table->columns; }
  int64_t rows() const override { return table_->type.shape.rows; }
  Parts Read(std::vector<size_t> wanted, bool in_order) const override;

  // These pass the cache by.
  ColumnBlock Fetch(const BlockEntry& block) const;
  Batch Fetch(const RowGroup& group, std::span<const size_t> wanted) const;

 private:
  ColumnBlock FetchCached(const BlockEntry& block) const;
  Part ReadGroup(const RowGroup& group, const std::vector<size_t>& wanted, bool caches) const;

  MatrixPtr table_;
  std::vector<RowGroup> groups_;
  LabelCache& cache_;
  RetryRunner retry_runner_;
  ObjectReader read_;
  std::shared_ptr<MemoryPool> pool_ = std::make_shared<MemoryPool>();  // texts can outlive this
};
using TableReaderPtr = std::shared_ptr<const TableReader>;

}  // namespace cuboid
