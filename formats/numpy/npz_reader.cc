#include <zip.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/cell_sorter.h"
#include "formats/assemble/npy_header.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/io/compression.h"
#include "formats/numpy/npz.h"

namespace cuboid::formats {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive OpenArchive(const DataFile& file) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_filep_create(OpenSeekableContent(file)->OpenStream(), 0,
                                                 ZIP_LENGTH_TO_END, &error);
  zip_t* archive = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (archive != nullptr) return {archive, zip_discard};
  zip_source_free(source);
  throw FileError(file, "cannot be opened as the ZIP archive that a .npz file is: " + reason);
}

// One array of the archive, read from front to back.
class Member final : public ByteSource {
 public:
  Member(zip_t* archive, const std::string& name, DataFile file)
      : file_(std::move(file)), member_(zip_fopen(archive, name.c_str(), 0), zip_fclose) {
    file_.name += ", " + name;
    if (member_ == nullptr) Fail(Format("cannot be read: {}", zip_strerror(archive)));
    header_ = ReadNpyHeader(*this, file_);
    if (header_.fortran_order) Fail("the array must not be in Fortran order");
    unread_ = header_.count;
  }

  const Dtype& dtype() const { return header_.dtype; }
  const DataFile& file() const { return file_; }
  int64_t size() const { return header_.count; }

  size_t Read(std::span<char> buffer) override {
    const int64_t count = zip_fread(member_.get(), buffer.data(), buffer.size());
    if (count < 0) Fail(Format("the archive is damaged: {}", zip_file_strerror(member_.get())));
    return count;
  }

  // The bytes of the next few elements.
  std::string ReadBatch() {
    constexpr int64_t kBatchElements = int64_t{1} << 14;
    file_.request->cancellation();
    if (unread_ == 0) Fail("the array has too few elements");
    const int64_t count = std::min(unread_, kBatchElements);
    std::string raw = ReadString(count * dtype().bytes);
    if (std::ssize(raw) < count * dtype().bytes) Fail("the array is cut short");
    unread_ -= count;
    // The checksum is compared only by a read that meets the end.
    if (unread_ == 0 && !ReadString(1).empty()) Fail("the array is longer than its header says");
    return raw;
  }

  [[noreturn]] void Fail(std::string_view cause) const { throw FileError(file_, cause); }

 private:
  DataFile file_;
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member_;
  NpyHeader header_;
  int64_t unread_ = 0;
};

// The elements of an array of indices (int64_t) or of values (double), one at a time.
template <typename T>
class Elements {
 public:
  Elements(zip_t* archive, const std::string& name, const DataFile& file)
      : member_(archive, name, file) {
    if (member_.dtype().is_string()) member_.Fail("the array holds strings, not numbers");
    if (std::is_integral_v<T> && !member_.dtype().is_integer()) {
      member_.Fail("the array must hold integers");
    }
  }

  const Member& member() const { return member_; }

  void ExpectSize(int64_t size, int64_t times = 1) const {
    if (member_.size() % times == 0 && member_.size() / times == size) return;
    member_.Fail(Format("expected {}{}, found {}", times > 1 ? "twice " : "",
                        Counted(size, "element"), member_.size()));
  }

  T Next() {
    if (next_ == batch_.size()) {
      const std::string raw = member_.ReadBatch();
      batch_.resize(raw.size() / member_.dtype().bytes);
      if constexpr (std::is_integral_v<T>) {
        member_.dtype().Decode(raw.data(), batch_);
      } else {
        member_.dtype().Decode(raw.data(), batch_, member_.file());
      }
      next_ = 0;
    }
    return batch_[next_++];
  }

  T NextIn(Range range) {
    const T index = Next();
    if (range.Contains(index)) return index;
    member_.Fail(Format("{} lies outside {} to {}", index, range.begin, range.end - 1));
  }

 private:
  Member member_;
  std::vector<T> batch_;
  size_t next_ = 0;
};

