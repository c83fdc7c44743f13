#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

// Text, eight bytes at a time in one register. A loop over a field's bytes ends in a mispredicted
// branch, which costs more than all the rest of the field; these have no branch.
namespace cuboid::formats {

static_assert(std::endian::native == std::endian::little);

inline uint64_t LoadEight(const char* text) {
  uint64_t bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes;
}

constexpr uint64_t Eightfold(uint8_t byte) { return 0x0101010101010101U * byte; }

// A mark is a byte's top bit. Only the first mark can be trusted.
constexpr uint64_t MarkZeros(uint64_t bytes) {
  return (bytes - Eightfold(1)) & ~bytes & Eightfold(0x80);
}
constexpr uint64_t MarkNonDigits(uint64_t bytes) {
  const uint64_t values = bytes ^ Eightfold('0');
  return ((values + Eightfold(0x80 - 10)) | values) & Eightfold(0x80);
}
// 8 if there is none.
constexpr int FirstMark(uint64_t marks) { return std::countr_zero(marks) / 8; }

// The number that the first `count` bytes spell, which must be 1 to 8 digits.
constexpr int64_t ValueOfDigits(uint64_t bytes, int count) {
  uint64_t value = (bytes & Eightfold(0x0f)) << (64 - 8 * count);
  value = (value * 10 + (value >> 8)) & 0x00ff00ff00ff00ff;
  value = (value * 100 + (value >> 16)) & 0x0000ffff0000ffff;
  return static_cast<int64_t>((value * 10'000 + (value >> 32)) & 0xffffffff);
}

}  // namespace cuboid::formats
