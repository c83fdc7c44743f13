#include "core/data/integer_array.h"

#include <memory_resource>
#include <numeric>

namespace cuboid {
namespace {

// The greatest that divides each one's distance from `least`.
uint64_t WidestStep(std::span<const int64_t> integers, uint64_t least) {
  uint64_t step = 0;
  for (const uint64_t integer : integers) {
    if (step == 0 || (integer - least) % step != 0) step = std::gcd(step, integer - least);
    if (step == 1) break;
  }
  return std::max<uint64_t>(step, 1);
}

void PackSteps(std::span<const int64_t> integers, uint64_t least, uint64_t step,
               ArrayPacker& packer) {
  std::array<uint32_t, PackedArray::kFrameSize> steps;
  while (!integers.empty()) {
    const size_t count = std::min(integers.size(), steps.size());
    for (size_t n = 0; n < count; ++n) {
      const uint64_t distance = integers[n] - least;
      steps[n] = static_cast<uint32_t>(step == 1 ? distance : distance / step);
    }
    packer.Add({steps.data(), count});
    integers = integers.subspan(count);
  }
}

}  // namespace

void IntegerArray::Encode(std::span<const int64_t> integers, std::string& out) {
  const auto [lowest, highest] = std::ranges::minmax(integers);
  const auto least = static_cast<uint64_t>(lowest);
  const uint64_t step = WidestStep(integers, least);
  ArrayPacker packer(*std::pmr::new_delete_resource());
  const bool fits = (highest - least) / step < PackedArray::kLimit;
  if (fits) PackSteps(integers, least, step, packer);
  if (!fits || sizeof least + packer.bytes() >= integers.size_bytes()) {
    AppendFixed(kPlain, out);
    out.append(reinterpret_cast<const char*>(integers.data()), integers.size_bytes());
    return;
  }
  AppendFixed(step, out);
  AppendFixed(least, out);
  const size_t start = out.size();
  out.resize(start + packer.bytes());
  packer.CopyTo(reinterpret_cast<std::byte*>(out.data() + start));
}

std::optional<IntegerArray> IntegerArray::Take(std::string_view& bytes, int64_t size) {
  if (bytes.size() < 2 * sizeof(uint64_t)) return std::nullopt;
  IntegerArray array;
  array.step_ = FixedAt<uint64_t>(bytes, 0);
  if (array.step_ == kPlain) {
    array.plain_ = bytes.substr(sizeof(uint64_t), size * sizeof(int64_t));
    if (array.plain_.size() != size * sizeof(int64_t)) return std::nullopt;
    bytes.remove_prefix(sizeof(uint64_t) + array.plain_.size());
    return array;
  }
  array.least_ = FixedAt<uint64_t>(bytes, 1);
  bytes.remove_prefix(2 * sizeof(uint64_t));
  const std::span rest = std::as_bytes(std::span(bytes));
  const std::optional<PackedArray> packed = PackedArray::Checked(rest, size);
  if (!packed) return std::nullopt;
  array.packed_ = *packed;
  bytes.remove_prefix(packed->end() - rest.data());
  return array;
}

}  // namespace cuboid
