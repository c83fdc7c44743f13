#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/matrix_source.h"
#include "core/exchange/import.h"
#include "formats/base/data_file.h"

namespace cuboid::formats {

// What becomes of a cell that a file states more than once.
enum class Duplicates : uint8_t { kError, kSum, kLast, kMean };

// The `duplicates` option of `file`.
Duplicates DuplicatesOption(const DataFile& file, Duplicates fallback);

// "; 3 duplicates summed", if there were any.
std::string DescribeFolding(int64_t duplicates, Duplicates rule);

// What `Duplicates::kError` throws.
class RepeatedCellError : public Error {
 public:
  RepeatedCellError(const RepeatedCell& cell, const MatrixHeader& header, const DataFile& file);

  const RepeatedCell& cell() const { return cell_; }

 private:
  RepeatedCell cell_;
};

// Turns a sorted stream of cells into one with a single cell at each position.
class DuplicateFolder {
 public:
  // `header` and `file` name the cell in an error, and must outlive the folder.
  DuplicateFolder(Duplicates rule, const MatrixHeader& header, const DataFile& file)
      : rule_(rule), header_(&header), file_(&file) {}

  // Each returns the cells that are now complete, which last until the next call.
  std::span<const Cell> Fold(std::span<const Cell> cells);
  std::span<const Cell> Finish();

 private:
  // Applies the rule to the last of `folded_`, once all its statements have been seen.
  void ResolveRepeats();

  Duplicates rule_;
  const MatrixHeader* header_;
  const DataFile* file_;
  std::vector<Cell> folded_;  // the last may yet be stated again
  int64_t repeats_ = 0;       // of that last
};

}  // namespace cuboid::formats
