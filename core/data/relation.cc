#include "core/data/relation.h"

#include <atomic>
#include <numeric>
#include <utility>

namespace cuboid {
namespace {

class HeldBatches final : public Relation {
 public:
  HeldBatches(std::vector<Column> columns, std::vector<Batch> batches)
      : columns_(std::move(columns)), batches_(std::move(batches)) {
    std::erase_if(batches_, [](const Batch& batch) { return batch.rows == 0; });
    for (const Batch& batch : batches_) first_rows_.push_back(first_rows_.back() + batch.rows);
  }

  const std::vector<Column>& columns() const override { return columns_; }
  int64_t rows() const override { return first_rows_.back(); }

  Parts Read(std::vector<size_t> wanted, bool /*in_order*/) const override {
    return NumberedParts(std::ssize(batches_),
                         [this, wanted](int64_t n) { return PartWith(Projected(n, wanted)); });
  }

 private:
  Batch Projected(size_t n, const std::vector<size_t>& wanted) const {
    Batch batch{batches_[n].rows};
    for (const size_t column : wanted) {
      if (column < columns_.size()) {
        batch.columns.push_back(batches_[n].columns[column]);
        continue;
      }
      std::vector<int64_t>& numbers = batch.columns.emplace_back().integers;
      numbers.resize(batch.rows);
      std::iota(numbers.begin(), numbers.end(), first_rows_[n]);
    }
    return batch;
  }

  std::vector<Column> columns_;
  std::vector<Batch> batches_;
  std::vector<int64_t> first_rows_{0};
};

class WholeRelation final : public TableSource {
 public:
  explicit WholeRelation(RelationPtr relation) : relation_(std::move(relation)) {}

  const std::vector<Column>& columns() const override { return relation_->columns(); }

  void Scan(const BatchSink& consume) override {
    std::vector<size_t> all(columns().size());
    std::iota(all.begin(), all.end(), 0);
    const Relation::Parts parts = relation_->Read(std::move(all), /*in_order=*/true);
    while (const Relation::Part part = parts()) {
      while (const Batch* batch = part()) {
        if (batch->rows > 0) consume(*batch);
      }
    }
  }

 private:
  RelationPtr relation_;
};

}  // namespace

Relation::Parts NumberedParts(int64_t count, std::function<Relation::Part(int64_t)> make) {
  return [count, make = std::move(make), next = std::make_shared<std::atomic<int64_t>>(0)] {
    const int64_t n = (*next)++;
    return n < count ? make(n) : nullptr;
  };
}

Relation::Part PartWith(Batch batch) {
  return [batch = std::move(batch), is_read = false]() mutable {
    return std::exchange(is_read, true) ? nullptr : &batch;
  };
}

RelationPtr HoldBatches(std::vector<Column> columns, std::vector<Batch> batches) {
  return std::make_shared<const HeldBatches>(std::move(columns), std::move(batches));
}

RelationPtr HoldRows(const Table& table) {
  return HoldBatches(table.columns, {BatchOf(table.columns, table.rows)});
}

std::unique_ptr<TableSource> SourceOf(RelationPtr relation) {
  return std::make_unique<WholeRelation>(std::move(relation));
}

}  // namespace cuboid
