#include <algorithm>
#include <iterator>
#include <limits>
#include <numeric>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/grid_collector.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/parquet/parquet_layouts.h"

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

void AllowGridOptions(const ParquetFile& first) {
  Options(first.file()).AllowForMatrix({"layout", "columns"}, "a Parquet grid");
}

struct Rows : GridBatch {
  std::vector<std::optional<int64_t>> sizes;  // of lists, whose elements are then the `values`
};

class GridReader {
 public:
  // The arguments must outlive it. Without a `list_size`, the first list sets it.
  GridReader(const ParquetFile& first, const std::optional<MatrixNote>& note,
             std::optional<int64_t> list_size = {})
      : first_(first), note_(note) {
    AllowGridOptions(first);
    grid_ = first.names().ChooseGrid(LikelyLabelColumn(first));
    lists_ = CheckColumns(first, grid_);
    width_ = lists() ? list_size : std::ssize(grid_.values);
  }

  void Read(ParquetFile& parquet, const std::function<void(const GridBatch&)>& commit) {
    const GridColumns grid = ColumnsOf(parquet);
    std::vector<int64_t> columns = grid.values;
    if (grid.labels) columns.push_back(*grid.labels);
    parquet.Scan<Rows>(
        columns, [&](ParquetRows& rows, Rows& parsed) { Parse(grid, lists(), rows, parsed); },
        [&](Rows& parsed) {
          if (lists()) SquareUp(parsed, parquet.file());
          commit(parsed);
        });
    const bool compares = note_ && lists() && &parquet != &first_;
    const std::optional<MatrixNote> own = compares ? parquet.ReadNote() : std::nullopt;
    if (own && own->axes[1].labels != note_->axes[1].labels) {
      throw FileError(parquet.file(),
                      "its column labels differ from those of " + Printable(first_.file().name));
    }
  }

  std::optional<int64_t> FindListSize(ParquetFile& parquet) {
    return parquet.FindListSize(ColumnsOf(parquet).values[0]);
  }

  bool lists() const { return lists_ == true; }
  bool labelled() const { return grid_.labels.has_value(); }
  // Both as far as it has read.
  const std::optional<int64_t>& width() const { return width_; }
  bool float32() const { return float32_ && !grid_.values.empty(); }

  OpenedMatrix Finish(GridCollector collector, bool float32) const {
    MatrixHeader header{.shape = {0, width_.value_or(0)},
                        .type = float32 ? ElementType::kFloat32 : ElementType::kFloat64};
    if (note_) {
      if (note_->shape.cols != header.shape.cols) throw WrongNote(first_.file());
      header.col_labels = note_->axes[1].labels;
    } else if (!lists()) {
      header.col_labels = first_.names().AsLabels(grid_.values);
      if (AreNumbered(*header.col_labels)) header.col_labels.reset();
    }
    using enum GridCollector::RowLabels;
    GridCollector::RowLabels labels = kNone;
    if (grid_.labels)
      labels = first_.columns()[*grid_.labels].type == Type::kText ? kStrings : kAsWritten;
    const std::string layout =
        lists() ? "Parquet lists in column " + first_.names().Spelled(grid_.values[0])
                : "a Parquet grid";
    return {.source = std::move(collector).Finish(std::move(header), labels),
            .understood_as = layout + first_.names().Described(grid_),
            .took_row_labels = first_.names().HasLabelOption()};
  }

 private:
  GridColumns ColumnsOf(const ParquetFile& parquet) {
    GridColumns grid = parquet.names().Counterpart(first_.names(), grid_);
    CheckColumns(parquet, grid);
    return grid;
  }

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
      if (!width_) width_ = rows.sizes[n];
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

  const ParquetFile& first_;
  const std::optional<MatrixNote>& note_;
  GridColumns grid_;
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

// Tells the collector of a part's rows, and of their labels if there are any.
void AddRows(int64_t rows, std::span<const std::string> labels, const DataFile& part,
             GridCollector& collector) {
  constexpr int64_t kBatchRows = 1 << 15;
  GridBatch batch;
  for (int64_t done = 0; done < rows; done += kBatchRows) {
    batch.Clear();
    batch.lines.resize(std::min(kBatchRows, rows - done));
    std::iota(batch.lines.begin(), batch.lines.end(), done + 1);
    if (!labels.empty()) {
      for (const int64_t line : batch.lines) batch.labels.Add(labels[line - 1]);
    }
    collector.Add(batch, part);
  }
}

}  // namespace

OpenedMatrix ReadParquetGrid(ParquetFile& first, std::optional<MatrixNote> note, DataFiles files) {
  if (note && note->shape.empty() && files.size() == 1) {
    AllowGridOptions(first);
    return EmptyOf(*std::move(note), first.file());
  }
  GridReader reader(first, note);
  GridCollector collector(WholeOf(files));
  bool sized = false;
  const auto read = [&](ParquetFile& parquet) {
    reader.Read(parquet, [&](const GridBatch& batch) {
      if (reader.width() && !std::exchange(sized, true)) collector.FillWithNaN(*reader.width());
      collector.Add(batch, parquet.file());
    });
  };
  read(first);
  for (const DataFile& file : files.subspan(1)) {
    ParquetFile parquet(file);
    read(parquet);
  }
  return reader.Finish(std::move(collector), reader.float32());
}

int64_t FindListSize(ParquetFile& first, const ParquetPlan& plan, PartCursor& others) {
  GridReader reader(first, plan.note);
  if (!reader.lists()) return 0;
  for (ParquetFile* parquet = &first; parquet != nullptr; parquet = others.Next()) {
    if (const std::optional<int64_t> size = reader.FindListSize(*parquet)) return *size;
  }
  return 0;
}

void ReadGridSplit(const ParquetFile& first, const ParquetPlan& plan, PartCursor& parts,
                   const ChunkSink& keep) {
  GridReader reader(first, plan.note, plan.list_size);
  IdTable ids(WholeOf(*first.file().request));
  std::vector<std::string>& labels = parts.survey().ids[0];
  const auto spell = [&](uint32_t number) { return std::string(ids.Id(number)); };
  while (ParquetFile* parquet = parts.Next()) {
    reader.Read(*parquet, [&](const GridBatch& batch) {
      keep(std::as_bytes(std::span(batch.values)));
      std::ranges::transform(ids.Intern(batch.labels), std::back_inserter(labels), spell);
    });
  }
  parts.survey().float32 = reader.float32();
}

JoinedSplits JoinGridSplits(const ParquetFile& first, const ParquetPlan& plan,
                            SplitCursor& shares) {
  const GridReader reader(first, plan.note, plan.list_size);
  GridCollector collector(WholeOf(*first.file().request));
  std::vector<SplitPlace> places;
  int64_t top = 0;
  bool float32 = true;
  while (const SplitSurvey* share = shares.Next()) {
    places.push_back({.top = top});
    float32 &= share->float32;
    std::span<const std::string> labels = share->ids[0];
    for (size_t n = 0; n < share->parts.size(); ++n) {
      const int64_t rows = share->parts[n].rows;
      AddRows(rows, labels, shares.parts()[n], collector);
      if (reader.labelled()) labels = labels.subspan(rows);
      top += rows;
    }
  }
  OpenedMatrix matrix = reader.Finish(std::move(collector), float32);
  MatrixHeader header = std::exchange(matrix.source, nullptr)->header();
  return {std::move(header), std::move(matrix), std::move(places)};
}

}  // namespace cuboid::formats
