#include "server/api/client_matrix.h"

#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "proto/packed_cells.h"

namespace cuboid {
namespace {

using Part = v1::ReadMatrix::Part;
using CellConsumer = std::function<void(std::span<const Cell>)>;

class ClientMatrix final : public MatrixSource {
 public:
  ClientMatrix(ClientStream& client, std::string parameter, const v1::MatrixStart& start)
      : client_(client), parameter_(std::move(parameter)), header_(FromProto(start)) {
    if (start.has_row_labels())
      header_.row_labels = ReadLabels(v1::ReadMatrix::ROW_LABELS, header_.shape.rows, "row");
    if (start.has_col_labels())
      header_.col_labels = ReadLabels(v1::ReadMatrix::COL_LABELS, header_.shape.cols, "column");
  }

  const MatrixHeader& header() const override { return header_; }

  void ReadRegion(const Region& region, std::span<double> values) override {
    Ask(v1::ReadMatrix::REGION, region, [&](const v1::Request& answer) {
      values = values.subspan(UnpackValues(answer.cells(), header_.type, values));
    });
    if (!values.empty()) throw Fault("came with too few values");
  }

  void ScanCells(const CellConsumer& consume) override { Scan(v1::ReadMatrix::CELLS, consume); }
  void ScanPlaces(const CellConsumer& consume) override { Scan(v1::ReadMatrix::PLACES, consume); }

 private:
  Error Fault(std::string_view fault) const {
    return {ErrorCode::kArgument, Format("the matrix ${} {}", parameter_, fault)};
  }

  void Ask(Part part, const Region& region, const auto& take) {
    v1::Response response;
    v1::ReadMatrix& wanted = *response.mutable_read_matrix();
    wanted.set_parameter(parameter_);
    wanted.set_part(part);
    wanted.set_row_begin(region.rows.begin);
    wanted.set_row_end(region.rows.end);
    wanted.set_col_begin(region.cols.begin);
    wanted.set_col_end(region.cols.end);
    client_.Write(response);
    const std::string what = "fetch $" + parameter_;
    v1::Request answer;
    const auto has_more = [&] {
      client_.ReadTransfer(answer, what);
      return !answer.has_file_end();
    };
    try {
      while (has_more()) take(answer);
    } catch (const Error& error) {
      // After a worker's failure the matrix is asked for again.
      while (error.code() == ErrorCode::kUnavailable && has_more()) {
      }
      throw;
    }
  }

  void Scan(Part part, const CellConsumer& consume) {
    CellUnpacker unpacker(header_.shape, header_.type, part == v1::ReadMatrix::CELLS);
    int64_t count = 0;
    Ask(part, {}, [&](const v1::Request& answer) {
      const std::span<const Cell> cells = unpacker.Unpack(answer.cells());
      count += std::ssize(cells);
      consume(cells);
    });
    if (count != header_.stored_cells)
      throw Fault(Format("has {}, not {}", Counted(count, "stored cell"), header_.stored_cells));
  }

  Labels ReadLabels(Part part, int64_t length, std::string_view noun) {
    std::vector<int64_t> integers;
    std::vector<std::string> strings;
    const auto count = [&] { return std::ssize(integers) + std::ssize(strings); };
    Ask(part, {}, [&](const v1::Request& answer) {
      const v1::Labels& more = answer.labels();
      integers.insert(integers.end(), more.integers().begin(), more.integers().end());
      for (const std::string& label : more.strings()) {
        if (std::ssize(label) > kMessageBytes) throw Fault("has a label of over 1 MiB");
        strings.push_back(label);
      }
      if (count() > length) throw Fault(Format("has more labels than {}s", noun));
    });
    if (count() < length) throw Fault(Format("has fewer labels than {}s", noun));
    if (!integers.empty() && !strings.empty())
      throw Fault(Format("mixes integers and strings among its {} labels", noun));
    Labels labels = strings.empty() ? Labels(std::move(integers)) : Labels(std::move(strings));
    if (const std::optional<Label> twice = labels.Repeated())
      throw Fault(Format("has the {} label {} twice", noun, Spelled(*twice)));
    return labels;
  }

  ClientStream& client_;
  std::string parameter_;
  MatrixHeader header_;
};

}  // namespace

std::unique_ptr<MatrixSource> OpenClientMatrix(ClientStream& client, std::string parameter,
                                               const v1::MatrixStart& start) {
  return std::make_unique<ClientMatrix>(client, std::move(parameter), start);
}

}  // namespace cuboid
