#pragma once

#include <cstdint>
#include <vector>

#include "core/base/geometry.h"
#include "core/data/element.h"

namespace cuboid {

// A matrix given by a formula. A cell's value depends on these fields and its position alone,
// never on which worker asks for which region.
struct Generator {
  enum class Formula : uint8_t {
    kZeros,
    kOnes,
    kEye,
    kArange,         // a column that holds each row's position
    kUniform,        // in [low, high)
    kNormal,         // mean 0, variance 1
    kSparseUniform,  // each cell is stored with probability `density`, and is in [low, high)
    kLiteral,        // `values`, row-major
  };

  Formula formula = Formula::kZeros;
  Shape shape;
  ElementType type = ElementType::kFloat64;
  uint64_t seed = 0;
  double low = 0;
  double high = 1;
  double density = 1;
  std::vector<double> values;

  bool operator==(const Generator&) const = default;

  Kind kind() const {
    const bool sparse = formula == Formula::kZeros || formula == Formula::kEye ||
                        formula == Formula::kSparseUniform;
    return sparse ? Kind::kSparse : Kind::kDense;
  }
};

}  // namespace cuboid
