#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/base/error.h"
#include "core/base/geometry.h"
#include "core/data/element.h"
#include "core/data/table.h"

// What a server answers.
namespace cuboid::client {

// NULL, a number, a string or an integer.
using Value = Datum;

// A table, or the next rows of a long one.
struct Table {
  std::vector<std::string> columns;
  std::vector<std::vector<Value>> rows;  // each with one value a column
  bool is_start = true;
  bool is_end = true;
  int64_t skipped_rows = 0;  // left out just before these, if only corners were asked for
  // Empty unless the server says them. A boolean comes as 0 or 1, and a date or a timestamp as
  // text.
  std::vector<Column::Type> types = {};
};

struct Plan {
  std::string text;  // lines for people
  std::string json;  // one object, without a newline
};

using Label = std::variant<int64_t, std::string>;

struct MatrixHeader {
  Shape shape;
  // What is sent of it. An axis that is shorter here has lost its middle.
  Shape sent;
  ElementType type = ElementType::kFloat64;
  Kind kind = Kind::kDense;
  int64_t stored_cells = 0;  // of a sparse matrix
  // One for each position that is sent.
  std::optional<std::vector<Label>> row_labels, col_labels;
};

// Receives results in the order of their statements, on the thread that executes them.
// A failed statement may cut a matrix or a table short, which then has no end.
class ResultHandler {
 public:
  virtual ~ResultHandler() = default;

  virtual void OnTable(const Table& table) = 0;
  virtual void OnPlan(const Plan& plan) = 0;

  virtual void OnMatrixStart(MatrixHeader header) = 0;
  // The next cells, in row-major order, of a dense matrix or of any matrix's corners.
  virtual void OnDenseValues(std::span<const double> values) = 0;
  // The next stored cell, in row-major order, of a sparse matrix that is sent whole.
  virtual void OnSparseCell(int64_t row, int64_t col, double value) = 0;
  virtual void OnMatrixEnd() = 0;
};

// Why a statement failed.
struct StatementError {
  struct Location {
    std::string source_name;
    int64_t line = 1;
    int64_t column = 1;
    std::string excerpt;
    int64_t caret = 0;  // how many characters of the excerpt come before the place
  };

  ErrorCode code = ErrorCode::kInternal;
  std::string message;
  std::string hint;  // may be empty
  std::optional<Location> location;
};

}  // namespace cuboid::client
