#include "core/data/packed_array.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/base/geometry.h"
#include "core/base/vectorised.h"

namespace cuboid {
namespace {

using Frame = PackedArray::Frame;
using HighParts = PackedArray::HighParts;

constexpr int64_t kFrameSize = PackedArray::kFrameSize;
constexpr int64_t kLanes = PackedArray::kLanes;
constexpr int64_t kWordBits = 32;
// The low bits are so many that the unary codes take at most four bits a number, and one more.
constexpr int64_t kMostUnaryWords = 4 * kFrameSize / kWordBits + 1;

static_assert(sizeof(Frame) == 12);

// The n-th number is in lane n % kLanes. Each lane is a string of bits, of which every `kLanes`-th
// word is the next piece. So all lanes of a row are shifted alike.
int64_t LowWords(int64_t count, int64_t low_bits) {
  return CeilDiv(CeilDiv(count, kLanes) * low_bits, kWordBits) * kLanes;
}

uint32_t MaskOf(uint32_t bits) { return (uint32_t{1} << bits) - 1; }

// Unpacking

using EightPlaces = uint16_t __attribute__((vector_size(16)));
using EightWords = uint32_t __attribute__((vector_size(32)));

struct OnesOfBytes {
  alignas(EightPlaces) std::array<std::array<uint16_t, 8>, 256> places;
  std::array<uint8_t, 256> counts;
};
constexpr OnesOfBytes kOnes = [] {
  OnesOfBytes ones{};
  for (size_t byte = 0; byte < ones.counts.size(); ++byte) {
    for (uint16_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) ones.places[byte][ones.counts[byte]++] = bit;
    }
  }
  return ones;
}();

// Writes where the ones are, and up to eight entries more.
CUBOID_IN_LOOPS void FindOnes(std::span<const uint32_t> words, uint16_t* places) {
  EightPlaces passed{};
  for (const uint32_t word : words) {
#pragma GCC unroll 4
    for (int shift = 0; shift < kWordBits; shift += 8) {
      const uint32_t byte = word >> shift & 0xff;
      const EightPlaces found = std::bit_cast<EightPlaces>(kOnes.places[byte]) + passed;
      std::memcpy(places, &found, sizeof found);
      places += kOnes.counts[byte];
      passed += 8;
    }
  }
}

// Each is the number of zeros since the last one, or that of all so far modulo the period.
CUBOID_IN_LOOPS void ReadHighParts(const Frame& frame, std::span<const uint32_t> unary,
                                   int64_t count, uint16_t* __restrict high) {
  alignas(64) std::array<uint16_t, kLanes + kFrameSize + kLanes> room;
  uint16_t* const ones = &room[kLanes];
  FindOnes(unary, ones);
  std::fill_n(ones + count, kLanes, 0);
  const int64_t padded = CeilDiv(count, kLanes) * kLanes;
  if (frame.high_parts == HighParts::kRice) {
    ones[-1] = 0xffff;
    for (int64_t n = 0; n < padded; ++n) high[n] = static_cast<uint16_t>(ones[n] - ones[n - 1] - 1);
    return;
  }
  const uint16_t period = frame.period;
  uint16_t before = 0;
  if (std::has_single_bit(period)) {
    for (int64_t n = 0; n < padded; ++n, ++before)
      high[n] = static_cast<uint16_t>((ones[n] - before) & (period - 1));
    return;
  }
  // Barrett's reduction: the quotient is right, or too small by one. With a factor for each lane,
  // compilers find the instruction for the upper half of a product.
  alignas(64) std::array<uint16_t, kLanes> inverses;
  inverses.fill(static_cast<uint16_t>(0xffff / period));
  for (int64_t first = 0; first < padded; first += kLanes) {
    asm("" : "+m"(inverses));
    for (int64_t lane = 0; lane < kLanes; ++lane, ++before) {
      const auto zeros = static_cast<uint16_t>(ones[first + lane] - before);
      const auto rest =
          static_cast<uint16_t>(zeros - (uint32_t{zeros} * inverses[lane] >> 16) * period);
      high[first + lane] = std::min(rest, static_cast<uint16_t>(rest - period));
    }
  }
}

// out[n] = the frame's least + high[n] * 2^low_bits + the low bits. `high` may be null.
CUBOID_IN_LOOPS void AddLowBits(const Frame frame, const uint32_t* words, int64_t count,
                                const uint16_t* high, uint32_t* out) {
  static constexpr std::array<uint32_t, kLanes> kNoBits{};
  const uint32_t low_bits = frame.low_bits;
  if (low_bits == 0) words = kNoBits.data();
  for (uint32_t first = 0, bit = 0; first < count; first += kLanes, bit += low_bits) {
    const uint32_t* word = words + bit / kWordBits * kLanes;
    const uint32_t shift = bit % kWordBits;
    // Where the bits end in their first word, all that the second adds is masked off.
    const uint32_t* next = shift + low_bits > kWordBits ? word + kLanes : word;
    const uint32_t rest = std::min<uint32_t>(kWordBits - shift, kWordBits - 1);
#pragma GCC unroll 4
    for (int64_t lane = 0; lane < kLanes; lane += 8) {
      EightWords lower;
      EightWords upper;
      std::memcpy(&lower, word + lane, sizeof lower);
      std::memcpy(&upper, next + lane, sizeof upper);
      EightWords numbers = ((lower >> shift | upper << rest) & MaskOf(low_bits)) + frame.least;
      if (high != nullptr) {
        EightPlaces parts;
        std::memcpy(&parts, high + first + lane, sizeof parts);
        numbers += __builtin_convertvector(parts, EightWords) << low_bits;
      }
      std::memcpy(out + first + lane, &numbers, sizeof numbers);
    }
  }
}

CUBOID_IN_LOOPS void UnpackFrame(const Frame frame, std::span<const uint32_t> words, int64_t count,
                                 uint32_t* out) {
  if (frame.high_parts == HighParts::kNone) {
    AddLowBits(frame, words.data(), count, nullptr, out);
    return;
  }
  alignas(64) std::array<uint16_t, kFrameSize> high;
  ReadHighParts(frame, words.subspan(LowWords(count, frame.low_bits)), count, high.data());
  AddLowBits(frame, words.data(), count, high.data(), out);
}

// Packing

// The code that takes the fewest bits, but for its `end`.
CUBOID_IN_LOOPS Frame ChooseCode(std::span<const uint32_t> numbers) {
  const int64_t count = std::ssize(numbers);
  uint32_t least = numbers[0];
  uint32_t most = numbers[0];
  uint64_t sum = numbers[0];
  uint32_t descents = 0;
  for (int64_t n = 1; n < count; ++n) {
    least = std::min(least, numbers[n]);
    most = std::max(most, numbers[n]);
    sum += numbers[n];
    descents += numbers[n] < numbers[n - 1] ? 1 : 0;
  }
  // What the unary codes would count, if there were no low bits.
  const int64_t heights = static_cast<int64_t>(sum) - count * least;
  const int64_t steps = descents * (int64_t{most - least} + 1) + (numbers.back() - least);
  const int64_t total = std::min(heights, steps);
  const int low_bits = std::bit_width(static_cast<uint64_t>(total / count / 2));
  const int all_bits = std::bit_width(most - least);
  // High parts take time to unpack, and have to save a quarter of a bit each.
  if (count * (low_bits + 1) + (total >> low_bits) + count / 4 >= count * all_bits)
    return {0, least, static_cast<uint8_t>(all_bits), HighParts::kNone, 0};
  if (heights <= steps) return {0, least, static_cast<uint8_t>(low_bits), HighParts::kRice, 0};
  return {0, least, static_cast<uint8_t>(low_bits), HighParts::kEliasFano,
          static_cast<uint16_t>(((most - least) >> low_bits) + 1)};
}

// `heights` go on with zeros to the end of their last row, and `words` are zero.
CUBOID_IN_LOOPS void WriteLowBits(const uint32_t* __restrict heights, int64_t count, int low_bits,
                                  uint32_t* __restrict words) {
  const uint32_t mask = MaskOf(low_bits);
  for (int64_t first = 0, bit = 0; first < count; first += kLanes, bit += low_bits) {
    uint32_t* word = words + bit / kWordBits * kLanes;
    const auto shift = static_cast<uint32_t>(bit % kWordBits);
    for (int64_t lane = 0; lane < kLanes; ++lane)
      word[lane] |= (heights[first + lane] & mask) << shift;
    if (shift + low_bits <= kWordBits) continue;
    for (int64_t lane = 0; lane < kLanes; ++lane)
      word[kLanes + lane] = (heights[first + lane] & mask) >> (kWordBits - shift);
  }
}

// A zero comes before the `heights`, and `words` are zero. Gives how many it has used.
CUBOID_IN_LOOPS int64_t WriteHighParts(const Frame frame, const uint32_t* heights, int64_t count,
                                       uint32_t* words) {
  std::array<uint32_t, kFrameSize> lengths;
  const uint32_t relative = frame.high_parts == HighParts::kEliasFano ? ~uint32_t{0} : 0;
  for (int64_t n = 0; n < count; ++n) {
    const uint32_t high = heights[n] >> frame.low_bits;
    const uint32_t before = heights[n - 1] >> frame.low_bits & relative;
    lengths[n] = high - before + (high < before ? frame.period : 0) + 1;
  }
  // A byte for each bit, so that no store waits for the one before it.
  std::array<uint8_t, kMostUnaryWords * kWordBits> bits{};
  int64_t end = 0;
  for (int64_t n = 0; n < count; ++n) bits[(end += lengths[n]) - 1] = 1;
  const int64_t used = CeilDiv(end, kWordBits);
  for (int64_t at = 0; at < used * kWordBits; at += 8) {
    constexpr uint64_t kGatherBits = 0x0102'0408'1020'4080;
    uint64_t eight = 0;
    std::memcpy(&eight, &bits[at], sizeof eight);
    reinterpret_cast<uint8_t*>(words)[at / 8] = static_cast<uint8_t>(eight * kGatherBits >> 56);
  }
  return used;
}

using FrameWords = std::array<uint32_t, kFrameSize + kMostUnaryWords>;

// Its `end` is the number of its own words.
CUBOID_IN_LOOPS Frame PackFrame(std::span<const uint32_t> numbers, FrameWords& words) {
  Frame frame = ChooseCode(numbers);
  const int64_t count = std::ssize(numbers);
  alignas(64) std::array<uint32_t, kLanes + kFrameSize + kLanes> room;
  uint32_t* const heights = &room[kLanes];
  heights[-1] = 0;
  for (int64_t n = 0; n < count; ++n) heights[n] = numbers[n] - frame.least;
  std::fill_n(heights + count, kLanes, 0);
  int64_t used = LowWords(count, frame.low_bits);
  std::fill_n(words.begin(), std::max(used, kLanes), 0);
  WriteLowBits(heights, count, frame.low_bits, words.data());
  if (frame.high_parts != HighParts::kNone)
    used += WriteHighParts(frame, heights, count, &words[used]);
  frame.end = static_cast<uint32_t>(used);
  return frame;
}

}  // namespace

