#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "core/data/batch.h"

namespace cuboid {

// What a query reads: the rows of a table or a file, or the cells of a matrix. Several threads can
// read it, any number of times, and each only the columns that it needs. Immutable.
class Relation {
 public:
  // Gives a part's next batch, which is good until the next call, or null at the part's end.
  using Part = std::function<const Batch*()>;
  // Gives a part that no other call has, or an empty function. Thread-safe.
  using Parts = std::function<Part()>;

  virtual ~Relation() = default;

  virtual const std::vector<Column>& columns() const = 0;
  virtual int64_t rows() const = 0;
  // The batches have these columns, in this order. In a table, `columns().size()` stands for the
  // number of the row, from 0. If `in_order`, the parts give the rows in order, one after another.
  // The relation must outlive the result.
  virtual Parts Read(std::vector<size_t> wanted, bool in_order) const = 0;
};
using RelationPtr = std::shared_ptr<const Relation>;

// For relations: parts that are `make(n)` for each n below the count, and one that is one batch.
Relation::Parts NumberedParts(int64_t count, std::function<Relation::Part(int64_t)> make);
Relation::Part PartWith(Batch batch);

// Keeps the batches in memory.
RelationPtr HoldBatches(std::vector<Column> columns, std::vector<Batch> batches);
RelationPtr HoldRows(const Table& table);

// All of its rows, in order.
std::unique_ptr<TableSource> SourceOf(RelationPtr relation);

}  // namespace cuboid
