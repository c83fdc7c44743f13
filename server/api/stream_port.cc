#include "server/api/stream_port.h"

#include <cerrno>
#include <fstream>
#include <system_error>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "proto/packed_cells.h"
#include "proto/table_values.h"
#include "server/api/table_sender.h"

namespace cuboid {
namespace {

constexpr std::chrono::milliseconds kProgressInterval(200);
constexpr int64_t kValuesPerMessage = kMessageBytes / sizeof(double);

Error ServerFileError(const std::filesystem::path& local) {
  return {ErrorCode::kStorage,
          Format("the server cannot pass the file through {}: {}", local.parent_path().string(),
                 std::generic_category().message(errno))};
}

}  // namespace

void StreamPort::Begin(const v1::Execute& execute) {
  corner_size_ = execute.corner_size();
  packed_ = execute.packed() && corner_size_ <= 0;
  next_progress_ = execute.progress() ? Clock::now() + kProgressInterval : Clock::time_point::max();
}

void StreamPort::OfferProgress(const ProgressMeter& meter) {
  const Clock::time_point now = Clock::now();
  Clock::time_point due = next_progress_;
  if (now < due || !next_progress_.compare_exchange_strong(due, now + kProgressInterval)) return;
  const Progress progress = meter.Read();
  if (std::chrono::duration<double>(progress.seconds) < kProgressInterval / 2) return;
  v1::Response response;
  v1::Progress& out = *response.mutable_progress();
  out.set_seconds(progress.seconds);
  out.set_iteration(progress.iteration);
  out.set_iterations(progress.iterations);
  out.set_procedure(progress.procedure);
  out.set_fraction(progress.fraction);
  if (progress.seconds_left) out.set_seconds_left(*progress.seconds_left);
  out.set_may_end_early(progress.may_end_early);
  stream_.WriteIfIdle(response);
}

void StreamPort::SendNotice(const std::string& line) {
  v1::Response response;
  response.set_notice(Printable(Abridged(line, kMessageBytes / 4)));
  stream_.Write(response);
}

void StreamPort::SendReport(const Report& report) {
  v1::Response response;
  v1::Table& out = *response.mutable_table();
  out.mutable_columns()->Assign(report.columns.begin(), report.columns.end());
  for (const Row& row : report.rows) {
    v1::Table::Row& added = *out.add_rows();
    for (const Datum& datum : row) Encode(datum, *added.add_values());
  }
  stream_.Write(response);
}

void StreamPort::SendTable(TableSource& table) { SendRows(table, corner_size_, stream_); }

void StreamPort::SendPlan(const std::string& text, const std::string& json) {
  v1::Response response;
  response.mutable_plan()->set_text(text);
  response.mutable_plan()->set_json(json);
  stream_.Write(response);
}

std::vector<Range> StreamPort::Shown(int64_t length) const {
  if (corner_size_ <= 0 || length <= 2 * corner_size_) return {{0, length}};
  return {{0, corner_size_}, {length - corner_size_, length}};
}

void StreamPort::SendMatrix(MatrixSource& matrix, AxisLabels labels) {
  const MatrixHeader& header = matrix.header();
  v1::Response response;
  *response.mutable_matrix_start() = ToProto(header);
  response.mutable_matrix_start()->set_has_row_labels(labels.rows.has_value());
  response.mutable_matrix_start()->set_has_col_labels(labels.cols.has_value());
  stream_.Write(response);
  if (labels.rows) SendLabels(*labels.rows, &v1::Response::mutable_row_labels);
  if (labels.cols) SendLabels(*labels.cols, &v1::Response::mutable_col_labels);
  if (header.kind == Kind::kSparse && corner_size_ <= 0) {
    SendCells(matrix);
  } else if (!header.shape.empty()) {
    SendValues(matrix);
  }
  response.mutable_matrix_end();
  stream_.Write(response);
}

void StreamPort::SendLabels(LabelReader& labels, v1::Labels* (v1::Response::*field)()) {
  constexpr int64_t kLabelsAtOnce = 1 << 17;
  for (const Range shown : Shown(labels.size())) {
    for (int64_t first = shown.begin; first < shown.end; first += kLabelsAtOnce) {
      const Labels part = labels.Read(shown.Intersect({first, first + kLabelsAtOnce}));
      PackLabels(part, [&](v1::Labels& batch) {
        v1::Response response;
        (response.*field)()->Swap(&batch);
        stream_.Write(response);
      });
    }
  }
}

void StreamPort::SendValues(MatrixSource& matrix) {
  // Cutting a row makes the source fetch its blocks again for the next, so only a long one is.
  constexpr int64_t kWidestBand = 1 << 22;
  const Shape shape = matrix.header().shape;
  std::vector<Range> parts;  // of a row
  for (const Range cols : Shown(shape.cols)) {
    for (int64_t left = cols.begin; left < cols.end; left += kWidestBand)
      parts.push_back({left, std::min(left + kWidestBand, cols.end)});
  }
  const int64_t band_rows = parts.size() > 1 ? 1 : CeilDiv(kValuesPerMessage / 2, shape.cols);
  std::vector<double> band;
  for (const Range rows : Shown(shape.rows)) {
    for (int64_t top = rows.begin; top < rows.end; top += band_rows) {
      for (const Range cols : parts) {
        const Region region{{top, std::min(top + band_rows, rows.end)}, cols};
        band.resize(region.rows.size() * cols.size());
        matrix.ReadRegion(region, band);
        SendValues(band, matrix.header().type);
      }
    }
  }
}

void StreamPort::SendValues(std::span<const double> values, ElementType type) {
  for (v1::Response response; !values.empty();) {
    const auto part = values.first(std::min<size_t>(values.size(), kValuesPerMessage));
    values = values.subspan(part.size());
    if (packed_) {
      PackValues(part, type, *response.mutable_packed_cells());
    } else {
      response.mutable_dense_values()->mutable_values()->Assign(part.begin(), part.end());
    }
    stream_.Write(response);
  }
}

void StreamPort::SendCells(MatrixSource& matrix) {
  v1::Response response;
  matrix.ScanCells([&](std::span<const Cell> batch) {
    if (packed_) {
      PackCells(batch, matrix.header(), *response.mutable_packed_cells());
    } else {
      v1::SparseCells& out = *response.mutable_sparse_cells();
      out.Clear();
      for (const auto& [row, col, value] : batch) {
        out.add_rows(row);
        out.add_cols(col);
        out.add_values(value);
      }
    }
    stream_.Write(response);
  });
}

std::vector<LocalFile> StreamPort::ReceiveFiles(const std::string& path,
                                                const std::filesystem::path& folder) {
  v1::Response response;
  response.mutable_read_file()->set_path(path);
  response.mutable_read_file()->set_in_place(shares_files_);
  stream_.Write(response);
  std::vector<LocalFile> files;
  v1::Request request;
  const auto next = [&] { stream_.ReadTransfer(request, "read " + path); };
  next();
  while (request.has_file_start()) {
    const v1::FileStart start = std::move(*request.mutable_file_start());
    next();
    if (start.in_place() && shares_files_) {
      files.push_back({start.name(), start.name()});
      continue;
    }
    const LocalFile& copy =
        files.emplace_back(start.name(), folder / std::to_string(files_received_++));
    std::ofstream file(copy.path, std::ios::binary);
    for (; request.has_file_data(); next()) {
      if (!(file << request.file_data() << std::flush)) throw ServerFileError(copy.path);
    }
  }
  if (files.empty() || !request.has_file_end()) {
    throw Error(ErrorCode::kFile, Format("the client did not begin {} with a file_start", path));
  }
  return files;
}

void StreamPort::SendFile(const std::string& path, const std::filesystem::path& local) {
  std::ifstream file(local, std::ios::binary);
  v1::Response response;
  response.mutable_write_file()->set_path(path);
  stream_.Write(response);
  std::string chunk(kMessageBytes, '\0');
  while (file.read(chunk.data(), kMessageBytes).gcount() > 0) {
    response.set_file_data(chunk.data(), file.gcount());
    stream_.Write(response);
  }
  if (!file.eof()) throw ServerFileError(local);
  response.mutable_file_end();
  stream_.Write(response);
  for (v1::Request request; !request.has_file_end();)
    stream_.ReadTransfer(request, "write " + path);
}

}  // namespace cuboid
