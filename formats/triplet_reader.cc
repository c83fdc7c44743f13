#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "formats/cell_sorter.h"
#include "formats/delimited_file.h"
#include "formats/id_table.h"
#include "formats/messages.h"
#include "formats/numbers.h"

namespace cuboid::formats {
namespace {

using Column = DelimitedFile::Column;

// The columns that make a cell.
struct Roles {
  int64_t row = 0;
  int64_t col = 1;
  std::optional<int64_t> value;
};

Roles FindRoles(const DelimitedFile& table, bool header) {
  if (table.width() < 2) {
    throw LineError(table.file(), table.first_line(), "triplets need two columns or more, not one",
                    "if the delimiter was not recognized, name it with the option delimiter");
  }
  Roles roles{.row = table.ColumnOption("row", header).value_or(0),
              .col = table.ColumnOption("col", header).value_or(1)};
  const FileOptionValue* value = table.options().Find("value");
  if (value == nullptr && table.width() > 2) roles.value = 2;
  if (value != nullptr && *value != FileOptionValue())
    roles.value = table.ColumnOption("value", header);
  if (roles.row == roles.col || roles.value == roles.row || roles.value == roles.col) {
    throw FileError(table.file(),
                    Format("column {} is given two of the roles row, col and value",
                           roles.row == roles.col ? roles.row : roles.value.value_or(0)),
                    "by default they are the first three columns; give all three, with "
                    "value = NULL if every cell is 1");
  }
  return roles;
}

bool NamesNumbers(const Column& column) {
  return column.first_content == Content::kText && column.HasNumberBelow() &&
         !column.HasBelow(Content::kText);
}

bool IsUsualName(const Column& column) {
  constexpr std::array<std::string_view, 14> kNames = {
      "row",  "col", "column", "source", "target", "src",   "dst",
      "from", "to",  "user",   "item",   "movie",  "node1", "node2"};
  std::string name = Lowercase(column.first);
  if (name.ends_with("id")) name.resize(name.size() - (name.ends_with("_id") ? 3 : 2));
  return std::ranges::find(kNames, name) != kNames.end();
}

bool DetectHeader(const DelimitedFile& table) {
  const Options options = table.options();
  if (const std::optional<bool> header = options.Flag("header")) return *header;
  for (const std::string_view option : {"row", "col", "value"}) {
    const FileOptionValue* value = options.Find(option);
    if (value != nullptr && std::holds_alternative<std::string>(*value)) return true;
  }
  const Roles roles = FindRoles(table, false);
  const Column& row = table.columns()[roles.row];
  const Column& col = table.columns()[roles.col];
  if (row.first_content != Content::kText || col.first_content != Content::kText) return false;
  if (roles.value && table.columns()[*roles.value].first_content == Content::kText) return true;
  if (IsUsualName(row) && IsUsualName(col)) return true;
  if (!roles.value && std::ranges::any_of(table.columns(), NamesNumbers)) return true;
  if (!roles.value || (NamesNumbers(row) && NamesNumbers(col))) {
    Warn(table.file(), Format("line {} is read as a cell; say WITH (header = true) if it names "
                              "the columns, or header = false if it does not",
                              table.first_line()));
  }
  return false;
}

std::optional<Shape> ShapeOption(const Options& options) {
  std::optional<std::string> text = options.Text("shape");
  if (!text) return std::nullopt;
  constexpr std::string_view kTimes = "×";
  if (const size_t at = text->find(kTimes); at != std::string::npos)
    text->replace(at, kTimes.size(), "x");
  const std::string_view sides = *text;
  if (const size_t x = sides.find_first_of("xX"); x != std::string_view::npos) {
    const Shape shape{ParseInteger(Trimmed(sides.substr(0, x))).value_or(-1),
                      ParseInteger(Trimmed(sides.substr(x + 1))).value_or(-1)};
    constexpr Range kLengths{0, kMaxAxisLength + 1};
    if (kLengths.Contains(shape.rows) && kLengths.Contains(shape.cols)) return shape;
  }
  throw options.Invalid("shape", "two lengths, as in '610x9724'");
}

class TripletReader {
 public:
  explicit TripletReader(const DelimitedFile& table)
      : table_(&table),
        header_(DetectHeader(table)),
        roles_(FindRoles(table, header_)),
        square_(table.options().Flag("square").value_or(false)),
        duplicates_(DuplicatesOption(table.file(), Duplicates::kError)),
        records_(table.Body(header_)) {}

  OpenedMatrix Read() {
    const Options options = table_->options();
    const std::optional<int64_t> base = options.Count("index_base");
    const std::optional<Shape> shape = ShapeOption(options);
    if (base > 1) throw options.Invalid("index_base", "0 or 1");
    if (shape && !base) {
      throw Error(ErrorCode::kArgument, "option shape needs ids that are positions, not labels",
                  "add index_base = 0 or index_base = 1");
    }
    if (shape && square_ && shape->rows != shape->cols) throw options.Invalid("shape", "square");
    if (header_ && !options.HasAny({"row", "col"})) WarnOfMisplacedNames();
    CellSorter sorter(table_->file(),
                      base ? CellSorter::Positions::kFinal : CellSorter::Positions::kProvisional);
    MatrixHeader matrix = base ? ReadPositions(*base, shape, sorter) : ReadLabels(sorter);
    std::string understood_as =
        table_->Described(roles_.value ? "triplets" : "pairs", header_, records_);
    if (header_ || table_->width() > (roles_.value ? 3 : 2) || roles_.row != 0 || roles_.col != 1) {
      understood_as += Format("; row = {}, col = {}, value = {}", Name(roles_.row),
                              Name(roles_.col), roles_.value ? Name(*roles_.value) : "NULL");
    }
    return std::move(sorter).Finish(std::move(matrix), duplicates_, understood_as);
  }

