#pragma once

#include <cstdint>
#include <utility>

#include "core/data/table.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// Gathers a table's rows, up to the limit on its size.
class TableBuilder {
 public:
  TableBuilder(DataFile whole, std::vector<Column> columns)
      : whole_(std::move(whole)), table_{std::move(columns)} {}

  void Add(Row row);
  Table Finish() && { return std::move(table_); }

 private:
  DataFile whole_;
  Table table_;
  int64_t bytes_ = 0;
};

}  // namespace cuboid::formats
