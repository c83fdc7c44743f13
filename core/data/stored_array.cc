#include "core/data/stored_array.h"

#include <array>
#include <cstring>
#include <type_traits>
#include <utility>

#include "core/base/vectorised.h"
#include "core/data/block_header.h"

namespace cuboid {
namespace {

template <typename T>
void ToValues(std::span<const uint32_t> numbers, const T* __restrict dictionary, T unit,
              T* __restrict out) {
  if (dictionary != nullptr) {
    std::ranges::transform(numbers, out, [=](uint32_t place) { return dictionary[place]; });
    return;
  }
  Vectorised([=] {
    for (size_t n = 0; n < numbers.size(); ++n)
      out[n] =
          static_cast<T>(static_cast<int32_t>(numbers[n] - BlockHeader::kFixedPointBias)) * unit;
  });
}

}  // namespace

template <typename T>
void StoredArray<T>::Widen(Range frames, T* out) const {
  for (int64_t frame = frames.begin; frame < frames.end; ++frame) {
    if constexpr (std::is_same_v<T, uint32_t>) {
      out += packed.Unpack(frame, out);
    } else {
      alignas(MemoryPool::kAlignment) std::array<uint32_t, PackedArray::kFrameSize> room;
      const std::span<const uint32_t> numbers(room.data(), packed.Unpack(frame, room.data()));
      ToValues(numbers, dictionary, unit, out);
      out += numbers.size();
    }
  }
}

template <typename T>
void ArrayReader<T>::Hold(Range range) {
  constexpr int64_t kFrame = PackedArray::kFrameSize;
  constexpr int64_t kLanes = PackedArray::kLanes;
  const int64_t fresh = range.begin / kFrame * kFrame;
  const Range kept = held_.Contains(range.begin) ? Range{range.begin / kLanes * kLanes, held_.end}
                                                 : Range{fresh, fresh};
  const Range frames{kept.end / kFrame, CeilDiv(range.end, kFrame)};
  const Range held{kept.begin, frames.end * kFrame};
  const auto bytes = static_cast<size_t>(held.size()) * sizeof(T);
  Buffer outgrown;
  const T* from = kept.empty() ? nullptr : room() + (kept.begin - held_.begin);
  if (room_.size() < bytes)
    outgrown = std::exchange(room_, pool_->Allocate(bytes + kFrame * sizeof(T)));
  if (from != nullptr) std::memmove(room(), from, kept.size() * sizeof(T));
  array_.Widen(frames, room() + kept.size());
  held_ = held;
}

template struct StoredArray<uint32_t>;
template struct StoredArray<float>;
template struct StoredArray<double>;
template class ArrayReader<uint32_t>;
template class ArrayReader<float>;
template class ArrayReader<double>;

}  // namespace cuboid
