#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/data/matrix_source.h"
#include "formats/assemble/id_table.h"
#include "formats/assemble/value_spool.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// Some rows of one file, as a thread has parsed them.
struct GridBatch {
  std::vector<int64_t> lines;  // where each row is in its file
  std::vector<double> values;
  IdList labels;  // of all rows or of none

  void Clear();
};

// Makes a dense matrix of rows, from any number of files.
class GridCollector {
 public:
  enum class RowLabels : uint8_t { kNone, kAsWritten, kStrings };

  explicit GridCollector(const DataFile& whole) : values_(whole), labels_(whole) {}

  void Add(const GridBatch& batch, const DataFile& file);
  // Gives the rows so far, which came without values, `width` NaNs each.
  void FillWithNaN(int64_t width);
  // The rows and their labels are set here.
  std::unique_ptr<MatrixSource> Finish(MatrixHeader header, RowLabels labels) &&;

 private:
  ValueSpool values_;
  IdTable labels_;
  int64_t rows_ = 0;
};

}  // namespace cuboid::formats
