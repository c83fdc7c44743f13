#include "server/transfer/upload.h"

#include <utility>

#include "core/data/cutting.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/nnz_histogram.h"
#include "server/transfer/block_uploader.h"
#include "server/transfer/label_transfer.h"

namespace cuboid {
namespace {

PlacementRequest SurveySparse(MatrixSource& source, const PlanContext& context) {
  NnzHistogram histogram(source.header().shape);
  source.ScanPlaces([&](std::span<const Cell> batch) { histogram.Count(batch); });
  return histogram.Summary(context);
}

}  // namespace

PlacementRequest SurveyDense(const MatrixHeader& header, const PlanContext& context) {
  return {header.shape, DenseBlocking(header.shape, context),
          header.shape.area() * static_cast<double>(SizeOf(header.type))};
}

std::pair<Matrix, Placement> PrepareMatrix(const MatrixHeader& header,
                                           const PlacementRequest& new_matrix,
                                           const PlanContext& context, int label_copies,
                                           const Attempt& attempt) {
  const auto upload = [&](const std::optional<Labels>& labels) {
    return labels ? UploadLabels(*labels, label_copies, attempt) : nullptr;
  };
  const Placement placement = PlaceNew(new_matrix, context);
  return {Matrix{.type = {header.shape, header.kind, header.type, upload(header.row_labels),
                          upload(header.col_labels)},
                 .blocking = context.settings.block_size ? new_matrix.blocking
                                                         : placement.Align(new_matrix.blocking),
                 .pin = attempt.membership().versions().Create(),
                 .schema = header.schema},
          placement};
}

MatrixPtr UploadMatrix(MatrixSource& source, const PlanContext& context, int label_copies,
                       bool to_be_stored, const Attempt& attempt) {
  const MatrixHeader& header = source.header();
  const PlacementRequest new_matrix =
      header.kind == Kind::kSparse ? SurveySparse(source, context) : SurveyDense(header, context);
  auto [matrix, placement] = PrepareMatrix(header, new_matrix, context, label_copies, attempt);

  MemoryPool pool;
  BlockUploader uploader(attempt, new_matrix.bytes, to_be_stored);
  CutIntoBlocks(source, matrix.blocking, pool, [&](int64_t i, int64_t j, const Block& block) {
    // NOLINTBEGIN(modernize-type-traits): it takes captured variables for traits
    uploader.Send({*matrix.pin, i, j}, block,
                  placement.OwnerOf(matrix.blocking.Cells(i, j, header.shape)));
    // NOLINTEND(modernize-type-traits)
  });
  matrix.blocks = std::move(uploader).Finish();
  attempt.membership().versions().NoteSize(matrix);
  return std::make_shared<const Matrix>(std::move(matrix));
}

}  // namespace cuboid
