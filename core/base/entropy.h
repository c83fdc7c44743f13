#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "core/base/string_format.h"

namespace cuboid {

// From the operating system: different on every call, in every process.
inline uint64_t FreshRandomBits() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

// 128 such bits, in hexadecimal.
inline std::string FreshSecret() {
  return Format("{:016x}{:016x}", FreshRandomBits(), FreshRandomBits());
}

}  // namespace cuboid
