#include <algorithm>
#include <limits>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "formats/grid_collector.h"
#include "formats/messages.h"
#include "formats/options.h"
#include "formats/parquet_layouts.h"

namespace cuboid::formats {
namespace {

using Type = ParquetColumn::Type;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr const char* kHowToChoose =
    "choose a grid's columns with the options columns and row_labels, or those of triplets with "
    "row, col and value";

// A frame's index; or a first column of text; or the ids beside a column of lists.
std::optional<int64_t> LikelyLabelColumn(const ParquetFile& parquet) {
  const std::vector<ParquetColumn>& columns = parquet.columns();
  if (const std::optional<int64_t> index = parquet.FindIndex()) return index;
  if (columns.size() == 1 || Options(parquet.file()).HasAny({"columns"})) return std::nullopt;
  if (columns.size() == 2 && columns[0].list != columns[1].list) {
    const int64_t other = columns[0].list ? 1 : 0;
    if (columns[other].type == Type::kInteger || columns[other].type == Type::kText) return other;
  }
  return columns[0].type == Type::kText && !columns[0].list ? std::optional(0) : std::nullopt;
}

// 0, 1, 2 and so on: what pandas calls columns that have no names.
bool AreNumbered(const Labels& labels) {
  int64_t next = 0;
  return !labels.are_strings() &&
         std::ranges::all_of(labels.integers(), [&](int64_t label) { return label == next++; });
}

struct Rows : GridBatch {
  std::vector<std::optional<int64_t>> sizes;  // of lists, whose elements are then the `values`
};

class GridReader {
 public:
  explicit GridReader(const DataFile& whole) : collector_(whole) {}

  void Read(ParquetFile& parquet, const GridColumns& grid) {
    const bool lists = CheckColumns(parquet, grid);
    std::vector<int64_t> columns = grid.values;
    if (grid.labels) columns.push_back(*grid.labels);
    if (!lists) width_ = std::ssize(grid.values);
    parquet.Scan<Rows>(
        columns, [&](ParquetRows& rows, Rows& parsed) { Parse(grid, lists, rows, parsed); },
        [&](Rows& parsed) {
          if (lists) SquareUp(parsed, parquet.file());
          collector_.Add(parsed, parquet.file());
        });
    lists_ = lists;
  }

  bool lists() const { return lists_ == true; }
  MatrixHeader header() const {
    return {.shape = {0, width_.value_or(0)},
            .type = float32_ ? ElementType::kFloat32 : ElementType::kFloat64};
  }
  GridCollector& collector() { return collector_; }

 private:
  // Tells whether the values are lists.
  bool CheckColumns(const ParquetFile& parquet, const GridColumns& grid) {
    if (grid.labels) parquet.RequireIds(*grid.labels);
    const bool lists = grid.values.size() == 1 && parquet.columns()[grid.values[0]].list;
    for (const int64_t n : grid.values) {
      parquet.RequireNumbers(n, kHowToChoose);
      float32_ &= parquet.columns()[n].type == Type::kFloat32;
      if (parquet.columns()[n].list == lists) continue;
      throw FileError(parquet.file(),
                      Format("column {} holds lists, which cannot stand beside other values",
                             parquet.names().Spelled(n)),
                      kHowToChoose);
    }
    if (lists_ && lists_ != lists) {
      throw FileError(parquet.file(), "only one of this file and the first holds lists");
    }
    return lists;
  }

  static void Parse(const GridColumns& grid, bool lists, ParquetRows& rows, Rows& parsed) {
    parsed.Clear();
    for (int64_t n = 0; n < rows.size(); ++n) parsed.lines.push_back(rows.NumberOf(n));
    if (grid.labels) {
      for (const auto& id : rows.Ids(*grid.labels)) parsed.labels.Add(*id);
    }
    if (lists) {
      const auto sizes = rows.Sizes(grid.values[0]);
      parsed.sizes.assign(sizes.begin(), sizes.end());
      for (const auto& number : rows.Numbers(grid.values[0]))
        parsed.values.push_back(number.value_or(kNaN));
      return;
    }
    const size_t width = grid.values.size();
    parsed.values.resize(rows.size() * width);
    for (size_t j = 0; j < width; ++j) {
      const auto numbers = rows.Numbers(grid.values[j]);
      for (size_t i = 0; i < numbers.size(); ++i)
        parsed.values[i * width + j] = numbers[i].value_or(kNaN);
    }
  }