PackedArray::PackedArray(const std::byte* bytes, int64_t size)
    : size_(size),
      frames_(reinterpret_cast<const Frame*>(bytes), CeilDiv(size, kFrameSize)),
      words_(reinterpret_cast<const uint32_t*>(bytes + frames_.size_bytes())) {}

std::optional<PackedArray> PackedArray::Checked(std::span<const std::byte> bytes, int64_t size) {
  const int64_t left = std::ssize(bytes) - CeilDiv(size, kFrameSize) * int64_t{sizeof(Frame)};
  if (left < 0) return std::nullopt;
  const PackedArray array(bytes.data(), size);
  for (int64_t frame = 0; frame < array.frames(); ++frame) {
    if (!array.IsSound(frame, left / int64_t{sizeof(uint32_t)})) return std::nullopt;
  }
  return array;
}

bool PackedArray::IsSound(int64_t frame, int64_t most_words) const {
  const auto [end, least, low_bits, high_parts, period] = frames_[frame];
  const int64_t begin = frame > 0 ? frames_[frame - 1].end : 0;
  const int64_t unary_words = end - begin - LowWords(SizeOfFrame(frame), low_bits);
  if (end > most_words || low_bits >= kWordBits || high_parts > HighParts::kEliasFano ||
      (period > 0) != (high_parts == HighParts::kEliasFano) || unary_words < 0 ||
      unary_words > kMostUnaryWords)
    return false;
  if (high_parts == HighParts::kNone) return unary_words == 0;
  int64_t ones = 0;
  for (const uint32_t word : WordsOf(frame).last(unary_words)) ones += std::popcount(word);
  return ones == SizeOfFrame(frame);
}

