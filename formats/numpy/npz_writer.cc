#include <zip.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/string_format.h"
#include "formats/assemble/npy_header.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/io/compression.h"
#include "formats/io/file.h"
#include "formats/numpy/npz.h"

namespace cuboid::formats {
namespace {

// One array on its way into the archive. It waits in a scratch file, since libzip takes the
// members one after another and a pass over the matrix yields them side by side.
class Array {
 public:
  Array(const DataFile& file, std::string_view descr, const std::vector<int64_t>& shape)
      : scratch_(file, File::Mode::kScratch), buffer_(EncodeNpyHeader(descr, shape)) {}

  template <typename T>
  void Append(T element) {
    buffer_.append(reinterpret_cast<const char*>(&element), sizeof element);
    if (buffer_.size() >= size_t{1} << 18) Flush();
  }

  std::FILE* Finish() {
    Flush();
    return scratch_.OpenStream();
  }

 private:
  void Flush() {
    scratch_.Write(buffer_);
    buffer_.clear();
  }

  File scratch_;
  std::string buffer_;
};

class ArchiveWriter {
 public:
  explicit ArchiveWriter(const DataFile& file) : file_(&file) {
    archive_.reset(zip_open(file.path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr));
    if (archive_ == nullptr) throw FileError(file, "cannot create the archive");
  }

  void Add(const char* name, Array& array) {
    zip_source_t* source = zip_source_filep(archive_.get(), array.Finish(), 0, ZIP_LENGTH_TO_END);
    const int64_t index = source != nullptr ? zip_file_add(archive_.get(), name, source, 0) : -1;
    if (index < 0) zip_source_free(source);
    // Stored, since deflating takes many times as long as all the rest of an export.
    if (index < 0 || zip_set_file_compression(archive_.get(), index, ZIP_CM_STORE, 0) != 0) Fail();
  }

  void Finish() {
    zip_t* archive = archive_.release();
    if (zip_close(archive) == 0) return;
    archive_.reset(archive);
    Fail();
  }

 private:
  [[noreturn]] void Fail() const {
    throw FileError(*file_, Format("cannot write: {}", zip_strerror(archive_.get())));
  }

  const DataFile* file_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
};

template <typename Index, typename Value>
void AddCells(MatrixSource& matrix, bool csr, const DataFile& file, ArchiveWriter& archive) {
  const MatrixHeader& header = matrix.header();
  const std::string index_descr = Format("<i{}", sizeof(Index));
  Array rows(file, index_descr, {csr ? header.shape.rows + 1 : header.stored_cells});
  Array cols(file, index_descr, {header.stored_cells});
  Array data(file, DescrOf(header.type), {header.stored_cells});
  Index written = 0;
  int64_t next_row = 0;
  const auto start_rows_through = [&](int64_t row) {
    for (; next_row <= row; ++next_row) rows.Append(written);
  };
  matrix.ScanCells([&](std::span<const Cell> cells) {
    for (const Cell& cell : cells) {
      if (csr) {
        start_rows_through(cell.row);
      } else {
        rows.Append(static_cast<Index>(cell.row));
      }
      cols.Append(static_cast<Index>(cell.col));
      data.Append(static_cast<Value>(cell.value));
      ++written;
    }
  });
  if (csr) start_rows_through(header.shape.rows);
  archive.Add(csr ? "indptr.npy" : "row.npy", rows);
  archive.Add(csr ? "indices.npy" : "col.npy", cols);
  archive.Add("data.npy", data);
}

}  // namespace

void WriteNpz(MatrixSource& matrix, const DataFile& file) {
  Options(file).AllowOnly({"type"}, "writing a SciPy sparse matrix");
  const MatrixHeader& header = matrix.header();
  if (header.kind == Kind::kDense) {
    throw FileError(file, "a .npz file holds a SciPy sparse matrix, and this matrix is dense",
                    "write it to .npy, or write its non-zeros with COPY (sparse(...)) TO ...");
  }
  if (HasCompressedName(file.name)) {
    throw FileError(file, "SciPy cannot open a compressed .npz file", "end the name in .npz");
  }
  // CSR has an offset for every row, which must not dwarf the cells.
  const bool csr = header.shape.rows <= std::max(int64_t{1} << 20, 4 * header.stored_cells);
  const bool narrow = std::max({header.shape.rows, header.shape.cols, header.stored_cells}) <=
                      std::numeric_limits<int32_t>::max();

  Array format(file, "|S3", {});
  for (const char letter : std::string_view(csr ? "csr" : "coo")) format.Append(letter);
  Array shape(file, "<i8", {2});
  shape.Append(header.shape.rows);
  shape.Append(header.shape.cols);
  Array is_array(file, "|b1", {});  // a csr_array, not the older csr_matrix
  is_array.Append(true);

  ArchiveWriter archive(file);
  archive.Add("format.npy", format);
  archive.Add("shape.npy", shape);
  archive.Add("_is_array.npy", is_array);
  WithElement(header.type, [&]<typename T>() {
    (narrow ? AddCells<int32_t, T> : AddCells<int64_t, T>)(matrix, csr, file, archive);
  });
  archive.Finish();
  WarnOfDroppedLabels(file, header, ".npz");
}

}  // namespace cuboid::formats
