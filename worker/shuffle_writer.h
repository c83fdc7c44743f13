#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "core/base/memory_pool.h"
#include "core/exchange/import.h"

namespace cuboid {

using ParcelSink = std::function<void(int64_t band, std::span<const std::byte>)>;

// Sorts the cells of a share's chunks into parcels, and keeps their order within each band.
void Deal(const DealShare& share, const std::function<Buffer(int64_t)>& chunk,
          const ParcelSink& send);

}  // namespace cuboid
