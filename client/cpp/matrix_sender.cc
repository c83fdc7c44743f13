#include "client/cpp/matrix_sender.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "cuboid/v1/cuboid.pb.h"
#include "proto/packed_cells.h"
#include "proto/table_values.h"

namespace cuboid::client {
namespace {

constexpr int64_t kCellsPerMessage = 1 << 15;

void Require(bool holds) {
  if (!holds) throw std::runtime_error("the server asked for a part that the matrix lacks");
}

}  // namespace

void SendMatrixPart(MatrixSource& matrix, const v1::ReadMatrix& wanted,
                    const std::function<void(const v1::Request&)>& send) {
  const auto& header = matrix.header();
  v1::Request request;
  if (wanted.part() == v1::ReadMatrix::ROW_LABELS || wanted.part() == v1::ReadMatrix::COL_LABELS) {
    const auto& labels =
        wanted.part() == v1::ReadMatrix::ROW_LABELS ? header.row_labels : header.col_labels;
    Require(labels.has_value());
    PackLabels(*labels, [&](v1::Labels& batch) {
      request.mutable_labels()->Swap(&batch);
      send(request);
    });
  } else if (wanted.part() == v1::ReadMatrix::REGION) {
    const Region region{{wanted.row_begin(), wanted.row_end()},
                        {wanted.col_begin(), wanted.col_end()}};
    Require(header.kind == Kind::kDense && !region.empty() &&
            region.Intersect(Region::Of(header.shape)) == region);
    const int64_t band_rows = std::max<int64_t>(1, kCellsPerMessage / region.cols.size());
    std::vector<double> values;
    for (int64_t top = region.rows.begin; top < region.rows.end; top += band_rows) {
      for (int64_t left = region.cols.begin; left < region.cols.end; left += kCellsPerMessage) {
        const Region part =
            region.Intersect({{top, top + band_rows}, {left, left + kCellsPerMessage}});
        values.resize(part.rows.size() * part.cols.size());
        matrix.ReadRegion(part, values);
        PackValues(values, header.type, *request.mutable_cells());
        send(request);
      }
    }
  } else {
    Require(header.kind == Kind::kSparse);
    matrix.ScanCells([&](std::span<const Cell> cells) {
      while (!cells.empty()) {
        const auto batch = cells.first(std::min<size_t>(cells.size(), kCellsPerMessage));
        cells = cells.subspan(batch.size());
        PackCells(batch, header, *request.mutable_cells());
        if (wanted.part() == v1::ReadMatrix::PLACES) request.mutable_cells()->clear_values();
        send(request);
      }
    });
  }
}

void SendList(std::span<const Datum> list, const std::function<void(const v1::Request&)>& send) {
  v1::Request request;
  int64_t bytes = 0;
  for (const Datum& datum : list) {
    v1::Value& value = *request.mutable_values()->add_values();
    Encode(datum, value);
    bytes += static_cast<int64_t>(value.ByteSizeLong()) + 4;
    if (bytes < kMessageBytes / 2 && &datum != &list.back()) continue;
    send(request);
    request.mutable_values()->Clear();
    bytes = 0;
  }
}

}  // namespace cuboid::client