  // Checks that lists are equally long, and puts a row of NaN in the place of a null one.
  void SquareUp(Rows& rows, const DataFile& file) {
    for (size_t n = 0; n < rows.sizes.size(); ++n) {
      if (!width_ && rows.sizes[n]) {
        width_ = rows.sizes[n];
        collector_.FillWithNaN(*width_);
      }
      if (!rows.sizes[n] || rows.sizes[n] == width_) continue;
      throw LineError(file, rows.lines[n],
                      Format("the list has {}, but those before it have {}",
                             Counted(*rows.sizes[n], "value"), *width_));
    }
    if (!width_ || std::ssize(rows.values) == std::ssize(rows.sizes) * *width_) return;
    std::vector<double> values(rows.sizes.size() * *width_, kNaN);
    const double* next = rows.values.data();
    for (size_t n = 0; n < rows.sizes.size(); ++n) {
      if (rows.sizes[n])
        std::copy_n(std::exchange(next, next + *width_), *width_, values.data() + n * *width_);
    }
    rows.values = std::move(values);
  }

  GridCollector collector_;
  std::optional<int64_t> width_;
  std::optional<bool> lists_;
  bool float32_ = true;
};

// No row is written for a matrix without cells.
OpenedMatrix EmptyOf(MatrixNote note, const DataFile& file) {
  return {ValueSpool(file).Finish({.shape = note.shape,
                                   .type = note.type,
                                   .row_labels = std::move(note.axes[0].labels),
                                   .col_labels = std::move(note.axes[1].labels)},
                                  Order::kRowMajor),
          "Parquet"};
}

}  // namespace

OpenedMatrix ReadParquetGrid(ParquetFile& first, std::optional<MatrixNote> note, DataFiles files) {
  Options(first.file()).AllowForMatrix({"layout", "columns"}, "a Parquet grid");
  if (note && note->shape.empty() && files.size() == 1) {
    return EmptyOf(*std::move(note), first.file());
  }
  const GridColumns grid = first.names().ChooseGrid(LikelyLabelColumn(first));
  GridReader reader(WholeOf(files));
  reader.Read(first, grid);
  for (const DataFile& file : files.subspan(1)) {
    ParquetFile parquet(file);
    reader.Read(parquet, parquet.names().Counterpart(first.names(), grid));
    const std::optional<MatrixNote> own =
        note && reader.lists() ? parquet.ReadNote() : std::nullopt;
    if (own && own->axes[1].labels != note->axes[1].labels) {
      throw FileError(file, "its column labels differ from those of " + Printable(files[0].name));
    }
  }

  MatrixHeader header = reader.header();
  if (grid.values.empty()) header.type = ElementType::kFloat64;
  if (note) {
    if (note->shape.cols != header.shape.cols) throw WrongNote(first.file());
    header.col_labels = std::move(note->axes[1].labels);
  } else if (!reader.lists()) {
    header.col_labels = first.names().AsLabels(grid.values);
    if (AreNumbered(*header.col_labels)) header.col_labels.reset();
  }
  using enum GridCollector::RowLabels;
  GridCollector::RowLabels labels = kNone;
  if (grid.labels)
    labels = first.columns()[*grid.labels].type == Type::kText ? kStrings : kAsWritten;
  const std::string layout =
      reader.lists() ? "Parquet lists in column " + first.names().Spelled(grid.values[0])
                     : "a Parquet grid";
  return {.source = std::move(reader.collector()).Finish(std::move(header), labels),
          .understood_as = layout + first.names().Described(grid),
          .took_row_labels = first.names().HasLabelOption()};
}

}  // namespace cuboid::formats
