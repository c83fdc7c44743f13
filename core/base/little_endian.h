#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

// Numbers of a fixed width in stored bytes, where they need not be aligned.
namespace cuboid {

static_assert(std::endian::native == std::endian::little);

template <typename T>
void AppendFixed(const T& value, std::string& out) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// The n-th of an array that `bytes` begins with, and holds.
template <typename T>
T FixedAt(std::string_view bytes, size_t n) {
  T value;
  std::memcpy(&value, bytes.data() + n * sizeof value, sizeof value);
  return value;
}

template <typename T>
void SetFixedAt(std::string& bytes, size_t n, T value) {
  std::memcpy(bytes.data() + n * sizeof value, &value, sizeof value);
}

}  // namespace cuboid
