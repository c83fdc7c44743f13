#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

namespace cuboid {

// Numbers below 2^31 in few bits each, in bytes that something else owns (docs/storage.md).
//
// They come in frames, each of which is unpacked without the others. A frame counts its numbers
// from their least, and splits them into low bits, which are stored as they are, and a high part in
// unary. That is Rice's code for small numbers with rare large ones, and Elias and Fano's for
// those that ascend. The latter goes round in a circle here, to start again with each row.
class PackedArray {
 public:
  static constexpr int64_t kFrameSize = 1024;
  static constexpr int64_t kLimit = int64_t{1} << 31;
  // Numbers are unpacked this many at a time, whatever the width of the processor's vectors.
  static constexpr int64_t kLanes = 32;

  enum class HighParts : uint8_t { kNone = 0, kRice = 1, kEliasFano = 2 };
  struct Frame {
    uint32_t end;  // of its words, counted from the start of the first frame's
    uint32_t least;
    uint8_t low_bits;
    HighParts high_parts;
    uint16_t period;  // after which Elias and Fano's high parts start again
  };

  PackedArray() = default;
  // The bytes are aligned for words, and are trusted.
  PackedArray(const std::byte* bytes, int64_t size);
  // The array that `bytes` start with, unless unpacking it would go out of bounds.
  static std::optional<PackedArray> Checked(std::span<const std::byte> bytes, int64_t size);

  int64_t size() const { return size_; }
  int64_t frames() const { return std::ssize(frames_); }
  // Where its bytes end.
  const std::byte* end() const;

  // Gives how many numbers the frame has. `out` has room for that, rounded up to whole `kLanes`.
  int64_t Unpack(int64_t frame, uint32_t* out) const;
  // Whether each frame's first number is the `least` that it claims, as those that ascend have it.
  bool FramesStartAtLeast() const;
  // How many are less than `number`, if they do.
  int64_t Rank(int64_t number) const;

 private:
  int64_t SizeOfFrame(int64_t frame) const;
  std::span<const uint32_t> WordsOf(int64_t frame) const;
  bool IsSound(int64_t frame, int64_t most_words) const;

  int64_t size_ = 0;
  std::span<const Frame> frames_;
  const uint32_t* words_ = nullptr;
};

// Makes the bytes of one. The same numbers give the same bytes on every processor.
class ArrayPacker {
 public:
  explicit ArrayPacker(std::pmr::memory_resource& memory) : frames_(&memory), words_(&memory) {}

  // All but the last call add whole frames.
  void Add(std::span<const uint32_t> numbers);

  int64_t bytes() const;
  // Gives where they end.
  std::byte* CopyTo(std::byte* out) const;

 private:
  std::pmr::vector<PackedArray::Frame> frames_;
  std::pmr::vector<uint32_t> words_;
};

}  // namespace cuboid
