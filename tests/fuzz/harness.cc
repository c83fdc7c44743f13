#include "tests/fuzz/harness.h"

#include <algorithm>
#include <bit>
#include <fstream>
#include <set>
#include <vector>

#include "core/base/check.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/temporary_folder.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "core/data/label_hash.h"

namespace cuboid::fuzz {
namespace {

const std::filesystem::path& Folder() {
  static const TemporaryFolder folder;
  return folder.path();
}

void CheckPrintable(const std::string& message) { CUBOID_CHECK(Printable(message) == message); }

// The limits are so low that short inputs reach them, and need several passes to merge.
FileRequest RequestFor(const FileOptions& options, int64_t chunk_bytes, int copies) {
  return {.name = "input",
          .options = options,
          .scratch_folder = Folder(),
          .fetch =
              [=](const std::string&) {
                return std::vector<LocalFile>(copies, {"input", InputPath()});
              },
          .notify = CheckPrintable,
          .limits = {.line_bytes = 1 << 16,
                     .line_fields = 500,
                     .axis_labels = 200,
                     .unpacked_bytes = 0,
                     .chunk_bytes = chunk_bytes,
                     .sorted_cells = 8,
                     .merged_runs = 4}};
}

std::optional<uint64_t> Attempt(const auto& read) {
  try {
    return read();
  } catch (const Error& error) {
    CUBOID_CHECK(error.code() != ErrorCode::kInternal);
    CheckPrintable(error.what());
    CheckPrintable(error.hint());
    return std::nullopt;
  }
}

void CheckUtf8(std::string_view text) {
  while (const size_t length = Utf8CharacterLength(text)) text.remove_prefix(length);
  CUBOID_CHECK(text.empty());
}

uint64_t CheckLabels(const std::optional<Labels>& labels, int64_t length) {
  if (!labels) return 0;
  std::set<Label> distinct;
  for (int64_t n = 0; n < labels->size(); ++n) distinct.insert((*labels)[n]);
  CUBOID_CHECK(labels->size() == length && std::ssize(distinct) == length);
  if (labels->are_strings()) std::ranges::for_each(labels->strings(), CheckUtf8);
  return LabelDigest::Of(*labels).hash[0];
}

uint64_t CheckCells(MatrixSource& matrix) {
  const Region all = Region::Of(matrix.header().shape);
  uint64_t digest = 0;
  int64_t count = 0;
  std::pair<int64_t, int64_t> previous(-1, -1);
  matrix.ScanCells([&](std::span<const Cell> cells) {
    for (const auto& [row, col, value] : cells) {
      CUBOID_CHECK(all.rows.Contains(row) && all.cols.Contains(col));
      CUBOID_CHECK(std::exchange(previous, {row, col}) < std::pair(row, col));
      digest = Draw(Draw(digest, row) ^ std::bit_cast<uint64_t>(value), col);
      ++count;
    }
  });
  CUBOID_CHECK(count == matrix.header().stored_cells);
  return digest;
}

uint64_t CheckValues(MatrixSource& matrix) {
  const Shape shape = matrix.header().shape;
  std::vector<double> values(shape.rows * shape.cols);
  matrix.ReadRegion(Region::Of(shape), values);
  uint64_t digest = 0;
  for (const double value : values) digest = Draw(digest, std::bit_cast<uint64_t>(value));
  return digest;
}

}  // namespace

const std::filesystem::path& InputPath() {
  static const std::filesystem::path path = Folder() / "input";
  return path;
}

void PutInput(std::string_view bytes) { std::ofstream(InputPath(), std::ios::binary) << bytes; }

std::optional<uint64_t> CheckMatrix(const FileOptions& options, int64_t chunk_bytes, int copies) {
  const FileRequest request = RequestFor(options, chunk_bytes, copies);
  return Attempt([&] {
    const std::unique_ptr<MatrixSource> matrix = ReadMatrix(request);
    const MatrixHeader& header = matrix->header();
    return Draw(CheckLabels(header.row_labels, header.shape.rows), header.shape.rows) ^
           Mix(Draw(CheckLabels(header.col_labels, header.shape.cols), header.shape.cols)) ^
           (header.kind == Kind::kSparse ? CheckCells(*matrix) : CheckValues(*matrix));
  });
}

std::optional<uint64_t> CheckTable(const FileOptions& options, int64_t chunk_bytes, int copies) {
  return Attempt([&] {
    const FileRequest request = RequestFor(options, chunk_bytes, copies);
    const std::unique_ptr<TableSource> table = OpenTable(request);
    const std::vector<Column>& columns = table->columns();
    uint64_t digest = 0;
    for (const Column& column : columns) CheckUtf8(column.name);
    table->ScanRows([&](const Row& row) {
      for (size_t n = 0; n < row.size(); ++n) {
        digest = Draw(digest, std::hash<Datum>()(row[n]));
        if (row[n] == Datum()) continue;
        // Its text is valid, and reads back. A zone can move a time out of the years that do.
        const std::string text = TextOf(row[n], columns[n].type);
        CheckUtf8(text);
        CUBOID_CHECK(ParseDatum(text, columns[n].type) == row[n] || text.starts_with("-0001-") ||
                     text.starts_with("10000-"));
      }
    });
    return digest;
  });
}

bool IsDetectedByChunk(std::string_view text) {
  return text.starts_with("BZh") || std::ranges::any_of(text, [](char c) {
           return c == '\r' || c == '\0' || static_cast<uint8_t>(c) >= 0x80;
         });
}

}  // namespace cuboid::fuzz
