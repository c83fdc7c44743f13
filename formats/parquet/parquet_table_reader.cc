#include <atomic>
#include <cmath>
#include <utility>

#include "core/base/string_format.h"
#include "core/data/conversion.h"
#include "formats/assemble/batch_builder.h"
#include "formats/assemble/table_columns.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/parquet/parquet.h"
#include "formats/parquet/parquet_file.h"

namespace cuboid::formats {
namespace {

// Passes one of a file's columns into one of a table's. Thread-safe.
class ColumnCopier {
 public:
  ColumnCopier(const ParquetFile& parquet, int64_t place, Column::Type to, size_t column)
      : parquet_(&parquet), place_(place), to_(to), column_(column) {
    const ParquetColumn& about = parquet.columns()[place];
    // Arrow spells out every digit, also of what no other type holds.
    const bool spelled = to == Column::Type::kText || about.type_name == "null" ||
                         (to == Column::Type::kInteger && about.type_name.starts_with("decimal") &&
                          about.type_name.ends_with(" 0)"));
    from_ = spelled ? Column::Type::kText : about.table_type;
    if (IsConvertible(from_, to_)) return;
    throw FileError(parquet.file(),
                    Format("column {} holds {}, which is no {}", parquet.names().Spelled(place),
                           Excerpt(about.type_name), NameOf(to)));
  }

  void Copy(ParquetRows& rows, BatchBuilder& out) const {
    if (from_ == Column::Type::kText) {
      CopyValues(rows.Texts(place_), rows, out);
    } else if (from_ == Column::Type::kNumber) {
      CopyValues(rows.Numbers(place_), rows, out);
    } else {
      CopyValues(rows.Integers(place_), rows, out);
    }
  }

 private:
  template <typename T>
  void CopyValues(std::span<const std::optional<T>> values, const ParquetRows& rows,
                  BatchBuilder& out) const {
    const auto is_null = [](const std::optional<T>& value) {
      if constexpr (std::is_same_v<T, double>) return !value || std::isnan(*value);
      return !value;
    };
    if constexpr (std::is_arithmetic_v<T>) {
      if (from_ == to_ && std::ranges::none_of(values, is_null)) return out.Fill(column_, values);
    }
    for (int64_t n = 0; const std::optional<T>& value : values) {
      if (!value || is_null(value)) {
        out.AddNull(column_);
      } else if (from_ == to_) {
        out.Add(column_, *value);
      } else if constexpr (std::is_same_v<T, std::string_view>) {
        Convert(std::string(*value), rows.NumberOf(n), out);
      } else {
        Convert(*value, rows.NumberOf(n), out);
      }
      ++n;
    }
  }

  void Convert(const Datum& value, int64_t row, BatchBuilder& out) const {
    try {
      const Datum datum = Converted(value, from_, to_, /*may_round=*/false);
      if (to_ == Column::Type::kNumber) {
        out.Add(column_, std::get<double>(datum));
      } else {
        out.Add(column_, std::get<int64_t>(datum));
      }
    } catch (const Error& error) {
      throw LineError(parquet_->file(), row,
                      Format("in column {}, {}", parquet_->names().Spelled(place_), error.what()),
                      error.hint());
    }
  }

  const ParquetFile* parquet_;
  int64_t place_;
  Column::Type from_;
  Column::Type to_;
  size_t column_;
};

// Returns whether a timestamp was cut short.
bool ScanPart(const DataFile& file, const ColumnNames& first, const TableColumns& table,
              const BatchSink& consume) {
  ParquetFile parquet(file, ParquetUse::kTable);
  const std::vector<int64_t> places =
      parquet.names().Counterpart(first, {.values = table.places}).values;
  std::vector<ColumnCopier> copiers;
  copiers.reserve(places.size());
  for (size_t n = 0; n < places.size(); ++n) {
    parquet.RequireIds(places[n]);
    const ParquetColumn& about = parquet.columns()[places[n]];
    if (!table.typed[n] && about.table_type != table.columns[n].type && about.type_name != "null") {
      throw FileError(file,
                      Format("column {} has another type than in the first file",
                             parquet.names().Spelled(places[n])),
                      "choose one with the option types, as in WITH (types = 'price float64')");
    }
    copiers.emplace_back(parquet, places[n], table.columns[n].type, n);
  }
  std::atomic<bool> cut_short = false;
  parquet.Scan<BatchBuilder>(
      places,
      [&](ParquetRows& rows, BatchBuilder& out) {
        out.Start(table.columns);
        for (const ColumnCopier& copier : copiers) copier.Copy(rows, out);
        out.Finish(rows.size());
        if (rows.dropped_nanoseconds()) cut_short = true;
      },
      [&](BatchBuilder& out) { consume(out.batch()); });
  return cut_short;
}

// Those that a table can hold, or that the user names.
std::vector<int64_t> OfferedColumns(const ParquetFile& parquet, bool all) {
  std::vector<int64_t> offered = parquet.names().ChooseListed();
  std::erase_if(offered, [&](int64_t n) {
    const ParquetColumn& column = parquet.columns()[n];
    if (all || (!column.list && column.type != ParquetColumn::Type::kOther)) return false;
    Warn(parquet.file(), Format("column {} holds {}, and is left out", parquet.names().Spelled(n),
                                Excerpt(column.type_name)));
    return true;
  });
  if (offered.empty()) throw FileError(parquet.file(), "no column holds single numbers or text");
  return offered;
}

}  // namespace

OpenedTable OpenParquetTable(DataFiles files, std::span<const Column> declared) {
  const Options options(files.front());
  options.AllowOnly({"columns", "types"}, "a Parquet table");
  const ParquetFile first(files.front(), ParquetUse::kTable);
  WarnOfPartitions(files);
  TableColumns table = ChooseTableColumns(
      first.file(), first.names(),
      OfferedColumns(first, options.HasAny({"columns"}) || !declared.empty()), declared);
  for (size_t n = 0; n < table.columns.size(); ++n) {
    first.RequireIds(table.places[n]);
    if (!table.typed[n]) table.columns[n].type = first.columns()[table.places[n]].table_type;
  }
  return {table.columns, [files, table, names = first.names()](const BatchSink& consume) {
            bool cut_short = false;
            for (const DataFile& file : files) cut_short |= ScanPart(file, names, table, consume);
            if (cut_short) {
              Warn(WholeOf(files),
                   "timestamps are cut to microseconds; as text, they keep every digit");
            }
            return std::string("Parquet");
          }};
}

}  // namespace cuboid::formats
