#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/data/column_block.h"
#include "core/data/matrix.h"

// A version of a stored table is a `Matrix` with a `TableSchema`, so that the same code commits,
// copies and keeps both. Each row of its grid is a row group, with a `ColumnBlock` for each column.
namespace cuboid {

struct TableSchema {
  std::vector<Column> columns;
};

// Without rows, and without a pin.
MatrixPtr EmptyTable(std::vector<Column> columns);

struct RowGroup {
  std::span<const BlockEntry> blocks;  // by column
  int64_t first_row = 0;               // in the table

  int64_t rows() const { return blocks.front().cells; }
  // Its row in the grid, which stays when earlier rows are deleted. The next group's is at least
  // `rows()` more, so a group can be split without moving another.
  int64_t key() const { return blocks.front().object.id.row; }
  // About what a column takes once it is decoded.
  int64_t DecodedBytes(size_t column, const TableSchema& schema) const;
  int64_t DecodedBytes(const TableSchema& schema) const;
};

// They point into the table. Throws unless its blocks make up its rows.
std::vector<RowGroup> RowGroupsOf(const Matrix& table);

// Gathers rows for some columns of a group.
class RowGroupBuilder {
 public:
  explicit RowGroupBuilder(std::span<const Column> columns);

  // Takes the first of these rows, and as many more as surely keep it within `most_bytes`. Gives
  // the others.
  Range Add(std::span<const ColumnVector> columns, Range rows, int64_t most_bytes);

  int64_t rows() const { return rows_; }
  int64_t bytes() const { return bytes_; }
  // Starts afresh.
  std::vector<ColumnEncoder> Take();

 private:
  std::vector<Column::Type> types_;
  std::vector<size_t> text_columns_;
  std::vector<ColumnEncoder> encoders_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

}  // namespace cuboid
