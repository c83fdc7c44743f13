#pragma once

#include <cstdint>

#include "core/data/batch.h"
#include "server/api/client_stream.h"

namespace cuboid {

// Sends all of its rows or, if `corner_size` is positive and it is long, so many at each end.
void SendRows(TableSource& table, int64_t corner_size, ClientStream& client);

}  // namespace cuboid
