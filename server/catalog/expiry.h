#pragma once

#include <stop_token>

#include "server/catalog/matrix_store.h"

namespace cuboid {

// Lets old versions go as they pass their matrices' ages, and frees their space, until `stop`.
void ServeExpiry(Membership& membership, MatrixStore& store, const std::stop_token& stop);

}  // namespace cuboid
