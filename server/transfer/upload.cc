#include "server/transfer/upload.h"

#include <utility>

#include "core/data/cutting.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/nnz_histogram.h"
#include "proto/records.h"
#include "server/cluster/replicator.h"
#include "server/transfer/block_uploader.h"

namespace cuboid {
namespace {

Newcomer SurveySparse(MatrixSource& source, const PlanContext& context) {
  Census census(source.header().shape);
  source.ScanPlaces([&](std::span<const Cell> batch) { census.Count(batch); });
  return census.Summary(context);
}

}  // namespace

Newcomer SurveyDense(const MatrixHeader& header, const PlanContext& context) {
  return {header.shape, DenseBlocking(header.shape, context),
          header.shape.area() * static_cast<double>(SizeOf(header.type))};
}

std::pair<Matrix, Placement> PrepareMatrix(const MatrixHeader& header, const Newcomer& newcomer,
                                           const PlanContext& context, int label_copies,
                                           const Attempt& attempt) {
  const auto upload = [&](const std::optional<Labels>& labels) {
    return labels ? UploadLabels(*labels, label_copies, attempt) : nullptr;
  };
  const Placement placement = PlaceNew(newcomer, context);
  return {Matrix{.type = {header.shape, header.kind, header.type, upload(header.row_labels),
                          upload(header.col_labels)},
                 .blocking = context.settings.block_size ? newcomer.blocking
                                                         : placement.Align(newcomer.blocking),
                 .lease = attempt.membership().versions().Create(),
                 .schema = header.schema},
          placement};
}

MatrixPtr UploadMatrix(MatrixSource& source, const PlanContext& context, int label_copies,
                       const Attempt& attempt) {
  const MatrixHeader& header = source.header();
  const Newcomer newcomer =
      header.kind == Kind::kSparse ? SurveySparse(source, context) : SurveyDense(header, context);
  auto [matrix, placement] = PrepareMatrix(header, newcomer, context, label_copies, attempt);

  MemoryPool pool;
  Courier courier(attempt, newcomer.bytes);
  CutIntoBlocks(source, matrix.blocking, pool, [&](int64_t i, int64_t j, const Block& block) {
    // NOLINTBEGIN(modernize-type-traits): it takes captured variables for traits
    courier.Send({*matrix.lease, i, j}, block,
                 placement.OwnerOf(matrix.blocking.Cells(i, j, header.shape)));
    // NOLINTEND(modernize-type-traits)
  });
  matrix.blocks = std::move(courier).Finish();
  attempt.membership().versions().NoteSize(matrix);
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
