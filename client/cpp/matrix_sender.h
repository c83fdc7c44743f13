#pragma once

#include <functional>
#include <span>

#include "core/data/matrix_source.h"
#include "core/data/table.h"

namespace cuboid::v1 {
class ReadMatrix;
class Request;
}  // namespace cuboid::v1

namespace cuboid::client {

// Hands over the messages that answer `wanted`, but for the `file_end`.
// Throws a `std::runtime_error` if the matrix has no such part.
void SendMatrixPart(MatrixSource& matrix, const v1::ReadMatrix& wanted,
                    const std::function<void(const v1::Request&)>& send);
// Likewise, for a list.
void SendList(std::span<const Datum> list, const std::function<void(const v1::Request&)>& send);

}  // namespace cuboid::client
