#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/exchange/import.h"
#include "formats/base/request.h"
#include "formats/s3/s3.h"

namespace cuboid {

// A Parquet data set on S3, as the coordinator sees it while the workers read it:
// core/exchange/import.h has the rounds. It gives the matrix, the warnings and the errors that
// `ReadMatrix` would.
class DataSet {
 public:
  // Whether these are several parts of Parquet.
  static bool IsMadeOf(std::span<const S3Object> objects, const FileRequest& request);

  // The request must outlive it.
  DataSet(std::span<const S3Object> objects, const FileRequest& request);
  ~DataSet();

  // For the workers, which do not know the names that the request expects.
  const FileOptions& options() const;
  // At most so many runs of parts, of about equal size.
  std::vector<InputSplit> Divide(int64_t shares);

  // Takes the reports on those, and tells where each share lies.
  std::vector<SplitPlace> Join(std::span<const ImportReport> shares);
  // From then on. It counts no stored cells before `Conclude`.
  const MatrixHeader& header() const;

  // Takes the reports on the bands, and tells the user what was read.
  void Conclude(std::span<const ImportReport> bands);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cuboid
