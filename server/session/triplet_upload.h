#pragma once

#include <functional>
#include <string>

#include "server/session/statement_context.h"

namespace cuboid {

// Puts the matrix that a query's rows state on the workers, as formats/table_triplets.h describes.
// `duplicates` is as the option of a file. `inspect` is called once, with all but the cells.
MatrixPtr UploadTriplets(
    TableSource& rows, const std::string& duplicates, StatementContext& context,
    const std::function<void(const MatrixHeader&)>& inspect = [](const MatrixHeader&) {});

}  // namespace cuboid
