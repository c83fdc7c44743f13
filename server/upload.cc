#include "server/upload.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/sparse_builder.h"
#include "optimizer/census.h"
#include "optimizer/layout.h"
#include "proto/records.h"
#include "server/cluster/replicator.h"
#include "server/courier.h"

namespace cuboid {
namespace {

using BlockSink = std::function<void(int64_t i, int64_t j, const Block&)>;

template <typename T>
void CutDense(MatrixSource& source, Blocking blocking, MemoryPool& pool, const BlockSink& put) {
  const Shape shape = source.header().shape;
  const Region grid = blocking.Covering(Region::Of(shape));
  std::vector<double> values;
  for (int64_t i = 0; i < grid.rows.end; ++i) {
    for (int64_t j = 0; j < grid.cols.end; ++j) {
      const Region cells = blocking.Cells(i, j, shape);
      const Block block = Block::Dense(cells.shape(), kElementTypeOf<T>, pool);
      values.resize(block.cells());
      source.ReadRegion(cells, values);
      std::ranges::copy(values, block.mutable_dense<T>().data);
      put(i, j, block);
    }
  }
}

template <typename T>
void CutSparse(MatrixSource& source, Blocking blocking, MemoryPool& pool, const BlockSink& put) {
  const Shape shape = source.header().shape;
  int64_t i = 0;
  std::map<int64_t, SparseBuilder<T>> open_blocks;  // of block row i
  const auto close_row = [&] {
    for (auto& [j, builder] : open_blocks) put(i, j, std::move(builder).Finish());
    open_blocks.clear();
  };
  Region cells;  // of the block that took the last cell
  SparseBuilder<T>* builder = nullptr;
  source.ScanCells([&](std::span<const Cell> batch) {
    for (const auto& [row, col, value] : batch) {
      if (!cells.rows.Contains(row)) {
        close_row();
        i = row / blocking.rows;
        cells.cols = {};
      }
      if (!cells.cols.Contains(col)) {
        const int64_t j = col / blocking.cols;
        cells = blocking.Cells(i, j, shape);
        builder = &open_blocks.try_emplace(j, cells.shape(), pool).first->second;
      }
      builder->Add(row - cells.rows.begin, col - cells.cols.begin, static_cast<T>(value));
    }
  });
  close_row();
}

Newcomer SurveyDense(const MatrixHeader& header, const PlanContext& context) {
  return {header.shape, DenseBlocking(header.shape, context),
          header.shape.area() * static_cast<double>(SizeOf(header.type))};
}

Newcomer SurveySparse(MatrixSource& source, const PlanContext& context) {
  Census census(source.header().shape);
  source.ScanPlaces([&](std::span<const Cell> batch) { census.Count(batch); });
  return census.Summary(context);
}

}  // namespace

MatrixPtr UploadMatrix(MatrixSource& source, const PlanContext& context, int label_copies,
                       const Attempt& attempt) {
  const MatrixHeader& header = source.header();

  const bool sparse = header.kind == Kind::kSparse;
  const auto upload = [&](const std::optional<Labels>& labels) {
    return labels ? UploadLabels(*labels, label_copies, attempt) : nullptr;
  };
  const Newcomer newcomer = sparse ? SurveySparse(source, context) : SurveyDense(header, context);
  const Placement placement = PlaceNew(newcomer, context);
  Matrix matrix{.type = {header.shape, header.kind, header.type, upload(header.row_labels),
                         upload(header.col_labels)},
                .blocking = context.settings.block_size ? newcomer.blocking
                                                        : placement.Align(newcomer.blocking),
                .lease = attempt.membership().versions().Create()};

  MemoryPool pool;
  Courier courier(attempt, newcomer.bytes);
  const BlockSink put = [&](int64_t i, int64_t j, const Block& block) {
    courier.Send({*matrix.lease, i, j}, block,
                 placement.OwnerOf(matrix.blocking.Cells(i, j, header.shape)));
  };
  WithElement(header.type, [&]<typename T>() {
    (sparse ? CutSparse<T> : CutDense<T>)(source, matrix.blocking, pool, put);
  });
  matrix.blocks = std::move(courier).Finish();
  return std::make_shared<const Matrix>(std::move(matrix));
}

LabelSetPtr UploadLabels(const Labels& labels, int copies, const Attempt& attempt) {
  const LabelHash hash = labels.Hash();
  const Lease lease = attempt.membership().versions().Create();
  const Holders workers = attempt.roster()->cluster.ids();
  const PlacedObject object{{*lease},
                            ChooseKeepers({workers[hash[0] % workers.size()]}, workers, copies)};
  const std::string bytes = Encode(labels);
  for (const WorkerId worker : object.holders) attempt.Put(object.id, BytesOf(bytes), worker);
  attempt.membership().whereabouts().AddLoose(object, {});
  attempt.cancellation()();
  return std::make_shared<const LabelSet>(hash, labels.are_strings(), object, lease);
}

}  // namespace cuboid