int64_t PackedArray::SizeOfFrame(int64_t frame) const {
  return std::min(kFrameSize, size_ - frame * kFrameSize);
}

std::span<const uint32_t> PackedArray::WordsOf(int64_t frame) const {
  return {words_ + (frame > 0 ? frames_[frame - 1].end : 0), words_ + frames_[frame].end};
}

const std::byte* PackedArray::end() const {
  return reinterpret_cast<const std::byte*>(words_ + (frames_.empty() ? 0 : frames_.back().end));
}

int64_t PackedArray::Unpack(int64_t frame, uint32_t* out) const {
  const int64_t count = SizeOfFrame(frame);
  Vectorised([&] { UnpackFrame(frames_[frame], WordsOf(frame), count, out); });
  // A kernel runs until the next one is wanted, and the processor would not foresee that.
  constexpr size_t kLineWords = 16;
  const std::span next = frame + 1 < frames() ? WordsOf(frame + 1) : std::span<const uint32_t>();
  for (size_t n = 0; n < next.size(); n += kLineWords) __builtin_prefetch(&next[n], 0, 2);
  return count;
}

bool PackedArray::FramesStartAtLeast() const {
  std::array<uint32_t, kFrameSize> numbers;
  for (int64_t frame = 0; frame < frames(); ++frame) {
    Unpack(frame, numbers.data());
    if (numbers[0] != frames_[frame].least) return false;
  }
  return true;
}

