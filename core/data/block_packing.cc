#include "core/data/block_packing.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory_resource>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/base/vectorised.h"
#include "core/data/packed_array.h"

namespace cuboid {
namespace {

template <typename T>
using WordFor = std::conditional_t<sizeof(T) == sizeof(uint64_t), uint64_t, uint32_t>;

template <typename T>
struct PackedValues {
  Encoding encoding;
  uint8_t fraction_bits;
  std::pmr::vector<T> dictionary;
  ArrayPacker numbers;

  int64_t bytes() const { return std::ssize(dictionary) * int64_t{sizeof(T)} + numbers.bytes(); }
};

// Adds the numbers that `encode(values, numbers)` gives for each frame, until it gives up.
template <typename T>
bool PackFrames(std::span<const T> values, ArrayPacker& packer, const auto& encode) {
  std::array<uint32_t, PackedArray::kFrameSize> numbers;
  for (size_t first = 0; first < values.size(); first += numbers.size()) {
    const std::span frame = values.subspan(first, std::min(numbers.size(), values.size() - first));
    if (!encode(frame, numbers.data())) return false;
    packer.Add({numbers.data(), frame.size()});
  }
  return true;
}

// Tells whether each value comes back from its multiple of `unit` with the same bits.
template <typename T>
CUBOID_IN_LOOPS bool ToMultiples(std::span<const T> values, T unit, uint32_t* __restrict numbers) {
  constexpr T kLimit = BlockHeader::kFixedPointBias;
  const T scale = 1 / unit;
  WordFor<T> changed = 0;
  for (size_t n = 0; n < values.size(); ++n) {
    const T scaled = values[n] * scale;
    const auto multiple = static_cast<int32_t>(std::abs(scaled) < kLimit ? scaled : 0);
    changed |= std::bit_cast<WordFor<T>>(static_cast<T>(multiple) * unit) ^
               std::bit_cast<WordFor<T>>(values[n]);
    numbers[n] = static_cast<uint32_t>(multiple + BlockHeader::kFixedPointBias);
  }
  return changed == 0;
}

template <typename T>
std::optional<PackedValues<T>> AsFixedPoint(std::span<const T> values, MemoryPool& pool) {
  int bits = 0;
  while (bits <= BlockHeader::kMostFractionBits) {
    PackedValues<T> packed{Encoding::kFixedPoint, static_cast<uint8_t>(bits),
                           std::pmr::vector<T>(&pool), ArrayPacker(pool)};
    // It starts again with as many bits as the first frame that fails needs.
    const auto encode = [&](std::span<const T> frame, uint32_t* numbers) {
      const auto fits = [&] {
        const T unit = std::ldexp(T{1}, -bits);
        return Vectorised([&] { return ToMultiples(frame, unit, numbers); });
      };
      while (bits <= BlockHeader::kMostFractionBits && !fits()) ++bits;
      return bits == packed.fraction_bits;
    };
    if (PackFrames(values, packed.numbers, encode)) return packed;
  }
  return std::nullopt;
}

// The values that come first get the smallest numbers, and are mostly the frequent ones.
template <typename T>
std::optional<PackedValues<T>> AsDictionary(std::span<const T> values, MemoryPool& pool) {
  // It stays in the first-level cache while a kernel runs, if all of it is used at all.
  constexpr size_t kMostEntries = 4096;
  constexpr int kSlotBits = 14;
  constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
  PackedValues<T> packed{Encoding::kDictionary, 0, std::pmr::vector<T>(&pool), ArrayPacker(pool)};
  std::pmr::vector<T>& entries = packed.dictionary;
  std::array<uint16_t, 1 << kSlotBits> slots{};  // each entry's place plus one, by its hash
  const auto encode = [&](std::span<const T> frame, uint32_t* numbers) {
    for (const T& value : frame) {
      const auto bits = uint64_t{std::bit_cast<WordFor<T>>(value)};
      size_t slot = (bits ^ bits >> 32) * kGoldenRatio >> (64 - kSlotBits);
      while (slots[slot] != 0 && std::bit_cast<WordFor<T>>(entries[slots[slot] - 1]) != bits)
        slot = (slot + 1) % slots.size();
      if (slots[slot] == 0) {
        if (entries.size() == kMostEntries) return false;
        entries.push_back(value);
        slots[slot] = static_cast<uint16_t>(entries.size());
      }
      *numbers++ = slots[slot] - 1;
    }
    return true;
  };
  if (!PackFrames(values, packed.numbers, encode)) return std::nullopt;
  return packed;
}

// Empty if they are best left plain.
template <typename T>
std::optional<PackedValues<T>> PackValues(std::span<const T> values, MemoryPool& pool) {
  std::optional<PackedValues<T>> best = AsFixedPoint(values, pool);
  // A dictionary is slower both ways, and can save little on less than a byte a value.
  if (best && best->bytes() <= std::ssize(values)) return best;
  if (auto listed = AsDictionary(values, pool);
      listed && (!best || listed->bytes() < best->bytes()))
    best = std::move(listed);
  if (best && best->bytes() > std::ssize(values) * int64_t{sizeof(T)} * 3 / 4) best.reset();
  return best;
}

// None, if they are packed already.
std::vector<ArrayPacker> PackIndices(const Block& block, MemoryPool& pool) {
  std::vector<ArrayPacker> packers;
  if (block.header().packs_indices()) return packers;
  const auto [columns, offsets, row_ids] = block.stored_indices();
  for (const StoredArray<uint32_t>& array : {columns, offsets, row_ids})
    packers.emplace_back(pool).Add({array.plain, static_cast<size_t>(array.size)});
  return packers;
}

template <typename T>
Block PackAs(const Block& block, MemoryPool& pool) {
  const std::optional values = PackValues(block.mutable_values<const T>(), pool);
  const std::vector<ArrayPacker> indices = PackIndices(block, pool);
  if (!values && indices.empty()) return block;

  BlockHeader header = block.header();
  header.encoding = values ? values->encoding : Encoding::kPackedIndices;
  if (values) {
    header.fraction_bits = values->fraction_bits;
    header.dictionary_size = static_cast<uint32_t>(values->dictionary.size());
    header.packed_value_bytes = values->bytes();
  }
  for (const ArrayPacker& array : indices) header.packed_index_bytes += array.bytes();
  if (!LooksPacked(header.block_bytes() / 7 * 8, header.cells, header.type)) return block;

  const Buffer packed = pool.Allocate(header.block_bytes());
  const auto [head, own_indices] = block.pieces();
  const auto append = [](std::span<const std::byte> bytes, std::byte* out) {
    return std::ranges::copy(bytes, out).out;
  };
  std::byte* out = append(std::as_bytes(std::span(&header, 1)), packed.data());
  out = values ? values->numbers.CopyTo(append(std::as_bytes(std::span(values->dictionary)), out))
               : append(head.subspan(sizeof header), out);
  if (indices.empty()) append(own_indices, out);
  for (const ArrayPacker& array : indices) out = array.CopyTo(out);
  return Block::FromBuffer(packed);
}

}  // namespace

Block PackBlock(const Block& block, MemoryPool& pool) {
  if (block.kind() == Kind::kDense || block.header().packs_values() ||
      !Range{kFewestPackedCells, PackedArray::kLimit}.Contains(block.cells()))
    return block;
  return WithElement(block.type(), [&]<typename T>() { return PackAs<T>(block, pool); });
}

}  // namespace cuboid
