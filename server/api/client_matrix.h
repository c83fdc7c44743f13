#pragma once

#include <memory>
#include <string>

#include "core/data/matrix_source.h"
#include "server/api/client_stream.h"

namespace cuboid {

// The matrix that a client passed as `$parameter`, which is fetched from it part by part. Nothing
// that disagrees with `start` gets through. `client` must outlive it.
std::unique_ptr<MatrixSource> OpenClientMatrix(ClientStream& client, std::string parameter,
                                               const v1::MatrixStart& start);

}  // namespace cuboid
