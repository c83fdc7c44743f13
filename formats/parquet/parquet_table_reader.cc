#include <cmath>
#include <utility>

#include "core/base/string_format.h"
#include "formats/assemble/table_builder.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/options.h"
#include "formats/parquet/parquet.h"
#include "formats/parquet/parquet_file.h"

namespace cuboid::formats {
namespace {

using Type = ParquetColumn::Type;

Column::Type TableTypeOf(const ParquetColumn& column) {
  if (column.type == Type::kInteger) return Column::Type::kInteger;
  return column.is_numeric() ? Column::Type::kNumber : Column::Type::kText;
}

void ParseColumn(const ParquetFile& parquet, int64_t column, ParquetRows& rows, size_t place,
                 std::vector<Row>& parsed) {
  const Column::Type type = TableTypeOf(parquet.columns()[column]);
  if (type == Column::Type::kNumber) {
    for (size_t n = 0; const std::optional<double> number : rows.Numbers(column)) {
      parsed[n++][place] = number && !std::isnan(*number) ? Datum(*number) : Datum();
    }
    return;
  }
  const auto texts = rows.Texts(column);
  for (int64_t n = 0; n < rows.size(); ++n) {
    if (!texts[n]) continue;
    if (type == Column::Type::kText) {
      parsed[n][place] = std::string(*texts[n]);
    } else if (const std::optional<int64_t> integer = ParseInteger(*texts[n])) {
      parsed[n][place] = *integer;
    } else {
      throw LineError(parquet.file(), rows.NumberOf(n),
                      Format("in column {}, {} is too large for a 64-bit integer",
                             parquet.names().Spelled(column), *texts[n]));
    }
  }
}

void ReadRows(ParquetFile& parquet, std::span<const int64_t> chosen,
              std::span<const Column> columns, TableBuilder& table) {
  for (size_t n = 0; n < chosen.size(); ++n) {
    parquet.RequireIds(chosen[n]);
    if (TableTypeOf(parquet.columns()[chosen[n]]) == columns[n].type) continue;
    throw FileError(parquet.file(), Format("column {} has another type than in the first file",
                                           parquet.names().Spelled(chosen[n])));
  }
  parquet.Scan<std::vector<Row>>(
      chosen,
      [&](ParquetRows& rows, std::vector<Row>& parsed) {
        parsed.assign(rows.size(), Row(chosen.size()));
        for (size_t n = 0; n < chosen.size(); ++n) ParseColumn(parquet, chosen[n], rows, n, parsed);
      },
      [&](std::vector<Row>& parsed) {
        for (Row& row : parsed) table.Add(std::move(row));
      });
}

}  // namespace

OpenedTable ReadParquetTable(DataFiles files) {
  const Options options(files.front());
  options.AllowOnly({"columns"}, "a Parquet table");
  ParquetFile first(files.front());
  WarnOfPartitions(files);
  GridColumns chosen;
  std::vector<Column> columns;
  for (const int64_t n : first.names().ChooseListed()) {
    const ParquetColumn& column = first.columns()[n];
    if ((column.list || column.type == Type::kOther) && !options.HasAny({"columns"})) {
      Warn(first.file(), Format("column {} holds {}, and is left out", first.names().Spelled(n),
                                Excerpt(column.type_name)));
      continue;
    }
    chosen.values.push_back(n);
    columns.push_back({column.name, TableTypeOf(column)});
  }
  TableBuilder table(WholeOf(files), columns);
  ReadRows(first, chosen.values, columns, table);
  for (const DataFile& file : files.subspan(1)) {
    ParquetFile parquet(file);
    ReadRows(parquet, parquet.names().Counterpart(first.names(), chosen).values, columns, table);
  }
  return {std::move(table).Finish(), "Parquet"};
}

}  // namespace cuboid::formats
