#pragma once

#include <cstdint>

namespace cuboid {

// How the numbers of a graph's nodes lower each other along its links, which are the stored cells
// of a square matrix. NaN counts as infinity.
enum class Propagation : uint8_t {
  kRelax,      // a link from i to j lowers x[j] to x[i] plus its weight
  kSpreadMin,  // it lowers either to the other
};

}  // namespace cuboid