int64_t PackedArray::Rank(int64_t number) const {
  const int64_t frame =
      std::ranges::lower_bound(frames_, number, {}, &Frame::least) - frames_.begin() - 1;
  if (frame < 0) return 0;
  std::array<uint32_t, kFrameSize> room;
  const std::span numbers(room.data(), Unpack(frame, room.data()));
  return frame * kFrameSize + (std::ranges::lower_bound(numbers, number) - numbers.begin());
}

void ArrayPacker::Add(std::span<const uint32_t> numbers) {
  FrameWords words;
  for (int64_t first = 0; first < std::ssize(numbers); first += kFrameSize) {
    const std::span part =
        numbers.subspan(first, std::min(kFrameSize, std::ssize(numbers) - first));
    Frame frame = Vectorised([&] { return PackFrame(part, words); });
    words_.insert(words_.end(), words.begin(), words.begin() + frame.end);
    frame.end = static_cast<uint32_t>(words_.size());
    frames_.push_back(frame);
  }
}

int64_t ArrayPacker::bytes() const {
  return static_cast<int64_t>(std::span(frames_).size_bytes() + std::span(words_).size_bytes());
}

std::byte* ArrayPacker::CopyTo(std::byte* out) const {
  out = std::ranges::copy(std::as_bytes(std::span(frames_)), out).out;
  return std::ranges::copy(std::as_bytes(std::span(words_)), out).out;
}

}  // namespace cuboid
