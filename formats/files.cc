#include "formats/files.h"

#include <optional>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/amended.h"
#include "formats/assemble/label_file.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/file_format.h"
#include "formats/io/compression.h"
#include "formats/mtx/ten_x.h"

namespace cuboid {
namespace {

using formats::DataFile;
using formats::FileFormat;
using formats::Options;

std::vector<DataFile> Fetch(const FileRequest& request) {
  Options({.request = &request}).CheckSpelling();
  std::vector<DataFile> files;
  for (LocalFile& file : request.fetch(request.name)) {
    files.push_back({std::move(file.name), std::move(file.path), &request});
  }
  if (formats::AreOf10x(files)) return files;
  // Spark leaves an empty file for an empty partition, and another as a mark of success.
  const DataFile first = files.front();
  std::erase_if(files, [](const DataFile& file) {
    return formats::OpenContent(file)->ReadString(1).empty();
  });
  return files.empty() ? std::vector{first} : files;
}

Error NoTable(const DataFile& file, const FileFormat& format) {
  return FileError(
      file, Format("a {} file holds a matrix, and no table with names and text", format.title),
      "tables are delimited text or Parquet");
}

class TableInFiles final : public TableSource {
 public:
  TableInFiles(const FileRequest& request, std::span<const Column> declared)
      : files_(Fetch(request)) {
    const FileFormat& format = formats::FormatToRead(files_);
    if (format.open_table == nullptr) throw NoTable(files_[0], format);
    table_ = format.open_table(files_, declared);
  }

  const std::vector<Column>& columns() const override { return table_.columns; }

  void Scan(const BatchSink& consume) override {
    int64_t rows = 0;
    const std::string understood_as = table_.scan([&](const Batch& batch) {
      rows += batch.rows;
      if (batch.rows > 0) consume(batch);
    });
    ReportRead(files_,
               Format("a table of {} and {}", Counted(rows, "row"),
                      Counted(std::ssize(columns()), "column")),
               understood_as);
  }

 private:
  std::vector<DataFile> files_;
  formats::OpenedTable table_;
};

}  // namespace

std::unique_ptr<MatrixSource> ReadMatrix(const FileRequest& request) {
  const std::vector<DataFile> files = Fetch(request);
  const DataFile whole = formats::WholeOf(files);
  const std::optional<ElementType> type = TypeOption(whole);
  formats::OpenedMatrix matrix =
      formats::AreOf10x(files) ? formats::Read10x(files) : formats::FormatToRead(files).read(files);
  // Even a float32 file is rounded: the sum of its duplicates need not be a float32.
  if (matrix.source->header().type == ElementType::kFloat32 ||
      Options(whole).HasAny({"type", "row_labels", "col_labels"})) {
    MatrixHeader header = matrix.source->header();
    header.type = type.value_or(header.type);
    ApplyLabelOptions(header, matrix, whole);
    matrix.source = Amend(std::move(matrix.source), std::move(header), whole);
  }
  ReportRead(files, formats::Described(matrix.source->header()), matrix.understood_as);
  return std::move(matrix.source);
}

std::unique_ptr<TableSource> OpenTable(const FileRequest& request,
                                       std::span<const Column> declared) {
  return std::make_unique<TableInFiles>(request, declared);
}

void WriteMatrix(MatrixSource& matrix, const FileRequest& request,
                 const std::filesystem::path& target) {
  const DataFile file{request.name, target, &request};
  Options(file).CheckSpelling();
  const FileFormat& format = FormatToWrite(file);
  const std::optional<ElementType> type = TypeOption(file);
  if (!type) {
    format.write(matrix, file);
    return;
  }
  MatrixHeader header = matrix.header();
  header.type = *type;
  const std::shared_ptr<MatrixSource> borrowed(std::shared_ptr<void>(), &matrix);
  format.write(*Amend(borrowed, std::move(header), file), file);
}

void WriteTable(TableSource& table, const FileRequest& request,
                const std::filesystem::path& target) {
  const DataFile file{request.name, target, &request};
  Options(file).CheckSpelling();
  const FileFormat& format = FormatToWrite(file);
  if (format.write_table == nullptr) throw NoTable(file, format);
  format.write_table(table, file);
}

}  // namespace cuboid
