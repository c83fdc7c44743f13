#pragma once

#include <memory>
#include <vector>

#include "client/cpp/results.h"
#include "core/data/matrix_source.h"
#include "cuboid/client.h"

// Between the public header's values and the connection's streams.
namespace cuboid::client {

// `matrix` must outlive it. Throws an `Error` if its cells do not fit its shape.
std::unique_ptr<MatrixSource> SourceOf(const sdk::Matrix& matrix);

// Appends whole results to `results`, which must outlive it.
std::unique_ptr<ResultHandler> MakeCollector(std::vector<sdk::Result>& results);

}  // namespace cuboid::client
