#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/data/matrix_source.h"
#include "formats/base/data_file.h"

// How the options choose among a table's columns, be it delimited text or Parquet.
namespace cuboid::formats {

enum class Layout : uint8_t { kGrid, kTriplets };

// By the option `layout`, or by one that only triplets have.
std::optional<Layout> StatedLayout(const DataFile& file);
// Whether an option is given that triplets have little use for.
bool HasGridOption(const DataFile& file);
Error AmbiguousLayout(const DataFile& file, int64_t width);
// By the option `layout`, or else a grid if the matrix is dense.
Layout LayoutToWrite(const MatrixHeader& matrix, const DataFile& file);

// The entries of an option that has commas between them. None if it is not given.
std::vector<std::string> ListOption(const DataFile& file, std::string_view name);

// The columns that make a cell.
struct Roles {
  int64_t row = 0;
  int64_t col = 1;
  std::optional<int64_t> value;

  bool operator==(const Roles&) const = default;
};

// The columns that make a grid.
struct GridColumns {
  std::optional<int64_t> labels;
  std::vector<int64_t> values;
};

class ColumnNames {
 public:
  // Errors name `line`, where the header is, unless it is 0.
  ColumnNames(DataFile file, std::vector<std::string> names, int64_t line = 0);
  // Of a file without a header.
  ColumnNames(DataFile file, int64_t width) : file_(std::move(file)), width_(width) {}

  int64_t width() const { return width_; }
  bool named() const { return !names_.empty(); }
  const std::vector<std::string>& names() const { return names_; }
  // For a message: "'user'", or "2" without a header.
  std::string Spelled(int64_t column) const;
  // For a hint: "the columns are 'user', 'film'".
  std::string Listed() const;

  // A name in another case will do, if none matches exactly.
  std::optional<int64_t> Lookup(std::string_view name) const;
  // The same, but it throws with a hint.
  int64_t Find(std::string_view name) const;
  // Whether these are row, col and value, as Cuboid writes triplets.
  bool AreOfTriplets() const;

  // Whether they include those that the request expects of the row and the column.
  bool IncludeExpected() const;

  // By the options, else by the names that the request expects, else by position.
  Roles LikelyRoles() const;
  // The same, but it throws where the request shows that a position could mislead.
  Roles ChooseRoles() const;
  // Sets the schema's order, and its names if these columns have any that tell them apart.
  void Record(const Roles& roles, TripletSchema& schema) const;
  // "row = 'user', col = 'film', value = NULL".
  std::string Described(const Roles& roles) const;

  // Whether the option `row_labels` is about a column. If not, it is absent or names a file.
  bool HasLabelOption() const;
  // `likely_labels` serves if the options name no column of labels, nor take it for values.
  GridColumns ChooseGrid(std::optional<int64_t> likely_labels) const;
  // "; row labels from 'name'; 3 of the 9 columns", as far as that applies.
  std::string Described(const GridColumns& grid) const;
  // Those that the option `columns` lists, in its order, or else all.
  std::vector<int64_t> ChooseListed() const;
  // The names of these columns, which must differ.
  Labels AsLabels(std::span<const int64_t> columns, bool strings = false) const;

  // Where this file, which continues `first`, has the column that is at `column` there.
  int64_t Counterpart(const ColumnNames& first, int64_t column) const;
  Roles Counterpart(const ColumnNames& first, const Roles& roles) const;
  GridColumns Counterpart(const ColumnNames& first, GridColumns grid) const;

 private:
  std::optional<int64_t> FromOption(std::string_view option) const;
  // By the option `role`, or else by the `expected` name or the role's own.
  std::optional<int64_t> FindRole(std::string_view role, std::string_view expected) const;
  Error UnmatchedRole(std::string_view role, std::string_view expected) const;
  Error HeaderError(std::string_view cause, std::string hint = {}) const;

  DataFile file_;
  int64_t width_;
  std::vector<std::string> names_;
  int64_t line_ = 0;
};

}  // namespace cuboid::formats
