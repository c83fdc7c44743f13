#include "server/session/triplet_upload.h"

#include <memory>

#include "core/base/temporary_folder.h"
#include "formats/table_triplets.h"

namespace cuboid {

MatrixPtr UploadTriplets(TableSource& rows, const std::string& duplicates,
                         StatementContext& context,
                         const std::function<void(const MatrixHeader&)>& inspect) {
  const TemporaryFolder scratch(context.database().transfers_folder());
  const FileRequest request{.name = "the query's result",
                            .options = {{"duplicates", duplicates}},
                            .scratch_folder = scratch.path(),
                            .threads = context.database().file_threads(),
                            .cancellation = context.cancellation()};
  const std::unique_ptr<MatrixSource> matrix = AssembleTriplets(rows, request);
  inspect(matrix->header());
  return context.Upload(*matrix);
}

}  // namespace cuboid
