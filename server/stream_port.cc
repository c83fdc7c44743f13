#include "server/stream_port.h"

#include <cerrno>
#include <deque>
#include <fstream>
#include <system_error>

#include "core/error.h"
#include "core/format.h"
#include "core/overloaded.h"
#include "core/text.h"

namespace cuboid {
namespace {

constexpr int64_t kMessageBytes = 1 << 20;
constexpr int64_t kValuesPerMessage = kMessageBytes / sizeof(double);

constexpr int64_t kCornersInWholeTable = 20;

Error ClientGone() { return {ErrorCode::kCancelled, "the client has gone"}; }

Error ServerFileError(const std::filesystem::path& local) {
  return {ErrorCode::kStorage,
          Format("the server cannot pass the file through {}: {}", local.parent_path().string(),
                 std::generic_category().message(errno))};
}

// Returns about how many bytes that adds.
int64_t Append(v1::Table& table, const Row& row) {
  v1::Table::Row& added = *table.add_rows();
  for (const Datum& datum : row) {
    v1::Value& value = *added.add_values();
    std::visit(Overloaded{[](std::monostate) {}, [&](double number) { value.set_number(number); },
                          [&](const std::string& text) { value.set_text(text); },
                          [&](int64_t integer) { value.set_integer(integer); }},
               datum);
  }
  return static_cast<int64_t>(added.ByteSizeLong()) + 4;
}

}  // namespace

void StreamPort::Write(const v1::Response& response) {
  if (!stream_.Write(response)) throw ClientGone();
}

void StreamPort::SendNotice(const std::string& line) {
  v1::Response response;
  response.set_notice(Printable(Abridged(line, kMessageBytes / 4)));
  Write(response);
}

void StreamPort::SendReport(const Report& report) {
  v1::Response response;
  v1::Table& out = *response.mutable_table();
  out.mutable_columns()->Assign(report.columns.begin(), report.columns.end());
  for (const Row& row : report.rows) Append(out, row);
  Write(response);
}

void StreamPort::SendTable(TableSource& table) {
  v1::Response response;
  v1::Table& out = *response.mutable_table();
  for (const Column& column : table.columns()) out.add_columns(column.name);
  out.set_more(true);
  int64_t bytes = 0;
  const auto flush = [&] {
    Write(response);
    out.clear_rows();
    out.clear_skipped_rows();
    bytes = 0;
  };
  const auto send = [&](const Row& row) {
    bytes += Append(out, row);
    if (bytes >= kMessageBytes) flush();
  };
  int64_t count = 0;
  std::deque<Row> tail;  // the rows that may turn out to be the last
  table.ScanRows([&](const Row& row) {
    if (++count <= corner_size_ || corner_size_ <= 0) {
      send(row);
      return;
    }
    tail.push_back(row);
    while (count > kCornersInWholeTable * corner_size_ && std::ssize(tail) > corner_size_) {
      tail.pop_front();
    }
  });
  if (corner_size_ > 0 && count > corner_size_ + std::ssize(tail)) {
    flush();
    out.set_skipped_rows(count - corner_size_ - std::ssize(tail));
  }
  for (const Row& row : tail) send(row);
  out.set_more(false);
  flush();
}

void StreamPort::SendPlan(const std::string& text, const std::string& json) {
  v1::Response response;
  response.mutable_plan()->set_text(text);
  response.mutable_plan()->set_json(json);
  Write(response);
}

std::vector<Range> StreamPort::Shown(int64_t length) const {
  if (corner_size_ <= 0 || length <= 2 * corner_size_) return {{0, length}};
  return {{0, corner_size_}, {length - corner_size_, length}};
}

void StreamPort::SendMatrix(MatrixSource& matrix) {
  const MatrixHeader& header = matrix.header();
  v1::Response response;
  v1::MatrixStart& start = *response.mutable_matrix_start();
  start.set_rows(header.shape.rows);
  start.set_cols(header.shape.cols);
  start.set_element_type(header.type == ElementType::kFloat32 ? v1::FLOAT32 : v1::FLOAT64);
  start.set_sparse(header.kind == Kind::kSparse);
  start.set_stored_cells(header.stored_cells);
  start.set_has_row_labels(header.row_labels.has_value());
  start.set_has_col_labels(header.col_labels.has_value());
  Write(response);
  if (header.row_labels) SendLabels(*header.row_labels, &v1::Response::mutable_row_labels);
  if (header.col_labels) SendLabels(*header.col_labels, &v1::Response::mutable_col_labels);
  if (header.kind == Kind::kSparse && corner_size_ <= 0) {
    SendCells(matrix);
  } else if (!header.shape.empty()) {
    SendValues(matrix);
  }
  response.mutable_matrix_end();
  Write(response);
}

void StreamPort::SendLabels(const Labels& labels, v1::Labels* (v1::Response::*field)()) {
  constexpr int64_t kBytesBesideText = 10;
  v1::Response response;
  v1::Labels& out = *(response.*field)();
  int64_t bytes = 0;
  for (const Range range : Shown(labels.size())) {
    for (int64_t at = range.begin; at < range.end; ++at) {
      if (labels.are_strings()) {
        out.add_strings(labels.strings()[at]);
        bytes += std::ssize(labels.strings()[at]);
      } else {
        out.add_integers(labels.integers()[at]);
      }
      bytes += kBytesBesideText;
      if (bytes < kMessageBytes) continue;
      Write(response);
      out.Clear();
      bytes = 0;
    }
  }
  if (bytes > 0) Write(response);
}

void StreamPort::SendValues(MatrixSource& matrix) {
  const Shape shape = matrix.header().shape;
  const std::vector<Range> shown_cols = Shown(shape.cols);
  const int64_t width = shown_cols[0].size() * std::ssize(shown_cols);
  const int64_t band_rows = std::max<int64_t>(1, kValuesPerMessage / width);
  v1::Response response;
  std::vector<double> band;
  std::vector<double> part;
  for (const Range rows : Shown(shape.rows)) {
    for (int64_t top = rows.begin; top < rows.end; top += band_rows) {
      const Range slice{top, std::min(top + band_rows, rows.end)};
      band.resize(slice.size() * width);
      for (int64_t left = 0; const Range cols : shown_cols) {
        part.resize(slice.size() * cols.size());
        matrix.ReadRegion({slice, cols}, part);
        for (int64_t i = 0; i < slice.size(); ++i) {
          std::copy_n(&part[i * cols.size()], cols.size(), &band[i * width + left]);
        }
        left += cols.size();
      }
      for (int64_t at = 0; at < std::ssize(band); at += kValuesPerMessage) {
        response.mutable_dense_values()->mutable_values()->Assign(
            band.begin() + at, band.begin() + std::min(at + kValuesPerMessage, std::ssize(band)));
        Write(response);
      }
    }
  }
}

void StreamPort::SendCells(MatrixSource& matrix) {
  matrix.ScanCells([&](std::span<const Cell> batch) {
    v1::Response response;
    v1::SparseCells& out = *response.mutable_sparse_cells();
    for (const auto& [row, col, value] : batch) {
      out.add_rows(row);
      out.add_cols(col);
      out.add_values(value);
    }
    Write(response);
  });
}

v1::Request StreamPort::ReadTransfer(std::string_view action, const std::string& path) {
  v1::Request request;
  if (!stream_.Read(&request)) throw ClientGone();
  if (!request.has_file_start() && !request.has_file_data() && !request.has_file_end()) {
    throw Error(ErrorCode::kFile, Format("the client did not finish the transfer of {}", path));
  }
  if (const std::string& failure = request.file_end().failure(); !failure.empty()) {
    throw Error(ErrorCode::kFile, Format("cannot {} {}: {}", action, path, failure));
  }
  return request;
}

std::vector<LocalFile> StreamPort::ReceiveFiles(const std::string& path,
                                                const std::filesystem::path& folder) {
  v1::Response response;
  response.mutable_read_file()->set_path(path);
  response.mutable_read_file()->set_in_place(shares_files_);
  Write(response);
  std::vector<LocalFile> files;
  v1::Request request = ReadTransfer("read", path);
  while (request.has_file_start()) {
    const v1::FileStart start = request.file_start();
    request = ReadTransfer("read", path);
    if (start.in_place() && shares_files_) {
      files.push_back({start.name(), start.name()});
      continue;
    }
    const LocalFile& copy =
        files.emplace_back(start.name(), folder / std::to_string(files_received_++));
    std::ofstream file(copy.path, std::ios::binary);
    for (; request.has_file_data(); request = ReadTransfer("read", path)) {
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
  Write(response);
  std::string chunk(kMessageBytes, '\0');
  while (file.read(chunk.data(), kMessageBytes).gcount() > 0) {
    response.set_file_data(chunk.data(), file.gcount());
    Write(response);
  }
  if (!file.eof()) throw ServerFileError(local);
  response.mutable_file_end();
  Write(response);
  for (v1::Request request; !request.has_file_end();) request = ReadTransfer("write", path);
}

}  // namespace cuboid
