#include <utility>
#include <vector>

#include "core/base/check.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/assemble/array_file.h"
#include "formats/assemble/npy_header.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/io/compression.h"
#include "formats/numpy/npy.h"

namespace cuboid::formats {
namespace {

class NpySource final : public MatrixSource {
 public:
  explicit NpySource(const DataFile& file)
      : bytes_(OpenSeekableContent(file)), array_(ReadNpyHeader(*bytes_, file)) {
    if (array_.dtype.is_string()) throw FileError(file, "the array holds strings, not numbers");
    std::vector<int64_t> sides = array_.shape;
    if (sides.size() > 2) {
      throw FileError(file, Format("the array has {} dimensions, not 1 or 2", sides.size()),
                      "flatten it first, for instance with array.reshape(len(array), -1)");
    }
    sides.resize(2, 1);
    header_ = {.shape = {sides[0], sides[1]}, .type = array_.dtype.element_type()};

    const int64_t needed = array_.count * array_.dtype.bytes;
    const int64_t present = bytes_->size() - array_.data_offset;
    if (present < needed) {
      throw FileError(file, Format("the file is cut short: its {} array takes {} bytes, and "
                                   "only {} are there",
                                   FormatShape(header_.shape), needed, present));
    }
    if (present > needed) {
      Warn(file, Format("what follows the first array is ignored ({})",
                        Counted(present - needed, "byte")));
    }
  }

  const NpyHeader& array() const { return array_; }
  const MatrixHeader& header() const override { return header_; }

  void ReadRegion(const Region& region, std::span<double> values) override {
    const Order order = array_.fortran_order ? Order::kColumnMajor : Order::kRowMajor;
    ReadArrayRegion(*bytes_, {header_.shape, order, array_.dtype, array_.data_offset}, region,
                    values);
  }

  void ScanCells(const std::function<void(std::span<const Cell>)>& /*consume*/) override {
    CheckFailed("only a sparse matrix has stored cells");
  }

 private:
  std::unique_ptr<File> bytes_;
  NpyHeader array_;
  MatrixHeader header_;
};

}  // namespace

OpenedMatrix ReadNpy(const DataFile& file) {
  Options(file).AllowForMatrix({}, "a NumPy array");
  auto source = std::make_unique<NpySource>(file);
  std::string understood_as = "NumPy " + source->array().dtype.Name();
  if (source->array().shape.size() == 1) understood_as += "; one dimension, as a column";
  return {std::move(source), std::move(understood_as)};
}

}  // namespace cuboid::formats
