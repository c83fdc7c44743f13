#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/data/matrix_source.h"
#include "formats/assemble/array_file.h"
#include "formats/io/file.h"

namespace cuboid::formats {

// Gathers a dense matrix's values in a scratch file, where any region of them
// can be found without parsing text again.
class ValueSpool {
 public:
  explicit ValueSpool(const DataFile& file)
      : scratch_(std::make_unique<File>(file, File::Mode::kScratch)) {}

  void Add(std::span<const double> values) {
    scratch_->Write({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  // The matrix of which these are all the values, in `order`.
  std::unique_ptr<MatrixSource> Finish(MatrixHeader header, Order order) &&;
  // The symmetric matrix of which these are the lower triangle, by column. If it is `skew`, they
  // leave out the diagonal, which is zero, and the upper triangle has the opposite sign.
  std::unique_ptr<MatrixSource> FinishTriangle(MatrixHeader header, bool skew) &&;

 private:
  std::unique_ptr<File> scratch_;
};

}  // namespace cuboid::formats
