#include "core/data/label_page.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/little_endian.h"

namespace cuboid {
namespace {

// A page begins with 32-bit words: its size, one of these tags, and where each group starts.
constexpr uint32_t kIntegersTag = 0x49'4c'42'4c;  // "LBLI"
constexpr uint32_t kStringsTag = 0x53'4c'42'4c;   // "LBLS"
constexpr int64_t kPageHeaderWords = 2;

// A string's first number has the length of the shared prefix in these bits, if it is less than
// they can hold, and above them the length of the rest.
constexpr int kPrefixBits = 4;
constexpr uint64_t kLongPrefix = (1 << kPrefixBits) - 1;

size_t HeaderBytes(int64_t size) {
  return sizeof(uint32_t) * (kPageHeaderWords + CeilDiv(size, LabelPage::kGroupLabels));
}

[[noreturn]] void ThrowDamagedPage() {
  throw Error(ErrorCode::kStorage, "a page of labels is damaged");
}

// These write at `out`, where there is room, and give the end of what they wrote.
char* PutVarint(uint64_t number, char* out) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
  *out++ = static_cast<char>(number);
  return out;
}

// Integers wrap around, so any two have a difference.
char* PutDifference(int64_t before, int64_t label, char* out) {
  const uint64_t step = static_cast<uint64_t>(label) - static_cast<uint64_t>(before);
  return PutVarint((step << 1) ^ (0 - (step >> 63)), out);
}

char* PutDifference(std::string_view before, std::string_view label, char* out) {
  const uint64_t shared = std::ranges::mismatch(before, label).in2 - label.begin();
  label.remove_prefix(shared);
  out = PutVarint((label.size() << kPrefixBits) | std::min(shared, kLongPrefix), out);
  if (shared >= kLongPrefix) out = PutVarint(shared, out);
  return std::ranges::copy(label, out).out;
}

constexpr size_t kMostVarintBytes = 10;
size_t MostBytes(int64_t /*label*/) { return kMostVarintBytes; }
size_t MostBytes(std::string_view label) { return 2 * kMostVarintBytes + label.size(); }

template <typename T>
void AppendGroup(std::span<const T> labels, std::string& out) {
  const size_t start = out.size();
  size_t room = 0;
  for (const T& label : labels) room += MostBytes(label);
  out.resize(start + room);
  char* end = PutDifference(T{}, labels[0], &out[start]);
  for (size_t n = 1; n < labels.size(); ++n) end = PutDifference(labels[n - 1], labels[n], end);
  out.resize(end - out.data());
}

inline uint64_t TakeVarint(std::string_view& in) {
  uint64_t number = 0;
  for (int shift = 0; shift < 64 && !in.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(in.front());
    in.remove_prefix(1);
    number |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  ThrowDamagedPage();
}

void TakeDifference(std::string_view& in, int64_t& label) {
  const uint64_t zigzag = TakeVarint(in);
  label = static_cast<int64_t>(static_cast<uint64_t>(label) + ((zigzag >> 1) ^ (0 - (zigzag & 1))));
}

void TakeDifference(std::string_view& in, std::string& label) {
  const uint64_t lengths = TakeVarint(in);
  const uint64_t rest = lengths >> kPrefixBits;
  const uint64_t shared =
      (lengths & kLongPrefix) == kLongPrefix ? TakeVarint(in) : lengths & kLongPrefix;
  if (shared > label.size() || rest > in.size()) ThrowDamagedPage();
  label.erase(shared).append(in.substr(0, rest));
  in.remove_prefix(rest);
}

}  // namespace

std::string LabelPage::Encode(const Labels& labels, Range range) {
  std::string out(HeaderBytes(range.size()), '\0');
  SetFixedAt(out, 0, static_cast<uint32_t>(range.size()));
  SetFixedAt(out, 1, labels.are_strings() ? kStringsTag : kIntegersTag);
  labels.Visit([&]<typename T>(const std::vector<T>& values) {
    for (int64_t n = 0; n < range.size(); n += kGroupLabels) {
      SetFixedAt(out, kPageHeaderWords + n / kGroupLabels, static_cast<uint32_t>(out.size()));
      const int64_t count = std::min(kGroupLabels, range.size() - n);
      AppendGroup(std::span(values).subspan(range.begin + n, count), out);
    }
  });
  if (out.size() > std::numeric_limits<uint32_t>::max())
    throw Error(ErrorCode::kLimit, "a page of labels would take more than 4 GiB");
  out.shrink_to_fit();
  return out;
}

LabelPage::LabelPage(std::string_view bytes, bool are_strings, int64_t size)
    : bytes_(bytes), size_(size) {
  if (bytes.size() < HeaderBytes(size) || FixedAt<uint32_t>(bytes, 0) != size ||
      FixedAt<uint32_t>(bytes, 1) != (are_strings ? kStringsTag : kIntegersTag))
    ThrowDamagedPage();
}

template <typename T>
void LabelPage::Walk(Range range, const auto& visit) const {
  range = range.Intersect({0, size_});
  if (range.empty()) return;
  for (int64_t group = range.begin / kGroupLabels; group * kGroupLabels < range.end; ++group) {
    const auto start = FixedAt<uint32_t>(bytes_, kPageHeaderWords + group);
    if (start > bytes_.size()) ThrowDamagedPage();
    std::string_view in = bytes_.substr(start);
    T label{};
    const int64_t end = std::min((group + 1) * kGroupLabels, range.end);
    for (int64_t at = group * kGroupLabels; at < end; ++at) {
      TakeDifference(in, label);
      if (at >= range.begin) visit(at, std::as_const(label));
    }
  }
}

void LabelPage::Read(Range range, Labels& out) const {
  out.Visit([&]<typename T>(std::vector<T>& values) {
    Walk<T>(range, [&](int64_t /*position*/, const T& label) { values.push_back(label); });
  });
}

std::optional<int64_t> LabelPage::FindIn(Range range, const Label& label) const {
  std::optional<int64_t> found;
  std::visit(
      [&]<typename T>(const T& sought) {
        Walk<T>(range, [&](int64_t position, const T& other) {
          if (other == sought) found = position;
        });
      },
      label);
  return found;
}

int64_t LabelPage::Floor(const Label& label) const {
  const auto floor_in = [&](int64_t group, int64_t count) {
    int64_t floor = -1;
    std::visit(
        [&]<typename T>(const T& sought) {
          Walk<T>(Range{0, count}.Shifted(group * kGroupLabels),
                  [&](int64_t position, const T& other) {
                    if (other <= sought) floor = position;
                  });
        },
        label);
    return floor;
  };
  const auto groups = std::views::iota(int64_t{0}, CeilDiv(size_, kGroupLabels));
  const auto after =
      std::ranges::partition_point(groups, [&](int64_t group) { return floor_in(group, 1) >= 0; });
  return after == groups.begin() ? -1 : floor_in(*(after - 1), kGroupLabels);
}

}  // namespace cuboid
