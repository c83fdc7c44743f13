#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/table.h"
#include "formats/assemble/columns.h"

namespace cuboid::formats {

// Which of a file's columns make a table, be it delimited text or Parquet.
struct TableColumns {
  std::vector<Column> columns;
  std::vector<int64_t> places;  // of each, in the file
  std::vector<bool> typed;      // whether the user has said its type; if not, the reader sets it
};

// The `declared` ones if there are any, by name or else by position; none of `offered` may then be
// left over. Otherwise those that are `offered`, with any types that the option `types` gives them.
TableColumns ChooseTableColumns(const DataFile& file, const ColumnNames& names,
                                std::span<const int64_t> offered, std::span<const Column> declared);

}  // namespace cuboid::formats
