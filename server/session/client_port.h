#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/base/cancellation.h"
#include "core/data/batch.h"
#include "core/data/label_reader.h"
#include "core/data/matrix_source.h"
#include "formats/files.h"
#include "server/session/progress_meter.h"

namespace cuboid {

// A short result, whose columns need no types.
struct Report {
  std::vector<std::string> columns;
  std::vector<Row> rows;
};

// Those of a matrix, of which a client may want only a few.
struct AxisLabels {
  std::optional<LabelReader> rows, cols;
};

// The client, as a statement sees it. Every method throws if the client has gone.
class ClientPort {
 public:
  virtual ~ClientPort() = default;

  // From now on, a method that waits for a slow client throws when this does.
  virtual void WaitUnless(const CancellationPoint& /*cancellation*/) {}

  virtual void SendNotice(const std::string& line) = 0;
  // Any thread may call it, and often: it sends a report only if one is wanted and due.
  virtual void OfferProgress(const ProgressMeter& meter) = 0;
  virtual void SendReport(const Report& report) = 0;
  virtual void SendTable(TableSource& table) = 0;
  virtual void SendPlan(const std::string& text, const std::string& json) = 0;
  // `matrix` must answer `ReadRegion` whatever its kind.
  virtual void SendMatrix(MatrixSource& matrix, AxisLabels labels) = 0;

  // The client's files at `path`. Those that have to be copied go into `folder`.
  virtual std::vector<LocalFile> ReceiveFiles(const std::string& path,
                                              const std::filesystem::path& folder) = 0;
  // Copies the server's file at `local` to the client's at `path`.
  virtual void SendFile(const std::string& path, const std::filesystem::path& local) = 0;
};

}  // namespace cuboid