std::string ReadFormatName(zip_t* archive, const DataFile& file) {
  if (zip_name_locate(archive, "format.npy", 0) < 0) {
    const char* first = zip_get_name(archive, 0, 0);
    const std::string_view name = first != nullptr ? first : "";
    throw FileError(
        file, "this ZIP archive is not a SciPy sparse matrix; its first member is " + Excerpt(name),
        name.ends_with(".npy")
            ? "save a dense array with numpy.save, or a sparse one with scipy.sparse.save_npz"
            : "unpack an archive first; save a spreadsheet as CSV");
  }
  Member member(archive, "format.npy", file);
  std::string name = member.ReadBatch();
  std::erase(name, '\0');  // what is left of UTF-32 is ASCII
  if (name == "csr" || name == "csc" || name == "coo") return name;
  throw FileError(file, Format("SciPy's {} format is not supported", Excerpt(name)),
                  "save matrix.tocsr() instead");
}

// One or two.
std::vector<int64_t> ReadSides(zip_t* archive, const DataFile& file) {
  Elements<int64_t> elements(archive, "shape.npy", file);
  const int64_t count = elements.member().size();
  if (count != 1 && count != 2) {
    throw FileError(file, Format("the sparse array has {} dimensions, not 1 or 2", count),
                    "save array.reshape(array.shape[0], -1) instead");
  }
  std::vector<int64_t> sides(count);
  for (int64_t& side : sides) side = elements.NextIn({0, kMaxAxisLength + 1});
  return sides;
}

void ReadCoordinates(zip_t* archive, std::span<const int64_t> sides, Elements<double>& data,
                     const DataFile& file, CellSorter& cells) {
  // Either each axis has an array, or one holds the axes one after the other.
  const bool joint = zip_name_locate(archive, "coords.npy", 0) >= 0;
  const int64_t count = data.member().size();
  std::vector<Elements<int64_t>> axes;
  for (size_t axis = 0; axis < sides.size(); ++axis) {
    const char* name = joint ? "coords.npy" : axis + 1 < sides.size() ? "row.npy" : "col.npy";
    Elements<int64_t>& positions = axes.emplace_back(archive, name, file);
    positions.ExpectSize(count, joint ? std::ssize(sides) : 1);
    for (int64_t n = 0; joint && axis == 1 && n < count; ++n) positions.Next();
  }
  for (int64_t n = 0; n < count; ++n) {
    cells.Add({axes[0].NextIn({0, sides[0]}), axes.size() > 1 ? axes[1].NextIn({0, sides[1]}) : 0,
               data.Next()});
  }
}

void ReadCompressed(zip_t* archive, Shape shape, bool by_row, Elements<double>& data,
                    const DataFile& file, CellSorter& cells) {
  const auto [majors, minors] = by_row ? shape : shape.Transposed();
  Elements<int64_t> offsets(archive, "indptr.npy", file);
  Elements<int64_t> indices(archive, "indices.npy", file);
  const int64_t count = data.member().size();
  offsets.ExpectSize(majors + 1);
  indices.ExpectSize(count);
  int64_t n = offsets.NextIn({0, 1});
  for (int64_t major = 0; major < majors; ++major) {
    for (const int64_t end = offsets.NextIn({n, count + 1}); n < end; ++n) {
      const int64_t minor = indices.NextIn({0, minors});
      cells.Add({by_row ? major : minor, by_row ? minor : major, data.Next()});
    }
  }
  if (n < count) offsets.member().Fail(Format("it covers {} of the {} values", n, count));
}

}  // namespace

OpenedMatrix ReadNpz(const DataFile& file) {
  const Archive archive = OpenArchive(file);
  const std::string format = ReadFormatName(archive.get(), file);
  Options(file).AllowForMatrix({"duplicates"}, "a SciPy sparse matrix");
  const Duplicates duplicates = DuplicatesOption(file, Duplicates::kSum);
  const std::vector<int64_t> sides = ReadSides(archive.get(), file);
  const bool flat = sides.size() == 1;
  const Shape shape{sides[0], flat ? 1 : sides[1]};
  Elements<double> data(archive.get(), "data.npy", file);
  CellSorter cells(file);
  if (format == "coo") {
    ReadCoordinates(archive.get(), sides, data, file, cells);
  } else {
    ReadCompressed(archive.get(), shape, format == "csr" && !flat, data, file, cells);
  }
  const Dtype& dtype = data.member().dtype();
  return std::move(cells).Finish(
      {.shape = shape, .type = dtype.element_type()}, duplicates,
      Format("SciPy {} {}{}", format, dtype.Name(), flat ? "; one dimension, as a column" : ""));
}

}  // namespace cuboid::formats
