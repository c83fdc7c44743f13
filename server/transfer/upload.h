#pragma once

#include <utility>

#include "core/data/matrix_source.h"
#include "optimizer/layout/placement.h"
#include "server/cluster/retry_runner.h"

namespace cuboid {

PlacementRequest SurveyDense(const MatrixHeader& header, const PlanContext& context);

// A new matrix that lacks only its blocks, and where those should go.
std::pair<Matrix, Placement> PrepareMatrix(const MatrixHeader& header,
                                           const PlacementRequest& new_matrix,
                                           const PlanContext& context, int label_copies,
                                           const Attempt& attempt);

// Cuts a matrix into blocks, and hands each to its worker as soon as it is complete.
MatrixPtr UploadMatrix(MatrixSource& source, const PlanContext& context, int label_copies,
                       bool to_be_stored, const Attempt& attempt);

}  // namespace cuboid
