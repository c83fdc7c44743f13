#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/data/batch.h"
#include "core/data/matrix_source.h"

namespace cuboid::formats {

// What every format's reader returns.
struct OpenedMatrix {
  std::unique_ptr<MatrixSource> source;
  // How the file was understood, so that the user can spot a wrong guess: "SciPy csr".
  std::string understood_as;
  // The file states no shape, so there may be empty rows and columns beyond its last cells.
  bool open_ended = false;
  // The option `row_labels` named one of the file's columns, and so no file of labels.
  bool took_row_labels = false;
};

struct OpenedTable {
  std::vector<Column> columns;
  // Hands over the rows in order, and returns how the file was understood. A batch may be empty.
  std::function<std::string(const BatchSink&)> scan;
};

}  // namespace cuboid::formats