 private:
  MatrixHeader ReadLabels(CellSorter& sorter) {
    IdTable row_ids;
    IdTable col_ids;
    CellSorter::Feed cells(sorter);
    while (NextCell()) {
      const uint32_t row = Intern(roles_.row, row_ids);
      const uint32_t col = Intern(roles_.col, square_ ? row_ids : col_ids);
      cells.Add(row, col, Value());
    }
    std::move(cells).Finish();
    IdTable::Sorted rows = row_ids.Sort();
    IdTable::Sorted cols = square_ ? rows : col_ids.Sort();
    WarnOfFractions(rows.labels, roles_.row);
    if (!square_) WarnOfFractions(cols.labels, roles_.col);
    sorter.Renumber(rows.positions, cols.positions);
    return {.shape = {rows.labels.size(), cols.labels.size()},
            .row_labels = std::move(rows.labels),
            .col_labels = std::move(cols.labels)};
  }

  MatrixHeader ReadPositions(int64_t base, std::optional<Shape> shape, CellSorter& sorter) {
    const Shape limit = shape.value_or(Shape{kMaxAxisLength, kMaxAxisLength});
    Shape used;
    CellSorter::Feed cells(sorter);
    while (NextCell()) {
      const int64_t row = Position(roles_.row, base, limit.rows);
      const int64_t col = Position(roles_.col, base, limit.cols);
      cells.Add(row, col, Value());
      used = {std::max(used.rows, row + 1), std::max(used.cols, col + 1)};
    }
    std::move(cells).Finish();
    if (square_) used.rows = used.cols = std::max(used.rows, used.cols);
    return {.shape = shape.value_or(used)};
  }

  bool NextCell() {
    while (records_.Next()) {
      if (records_.blank()) continue;
      table_->CheckWidth(records_);
      return true;
    }
    return false;
  }

  uint32_t Intern(int64_t column, IdTable& ids) const {
    const std::string_view id = records_.fields()[column].text;
    const int64_t known = ids.size();
    const uint32_t number = ids.Intern(id);
    if (number == known) table_->CheckLabel(id, records_.line(), column);
    return number;
  }

  int64_t Position(int64_t column, int64_t base, int64_t length) const {
    const std::string_view id = records_.fields()[column].text;
    const int64_t index = ParseInteger(id).value_or(-1);
    if (index >= base && index - base < length) return index - base;
    // numpy.savetxt writes 3 as 3.000000000000000000e+00.
    const double number = ParseNumber(id, table_->dialect().decimal).value_or(-1);
    if (number >= 0 && number < 0x1p53 && number == std::trunc(number)) {
      const int64_t position = static_cast<int64_t>(number) - base;
      if (Range{0, length}.Contains(position)) return position;
    }
    throw LineError(
        table_->file(), records_.line(),
        Format("in column {}, {} is not a position from {} to {}", Name(column), Excerpt(id), base,
               length == kMaxAxisLength ? "2^62" : std::to_string(length - 1 + base)),
        "check index_base and shape; without them, ids are labels");
  }

  double Value() {
    if (!roles_.value) return 1;
    const double value = table_->Value(records_, *roles_.value, header_);
    if (std::isnan(value) && !ParseNumber(records_.fields()[*roles_.value].text) &&
        !std::exchange(warned_of_missing_, true)) {
      Warn(table_->file(),
           Format("missing values, the first on line {}, are stored as NaN", records_.line()));
    }
    return value;
  }

  // Roles go by position, which the header may contradict.
  void WarnOfMisplacedNames() const {
    const std::string row = Lowercase(table_->columns()[roles_.row].first);
    const std::string col = Lowercase(table_->columns()[roles_.col].first);
    constexpr std::array<std::string_view, 7> kNoRows = {"",    "col", "column", "target",
                                                         "dst", "to",  "value"};
    if (std::ranges::find(kNoRows, row) == kNoRows.end() && col != "value") return;
    Warn(table_->file(), Format("rows are taken from {} and columns from {}; the options row, "
                                "col and value choose others",
                                Name(roles_.row), Name(roles_.col)));
  }

  // Ids such as 3.0 have passed through floating point, or are values in the wrong column.
  void WarnOfFractions(const Labels& labels, int64_t column) const {
    if (!labels.are_strings()) return;
    const std::string* example = nullptr;
    for (const std::string& id : labels.strings()) {
      const Content content = Classify(id, table_->dialect().decimal);
      if (content == Content::kText) return;
      if (content == Content::kFraction && example == nullptr) example = &id;
    }
    if (example == nullptr) return;
    Warn(table_->file(),
         Format("the ids in column {} become strings, since {} is not a plain integer",
                Name(column), Excerpt(*example)));
  }

  std::string Name(int64_t column) const {
    return header_ ? Excerpt(table_->columns()[column].first) : std::to_string(column);
  }

  const DelimitedFile* table_;
  bool header_;
  Roles roles_;
  bool square_;
  Duplicates duplicates_;
  RecordReader records_;
  bool warned_of_missing_ = false;
};

}  // namespace

OpenedMatrix ReadTriplets(const DelimitedFile& table) {
  table.options().AllowOnly({"layout", "row", "col", "value", "index_base", "shape", "square",
                             "duplicates", "header", "delimiter", "decimal", "skip", "encoding"},
                            "triplets");
  return TripletReader(table).Read();
}

}  // namespace cuboid::formats
