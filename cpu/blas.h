#pragma once

#include <type_traits>

#include "cpu/strided.h"

// Dense products on the calling thread, in float or double. If beta is 0, c is not read.
namespace cuboid {

// Picks the routine of BLAS or LAPACK for an element type.
template <typename T>
constexpr auto ForType(auto for_float, auto for_double) {
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

// c = alpha a b + beta c
template <typename T>
void MultiplyAdd(T alpha, Strided<const T> a, Strided<const T> b, T beta, Strided<T> c);

// c = alpha a aᵀ + beta c, in its lower triangle only.
template <typename T>
void AddGram(T alpha, Strided<const T> a, T beta, Strided<T> c);

// b = t⁻¹ b
template <typename T>
void SolveTriangle(Triangle<T> t, Strided<T> b);

}  // namespace cuboid
