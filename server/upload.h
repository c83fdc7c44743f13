#pragma once

#include "core/matrix_source.h"
#include "server/cluster/liaison.h"

namespace cuboid {

// Cuts a matrix into blocks, and hands each to its worker as soon as it is complete.
MatrixPtr UploadMatrix(MatrixSource& source, const PlanContext& context, int label_copies,
                       const Attempt& attempt);

// To as many workers as there are `copies`, or to all.
LabelSetPtr UploadLabels(const Labels& labels, int copies, const Attempt& attempt);

}  // namespace cuboid
