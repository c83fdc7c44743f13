#pragma once

#include <cstdint>

#include "core/data/element.h"

// Each addition rounds at the size of the sum so far, so the error grows with the number of terms:
// ten million of them leave float32 one digit. A long float32 sum therefore goes in stages. Short
// runs of terms are added up in float32, at full speed, and the runs' sums in float64.
namespace cuboid {

// How many terms a run has.
inline constexpr int64_t kRunLength = 256;

// The type in which to add up this many terms of `type`.
constexpr ElementType SumType(ElementType type, int64_t terms) {
  return terms > kRunLength ? ElementType::kFloat64 : type;
}

// Calls a template lambda with that type, as `WithElement` does.
template <typename T, typename Body>
decltype(auto) WithSumType(int64_t terms, const Body& body) {
  if (terms > kRunLength) return body.template operator()<double>();
  return body.template operator()<T>();
}

// Whether a product may add this many terms straight to a sum of earlier products, which is in the
// middle of a run of its own.
constexpr bool MayAddInPlace(ElementType type, int64_t terms) {
  constexpr int64_t kFewTerms = 8;
  return type == ElementType::kFloat64 || terms <= kFewTerms;
}

}  // namespace cuboid
