#pragma once

#include <functional>

#include "core/data/matrix_source.h"

namespace cuboid::v1 {
class ReadMatrix;
class Request;
}  // namespace cuboid::v1

namespace cuboid::client {

// Hands over the messages that answer `wanted`, but for the `file_end`.
// Throws a `std::runtime_error` if the matrix has no such part.
void SendMatrixPart(MatrixSource& matrix, const v1::ReadMatrix& wanted,
                    const std::function<void(const v1::Request&)>& send);

}  // namespace cuboid::client
