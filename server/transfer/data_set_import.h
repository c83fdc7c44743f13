#pragma once

#include "formats/data_set.h"
#include "server/cluster/retry_runner.h"

namespace cuboid {

// Has the workers read the data set that the request names, in the rounds of
// core/exchange/import.h.
MatrixPtr ImportDataSet(DataSet& data_set, const FileRequest& request, const PlanContext& context,
                        int label_copies, const Attempt& attempt);

}  // namespace cuboid
