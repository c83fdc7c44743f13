#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "core/base/memory_pool.h"
#include "core/exchange/import.h"

namespace cuboid {

using ShuffleSink = std::function<void(int64_t band, std::span<const std::byte>)>;

// Sorts the cells of a share's chunks into shuffle chunks, and keeps their order within each band.
void Partition(const PartitionSplit& share, const std::function<Buffer(int64_t)>& chunk,
               const ShuffleSink& send);

}  // namespace cuboid
