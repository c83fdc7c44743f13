#pragma once

#include <memory>
#include <span>
#include <vector>

#include "gpu/device.h"

namespace cuboid::gpu {

// Opens these cards, or all if none is named, through the plug-in that CUBOID_GPU_PLUGIN names, or
// else libcuboid_cuda.so beside the executable or in ../lib/cuboid. Throws an `Error` whose one
// line says what is missing: the plug-in, the driver or a card.
std::vector<std::unique_ptr<Device>> OpenDevices(std::span<const int> cards);

}  // namespace cuboid::gpu
