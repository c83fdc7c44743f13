#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

namespace cuboid {

// The numbers of both enums are part of the disk format.
enum class ElementType : uint8_t { kFloat64 = 0, kFloat32 = 1 };
enum class Kind : uint8_t { kDense = 0, kSparse = 1 };

template <typename T>
inline constexpr ElementType kElementTypeOf =
    std::is_same_v<std::remove_const_t<T>, float> ? ElementType::kFloat32 : ElementType::kFloat64;

constexpr int64_t SizeOf(ElementType type) { return type == ElementType::kFloat32 ? 4 : 8; }
// The distance from 1 to the next number.
constexpr double EpsilonOf(ElementType type) {
  return type == ElementType::kFloat32 ? 0x1p-23 : 0x1p-52;
}
constexpr std::string_view NameOf(ElementType type) {
  return type == ElementType::kFloat32 ? "float32" : "float64";
}
constexpr std::string_view NameOf(Kind kind) { return kind == Kind::kSparse ? "sparse" : "dense"; }

// Calls a template lambda with the C++ type: `WithElement(type, [&]<typename T>() { ... })`.
template <typename Body>
decltype(auto) WithElement(ElementType type, const Body& body) {
  if (type == ElementType::kFloat32) return body.template operator()<float>();
  return body.template operator()<double>();
}

}  // namespace cuboid
