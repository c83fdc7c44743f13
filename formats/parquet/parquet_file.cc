#include "formats/parquet/parquet_file.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>

#include "core/base/string_format.h"
#include "formats/base/exact_integers.h"
#include "formats/base/messages.h"
#include "formats/io/compression.h"
#include "formats/io/encoding.h"
#include "formats/s3/s3.h"

namespace cuboid::formats {
namespace {

std::unique_ptr<ParquetReader> Open(const DataFile& file, ParquetUse use) {
  const ArrowPlugin& arrow = LoadArrowPlugin(file);
  return CallingArrow(file, "read", [&] {
    return arrow.open(OpenSeekableContent(file)->OpenDescriptor(), file.request->threads, use);
  });
}

ColumnNames NamesOf(std::span<const ParquetColumn> columns, const DataFile& file) {
  if (columns.empty()) throw FileError(file, "the file has no columns");
  std::vector<std::string> names;
  for (const ParquetColumn& column : columns) {
    if (!IsUtf8(column.name)) {
      throw FileError(file, Format("the column name {} is not valid UTF-8", Excerpt(column.name)));
    }
    names.push_back(column.name);
  }
  return {file, std::move(names)};
}

}  // namespace

std::span<const std::optional<double>> ParquetRows::Numbers(int64_t column) {
  batch_->ReadNumbers(column, numbers_);
  const ParquetColumn& about = file_->columns()[column];
  if (about.type == ParquetColumn::Type::kInteger || about.decimal) RequireExact(column);
  return numbers_;
}

void ParquetRows::RequireExact(int64_t column) {
  const auto is_long = [](std::optional<double> number) {
    return std::abs(number.value_or(0)) >= kExactIntegers;
  };
  if (std::ranges::none_of(numbers_, is_long) || MayRound(file_->file())) return;
  std::vector<std::optional<std::string_view>> texts;
  batch_->ReadTexts(column, texts);
  for (int64_t n = 0; n < std::ssize(texts); ++n) {
    if (!texts[n] || !IsRoundedInteger(*texts[n], *numbers_[n])) continue;
    throw RoundedInteger(file_->file(), *texts[n], file_->columns()[column].list ? 0 : NumberOf(n),
                         file_->names().Spelled(column));
  }
}

std::span<const std::optional<int64_t>> ParquetRows::Integers(int64_t column) {
  dropped_nanoseconds_ |= batch_->ReadIntegers(column, integers_);
  if (file_->columns()[column].type_name != "uint64") return integers_;
  for (int64_t n = 0; n < size(); ++n) {
    const int64_t wrapped = integers_[n].value_or(0);
    if (wrapped >= 0) continue;
    throw LineError(file_->file(), NumberOf(n),
                    Format("in column {}, {} is too large for a 64-bit integer",
                           file_->names().Spelled(column), static_cast<uint64_t>(wrapped)),
                    "read it as text, as in WITH (types = 'id text')");
  }
  return integers_;
}

std::span<const std::optional<int64_t>> ParquetRows::Sizes(int64_t column) {
  batch_->ReadSizes(column, sizes_);
  return sizes_;
}

std::span<const std::optional<std::string_view>> ParquetRows::Texts(int64_t column) {
  try {
    batch_->ReadTexts(column, texts_);
  } catch (const std::runtime_error& failure) {
    throw ArrowError(file_->file(), Format("read column {} of", file_->names().Spelled(column)),
                     failure);
  }
  return texts_;
}

std::span<const std::optional<std::string_view>> ParquetRows::Ids(int64_t column) {
  const auto ids = Texts(column);
  const auto null = std::ranges::find_if(ids, [](const auto& id) { return !id.has_value(); });
  if (null == ids.end()) return ids;
  throw LineError(
      file_->file(), NumberOf(null - ids.begin()),
      Format("column {} is null, but must hold a label", file_->names().Spelled(column)));
}

ParquetFile::ParquetFile(const DataFile& file, ParquetUse use)
    : file_{file.name, file.path, file.request, "row"},
      reader_(Open(file_, use)),
      names_(NamesOf(reader_->columns(), file_)) {}

ParquetFile::ParquetFile(const std::string& path, const FileRequest& request)
    : file_{path, {}, &request, "row"},
      reader_(CallingArrow(file_, "read",
                           [&] { return OpenObject(path)->OpenParquet(request.threads); })),
      names_(NamesOf(reader_->columns(), file_)) {}

std::optional<MatrixNote> ParquetFile::ReadNote() const {
  return CallingArrow(file_, "read", [&] { return reader_->ReadNote(); });
}

std::optional<int64_t> ParquetFile::FindIndex() const {
  const auto name = CallingArrow(file_, "read", [&] { return reader_->ReadIndexName(); });
  return name ? names_.Lookup(*name) : std::nullopt;
}

std::optional<int64_t> ParquetFile::FindListSize(int64_t column) {
  Select({&column, 1});
  for (ParquetRows rows; Next(rows);) {
    for (const auto& size : CallingArrow(file_, "read", [&] { return rows.Sizes(column); })) {
      if (size) return size;
    }
  }
  return std::nullopt;
}

void ParquetFile::RequireNumbers(int64_t column, std::string_view hint) const {
  if (columns()[column].is_numeric()) return;
  throw FileError(file_,
                  Format("column {} holds {}, not numbers", names_.Spelled(column),
                         Excerpt(columns()[column].type_name)),
                  std::string(hint));
}

void ParquetFile::RequireIds(int64_t column) const {
  if (!columns()[column].list && columns()[column].type != ParquetColumn::Type::kOther) return;
  throw FileError(file_, Format("column {} holds {}, not single numbers or text",
                                names_.Spelled(column), Excerpt(columns()[column].type_name)));
}

void ParquetFile::Select(std::span<const int64_t> columns) {
  CallingArrow(file_, "read", [&] { reader_->Select(columns); });
  rows_read_ = 0;
}

bool ParquetFile::Next(ParquetRows& rows) {
  file_.request->cancellation();
  rows.file_ = this;
  rows.before_ = rows_read_;
  rows.batch_ = CallingArrow(file_, "read", [&] { return reader_->Next(); });
  if (rows.batch_ != nullptr) rows_read_ += rows.size();
  return rows.batch_ != nullptr;
}

void WarnOfPartitions(DataFiles files) {
  const std::string folder = std::filesystem::path(files[0].name).parent_path().filename();
  const size_t equals = folder.find('=');
  if (equals == std::string::npos || files[0].request->name.find(folder) != std::string::npos)
    return;
  Warn(WholeOf(files), Format("the column {} is only in the names of folders, and is not read",
                              Excerpt(folder.substr(0, equals))));
}

}  // namespace cuboid::formats
