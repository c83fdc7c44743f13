#include "formats/assemble/duplicates.h"

#include <optional>
#include <string>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/cell_order.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"

namespace cuboid::formats {
namespace {

std::string NameOnAxis(const std::optional<Labels>& labels, int64_t position) {
  return labels ? Printable(Spelled((*labels)[position])) : std::to_string(position);
}

}  // namespace

Duplicates DuplicatesOption(const DataFile& file, Duplicates fallback) {
  const auto choice = Options(file).Choice("duplicates", {"sum", "last", "mean", "error"});
  if (!choice) return fallback;
  if (choice == "sum") return Duplicates::kSum;
  if (choice == "last") return Duplicates::kLast;
  return choice == "mean" ? Duplicates::kMean : Duplicates::kError;
}

std::string DescribeFolding(int64_t duplicates, Duplicates rule) {
  if (duplicates == 0) return {};
  return Format("; {} {}", Counted(duplicates, "duplicate"),
                rule == Duplicates::kSum ? "summed" : "merged");
}

RepeatedCellError::RepeatedCellError(const RepeatedCell& cell, const MatrixHeader& header,
                                     const DataFile& file)
    : Error(FileError(
          file,
          Format("the cell at row {}, column {}{} is stated {} times",
                 NameOnAxis(header.row_labels, cell.row), NameOnAxis(header.col_labels, cell.col),
                 header.row_labels ? "" : " (counting from 0)", cell.times),
          "choose WITH (duplicates = 'sum'), 'last' or 'mean'")),
      cell_(cell) {}

std::span<const Cell> DuplicateFolder::Fold(std::span<const Cell> cells) {
  if (!folded_.empty()) folded_.erase(folded_.begin(), folded_.end() - 1);
  for (const Cell& cell : cells) {
    if (!folded_.empty() && KeyOf(cell) == KeyOf(folded_.back())) {
      double& value = folded_.back().value;
      value = rule_ == Duplicates::kLast ? cell.value : value + cell.value;
      ++repeats_;
    } else {
      if (repeats_ > 0) ResolveRepeats();
      folded_.push_back(cell);
    }
  }
  return std::span(folded_).first(folded_.empty() ? 0 : folded_.size() - 1);
}

std::span<const Cell> DuplicateFolder::Finish() {
  if (repeats_ > 0) ResolveRepeats();
  return std::span(folded_).last(folded_.empty() ? 0 : 1);
}

void DuplicateFolder::ResolveRepeats() {
  Cell& cell = folded_.back();
  const int64_t times = 1 + std::exchange(repeats_, 0);
  if (rule_ == Duplicates::kMean) cell.value /= static_cast<double>(times);
  if (rule_ != Duplicates::kError) return;
  throw RepeatedCellError({cell.row, cell.col, times}, *header_, *file_);
}

}  // namespace cuboid::formats
