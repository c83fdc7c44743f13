#include <array>
#include <vector>

#include "formats/assemble/npy_header.h"
#include "formats/assemble/value_scan.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/io/compression.h"
#include "formats/numpy/npy.h"

namespace cuboid::formats {

void WriteNpy(MatrixSource& matrix, const DataFile& file) {
  Options(file).AllowOnly({"type"}, "writing a NumPy array");
  const MatrixHeader& header = matrix.header();
  if (header.kind == Kind::kSparse) {
    throw FileError(file, "a .npy file holds a dense array, and this matrix is sparse",
                    "write it to .npz, or write every cell with COPY (dense(...)) TO ...");
  }
  const std::unique_ptr<ByteSink> sink = CreateContent(file);
  sink->Write(
      EncodeNpyHeader(DescrOf(header.type), std::array{header.shape.rows, header.shape.cols}));
  WithElement(header.type, [&]<typename T>() {
    std::vector<T> elements;
    ScanValues(matrix, Order::kRowMajor, file, [&](std::span<const double> values) {
      elements.assign(values.begin(), values.end());
      sink->Write({reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)});
    });
  });
  sink->Finish();
  WarnOfDroppedLabels(file, header, ".npy");
}

}  // namespace cuboid::formats
