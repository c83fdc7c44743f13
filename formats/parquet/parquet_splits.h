#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/exchange/import.h"
#include "formats/base/opened.h"
#include "formats/io/file.h"
#include "formats/parquet/parquet_file.h"

// What the layouts need to read a data set in shares.
namespace cuboid::formats {

// A copy of an object, in a scratch file.
class Download {
 public:
  Download(const std::string& path, const FileRequest& request);

  const DataFile& file() const { return file_; }

 private:
  File scratch_;
  DataFile file_;
};

// Opens parts one after another, each in the place of the last, and notes what is found in them.
class PartCursor {
 public:
  using FormatCheck = void (*)(const DataFile& part, const DataFile& first);

  // The arguments must outlive it. `check` throws if a part is no Parquet file.
  PartCursor(std::span<const std::string> paths, const ParquetFile& first, FormatCheck check);
  PartCursor(const PartCursor&) = delete;
  PartCursor& operator=(const PartCursor&) = delete;

  // Null at the end.
  ParquetFile* Next();
  // Its last part is the one that is open.
  SplitSurvey& survey() { return survey_; }

 private:
  std::span<const std::string> rest_;
  const DataFile& first_;
  FormatCheck check_;
  FileRequest request_;
  SplitSurvey survey_;
  std::optional<Download> download_;
  std::optional<ParquetFile> open_;
};

// Goes through the shares' reports in order, and raises their warnings and faults in their turn.
class SplitCursor {
 public:
  // The arguments must outlive it.
  SplitCursor(std::span<const ImportReport> reports, DataFiles parts)
      : rest_(reports), unseen_(parts) {}

  // Null at the end.
  const SplitSurvey* Next();
  // Those of the last share.
  DataFiles parts() const { return parts_; }

 private:
  std::span<const ImportReport> rest_;
  DataFiles unseen_;
  DataFiles parts_;
  bool warned_of_missing_ = false;
};

using ChunkSink = std::function<void(std::span<const std::byte>)>;

// A matrix whose cells are elsewhere.
struct JoinedSplits {
  MatrixHeader header;
  OpenedMatrix traits;  // without a source
  std::vector<SplitPlace> places;
};

}  // namespace cuboid::formats
