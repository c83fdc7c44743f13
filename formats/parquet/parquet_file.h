#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "formats/assemble/columns.h"
#include "formats/base/data_file.h"
#include "formats/base/pipeline.h"
#include "formats/s3/arrow_loader.h"

namespace cuboid::formats {

class ParquetFile;

// Some rows of a Parquet file, for the thread that parses them.
class ParquetRows {
 public:
  int64_t size() const { return batch_->rows(); }
  // Of the n-th in its file, from 1.
  int64_t NumberOf(int64_t n) const { return before_ + n + 1; }

  // Each result lasts until the next call of the same method.
  std::span<const std::optional<double>> Numbers(int64_t column);
  std::span<const std::optional<int64_t>> Integers(int64_t column);
  std::span<const std::optional<int64_t>> Sizes(int64_t column);
  std::span<const std::optional<std::string_view>> Texts(int64_t column);
  // Texts of which none is null.
  std::span<const std::optional<std::string_view>> Ids(int64_t column);

  // By `Integers`, from timestamps.
  bool dropped_nanoseconds() const { return dropped_nanoseconds_; }

 private:
  friend class ParquetFile;

  // Throws if one of `numbers_`, which are of this column, is a rounded integer.
  void RequireExact(int64_t column);

  const ParquetFile* file_ = nullptr;
  std::unique_ptr<ParquetBatch> batch_;
  int64_t before_ = 0;
  bool dropped_nanoseconds_ = false;
  std::vector<std::optional<double>> numbers_;
  std::vector<std::optional<int64_t>> integers_;
  std::vector<std::optional<int64_t>> sizes_;
  std::vector<std::optional<std::string_view>> texts_;
};

// An open Parquet file. Its errors count rows, not lines.
class ParquetFile {
 public:
  explicit ParquetFile(const DataFile& file, ParquetUse use = ParquetUse::kMatrix);
  // An object on S3, in place. Only its footer is fetched at once.
  ParquetFile(const std::string& path, const FileRequest& request);

  const DataFile& file() const { return file_; }
  const std::vector<ParquetColumn>& columns() const { return reader_->columns(); }
  const ColumnNames& names() const { return names_; }
  std::optional<MatrixNote> ReadNote() const;
  // The column that holds a pandas frame's index.
  std::optional<int64_t> FindIndex() const;

  // The size of the first list in this column that is not null.
  std::optional<int64_t> FindListSize(int64_t column);
  // By the last scan.
  int64_t rows_read() const { return rows_read_; }

  // These throw an error that names the column and its type.
  void RequireNumbers(int64_t column, std::string_view hint) const;
  void RequireIds(int64_t column) const;

  // Has several threads `parse` the rows of these columns, a batch each, and the caller's `commit`
  // the batches in order. Batches are used again.
  template <typename Batch>
  void Scan(std::span<const int64_t> columns,
            const std::function<void(ParquetRows&, Batch&)>& parse,
            const std::function<void(Batch&)>& commit) {
    struct Piece {
      ParquetRows rows;
      Batch batch;
    };
    Pipeline<Piece> pipeline(
        file_.request->threads,
        [&](Piece& piece) { CallingArrow(file_, "read", [&] { parse(piece.rows, piece.batch); }); },
        [&](Piece& piece) { commit(piece.batch); });
    Select(columns);
    while (Next(pipeline.vacant().rows)) pipeline.Start();
    pipeline.Drain();
  }

 private:
  void Select(std::span<const int64_t> columns);
  bool Next(ParquetRows& rows);

  DataFile file_;
  std::unique_ptr<ParquetReader> reader_;
  ColumnNames names_;
  int64_t rows_read_ = 0;
};

// Spark keeps a column that it partitions by in the names of folders: year=2024/part-0.parquet.
void WarnOfPartitions(DataFiles files);

}  // namespace cuboid::formats
