#include "formats/assemble/grid_collector.h"

#include <limits>
#include <utility>

#include "core/base/string_format.h"
#include "formats/base/messages.h"

namespace cuboid::formats {

void GridBatch::Clear() {
  lines.clear();
  values.clear();
  labels.Clear();
}

void GridCollector::Add(const GridBatch& batch, const DataFile& file) {
  const std::span<const uint32_t> numbers = labels_.Intern(batch.labels);
  for (int64_t n = 0; n < std::ssize(numbers); ++n) {
    if (numbers[n] == rows_ + n) continue;
    throw LineError(file, batch.lines[n],
                    "an earlier row has the label " + Excerpt(labels_.Id(numbers[n])),
                    Format("leave the column out with the option columns; or, if each {} is one "
                           "cell, read the file WITH (layout = 'triplets')",
                           file.unit));
  }
  values_.Add(batch.values);
  rows_ += std::ssize(batch.lines);
}

void GridCollector::FillWithNaN(int64_t width) {
  const std::vector<double> row(width, std::numeric_limits<double>::quiet_NaN());
  for (int64_t n = 0; n < rows_; ++n) values_.Add(row);
}

std::unique_ptr<MatrixSource> GridCollector::Finish(MatrixHeader header, RowLabels labels) && {
  header.shape.rows = rows_;
  if (labels != RowLabels::kNone)
    header.row_labels = labels_.ToLabels(labels == RowLabels::kStrings);
  return std::move(values_).Finish(std::move(header), Order::kRowMajor);
}

}  // namespace cuboid::formats
