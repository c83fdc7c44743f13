#include "formats/parquet/parquet_splits.h"

#include <utility>

#include "formats/assemble/triplet_collector.h"
#include "formats/io/compression.h"
#include "formats/s3/s3.h"

namespace cuboid::formats {

Download::Download(const std::string& path, const FileRequest& request)
    : scratch_({path, {}, &request}, File::Mode::kScratch), file_{path, scratch_.path(), &request} {
  DownloadObject(path, file_.path, request);
}

PartCursor::PartCursor(std::span<const std::string> paths, const ParquetFile& first,
                       FormatCheck check)
    : rest_(paths), first_(first.file()), check_(check), request_(*first_.request) {
  request_.notify = [this](const std::string& line) {
    survey_.parts.back().warnings.push_back(line);
  };
}

ParquetFile* PartCursor::Next() {
  if (open_) survey_.parts.back().rows = open_->rows_read();
  open_.reset();
  while (!rest_.empty()) {
    survey_.parts.emplace_back();
    const DataFile& file = download_.emplace(rest_.front(), request_).file();
    rest_ = rest_.subspan(1);
    if (OpenContent(file)->ReadString(1).empty()) continue;
    check_(file, first_);
    return &open_.emplace(file);
  }
  download_.reset();
  return nullptr;
}

const SplitSurvey* SplitCursor::Next() {
  if (rest_.empty()) return nullptr;
  const ImportReport& report = rest_.front();
  rest_ = rest_.subspan(1);
  if (report.fault) throw Error(*report.fault);
  const SplitSurvey& survey = report.survey;
  parts_ = unseen_.first(survey.parts.size());
  unseen_ = unseen_.subspan(parts_.size());
  for (size_t n = 0; n < parts_.size(); ++n) {
    const SplitSurvey::Part& part = survey.parts[n];
    if (part.first_missing > 0 && !std::exchange(warned_of_missing_, true))
      WarnOfMissingValues(parts_[n], part.first_missing);
    for (const std::string& line : part.warnings) parts_[n].request->notify(line);
  }
  return &survey;
}

}  // namespace cuboid::formats
