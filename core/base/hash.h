#pragma once

#include <cstdint>

namespace cuboid {

// SplitMix64's finalizer: a bijection in which every input bit affects every output bit.
// Seeded matrices depend on it, so it can never change.
constexpr uint64_t Mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

// The n-th number of the SplitMix64 sequence that starts from `state`.
constexpr uint64_t Draw(uint64_t state, uint64_t n) {
  return Mix(state + (n + 1) * 0x9e3779b97f4a7c15);
}

}  // namespace cuboid
