#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/geometry.h"
#include "core/base/little_endian.h"
#include "core/base/vectorised.h"
#include "core/data/packed_array.h"

namespace cuboid {

// Integers of 64 bits, in bytes that something else owns (docs/storage.md). They are counted from
// their least, in the widest step that meets them all, and packed. Those that would still be too
// far apart for that are left as they are.
class IntegerArray {
 public:
  // Adds whole words to `out`.
  static void Encode(std::span<const int64_t> integers, std::string& out);
  // Takes one off the front of `bytes`, which are aligned for words. Empty if it is damaged.
  static std::optional<IntegerArray> Take(std::string_view& bytes, int64_t size);

  // Fills `out` with `convert` of each of these.
  template <typename T>
  void Read(Range wanted, T* out, const auto& convert) const {
    if (step_ == kPlain) {
      for (int64_t n = wanted.begin; n < wanted.end; ++n)
        *out++ = convert(FixedAt<int64_t>(plain_, n));
      return;
    }
    std::array<uint32_t, PackedArray::kFrameSize> steps;
    for (int64_t at = wanted.begin; at < wanted.end;) {
      const int64_t skipped = at % PackedArray::kFrameSize;
      const int64_t unpacked = packed_.Unpack(at / PackedArray::kFrameSize, steps.data());
      const int64_t count = std::min(unpacked - skipped, wanted.end - at);
      Vectorised([=, least = least_, step = step_, from = steps.data() + skipped] {
        for (int64_t n = 0; n < count; ++n)
          out[n] = convert(static_cast<int64_t>(least + step * from[n]));
      });
      out += count;
      at += count;
    }
  }

 private:
  static constexpr uint64_t kPlain = 0;

  uint64_t least_ = 0;
  uint64_t step_ = kPlain;
  PackedArray packed_;
  std::string_view plain_;
};

}  // namespace cuboid
