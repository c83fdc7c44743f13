#include "formats/assemble/npy_header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/geometry.h"
#include "core/base/string_format.h"
#include "formats/base/exact_integers.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"
#include "formats/base/words.h"

namespace cuboid::formats {
namespace {

struct Float16 {
  uint16_t bits;

  explicit operator double() const {
    const int exponent = bits >> 10 & 0x1f;
    const int fraction = bits & 0x3ff;
    double size =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 0x1f)
      size = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return bits >= 0x8000 ? -size : size;
  }
};

template <typename Stored, typename T>
void DecodeAs(const char* raw, bool big_endian, std::span<T> values) {
  for (T& value : values) {
    std::array<char, sizeof(Stored)> bytes;
    std::memcpy(bytes.data(), raw, sizeof(Stored));
    if (big_endian) std::ranges::reverse(bytes);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here, sign and all.
    value = static_cast<T>(std::bit_cast<Stored>(bytes));
    raw += sizeof(Stored);
  }
}

template <typename Signed, typename T>
void DecodeEitherSign(const Dtype& dtype, const char* raw, std::span<T> values) {
  if (dtype.kind == 'i') {
    DecodeAs<Signed>(raw, dtype.big_endian, values);
  } else {
    DecodeAs<std::make_unsigned_t<Signed>>(raw, dtype.big_endian, values);
  }
}

template <typename T>
void DecodeIntegers(const Dtype& dtype, const char* raw, std::span<T> values) {
  if (dtype.bytes == 1) DecodeEitherSign<int8_t>(dtype, raw, values);
  if (dtype.bytes == 2) DecodeEitherSign<int16_t>(dtype, raw, values);
  if (dtype.bytes == 4) DecodeEitherSign<int32_t>(dtype, raw, values);
  if (dtype.bytes == 8) DecodeEitherSign<int64_t>(dtype, raw, values);
}

// `values` are what `raw` was decoded to.
template <typename Stored>
void RequireExact(const char* raw, bool big_endian, std::span<const double> values,
                  const DataFile& file) {
  for (size_t n = 0; n < values.size(); ++n) {
    if (std::abs(values[n]) < kExactIntegers) continue;
    Stored integer = 0;
    DecodeAs<Stored>(raw + n * sizeof(Stored), big_endian, std::span<Stored>(&integer, 1));
    if (FitsFloat64(integer)) continue;
    if (MayRound(file)) return;
    throw RoundedInteger(file, std::to_string(integer));
  }
}

// The header is a Python dictionary: {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }.
// Returns all that follows the key's colon.
std::string_view ValueOf(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(Format("'{}'", key)));
  return colon == std::string_view::npos ? "" : Trimmed(dictionary.substr(colon + 1));
}

std::optional<std::string_view> Enclosed(std::string_view text, char open, char close) {
  const size_t end = text.find(close, 1);
  if (!text.starts_with(open) || end == std::string_view::npos) return std::nullopt;
  return text.substr(1, end - 1);
}

Dtype ParseDtype(std::string_view descr, const DataFile& file) {
  const auto refuse = [&](std::string_view elements) {
    return FileError(file, Format("the array holds {} ({})", elements, Excerpt(descr)),
                     "save real numbers, for instance with array.astype(float)");
  };
  Dtype dtype{.big_endian = descr.starts_with('>')};
  const std::string_view code =
      descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
  if (code.starts_with('O')) throw refuse("Python objects");
  if (code.starts_with('c')) throw refuse("complex numbers");
  if (code.starts_with('M') || code.starts_with('m')) throw refuse("dates or durations");
  constexpr std::array<std::string_view, 12> kNumbers = {"f2", "f4", "f8", "i1", "i2", "i4",
                                                         "i8", "u1", "u2", "u4", "u8", "b1"};
  if (std::ranges::find(kNumbers, code) == kNumbers.end() && !code.starts_with('S') &&
      !code.starts_with('U')) {
    throw refuse("an unsupported type");
  }
  dtype.kind = code.front();
  dtype.bytes = ParseInteger(code.substr(1)).value_or(0);
  if (dtype.bytes <= 0 || dtype.bytes > 1024) throw refuse("strings");
  if (dtype.kind == 'U') dtype.bytes *= 4;
  return dtype;
}

std::optional<std::vector<int64_t>> ParseShape(std::string_view tuple) {
  std::string sides(tuple);
  std::ranges::replace(sides, ',', ' ');
  std::erase(sides, 'L');  // Python 2 wrote (3L, 4L)
  std::vector<int64_t> shape;
  for (std::string_view rest = sides; !Trimmed(rest).empty();) {
    shape.push_back(ParseInteger(TakeWord(rest)).value_or(-1));
    if (shape.back() < 0 || shape.back() > kMaxAxisLength) return std::nullopt;
  }
  return shape;
}

}  // namespace

std::string Dtype::Name() const {
  if (kind == 'b') return "bool";
  if (kind == 'f') return Format("float{}", 8 * bytes);
  return Format("{}int{}", kind == 'u' ? "u" : "", 8 * bytes);
}

void Dtype::Decode(const char* raw, std::span<double> values, const DataFile& file) const {
  if (kind != 'f') DecodeIntegers(*this, raw, values);
  if (kind == 'i' && bytes == 8) RequireExact<int64_t>(raw, big_endian, values, file);
  if (kind == 'u' && bytes == 8) RequireExact<uint64_t>(raw, big_endian, values, file);
  if (kind == 'f' && bytes == 2) DecodeAs<Float16>(raw, big_endian, values);
  if (kind == 'f' && bytes == 4) DecodeAs<float>(raw, big_endian, values);
  if (kind == 'f' && bytes == 8) DecodeAs<double>(raw, big_endian, values);
}

void Dtype::Decode(const char* raw, std::span<int64_t> values) const {
  DecodeIntegers(*this, raw, values);
}

NpyHeader ReadNpyHeader(ByteSource& bytes, const DataFile& file) {
  const auto take = [&](size_t size) {
    std::string taken = bytes.ReadString(size);
    if (taken.size() < size) throw FileError(file, "the file ends inside its NumPy header");
    return taken;
  };
  if (bytes.ReadString(kNpyMagic.size()) != kNpyMagic) {
    throw FileError(file, "this is not a NumPy array: it does not start with \\x93NUMPY");
  }
  const auto version = static_cast<uint8_t>(take(2).front());
  if (version < 1 || version > 3) {
    throw FileError(file, Format("version {} of NumPy's format is not supported", version));
  }
  const std::string size_bytes = take(version == 1 ? 2 : 4);
  uint32_t size = 0;
  std::memcpy(&size, size_bytes.data(), size_bytes.size());
  if (size > 1U << 20) throw FileError(file, "the NumPy header is damaged: it claims over 1 MiB");
  std::string dictionary = take(size);
  std::ranges::replace(dictionary, '"', '\'');

  if (ValueOf(dictionary, "descr").starts_with('[')) {
    throw FileError(file, "the array is structured: its elements have named fields",
                    "convert it with numpy.lib.recfunctions.structured_to_unstructured");
  }
  const auto descr = Enclosed(ValueOf(dictionary, "descr"), '\'', '\'');
  const auto tuple = Enclosed(ValueOf(dictionary, "shape"), '(', ')');
  const auto shape = tuple ? ParseShape(*tuple) : std::nullopt;
  const std::string_view order = ValueOf(dictionary, "fortran_order");
  if (!descr || !shape || (!order.starts_with("True") && !order.starts_with("False"))) {
    throw FileError(file, "the NumPy header is damaged: " + Excerpt(dictionary));
  }
  NpyHeader header{.dtype = ParseDtype(*descr, file),
                   .fortran_order = order.starts_with("True"),
                   .shape = *shape,
                   .data_offset = std::ssize(kNpyMagic) + 2 + std::ssize(size_bytes) + size};
  if (std::ranges::count(header.shape, 0) > 0) header.count = 0;
  for (const int64_t side : header.shape) {
    if (header.count > 0 && side > kMaxAxisLength / header.dtype.bytes / header.count) {
      throw FileError(file, "the NumPy header is damaged: no file can hold an array of its shape");
    }
    header.count *= side;
  }
  return header;
}

std::string EncodeNpyHeader(std::string_view descr, std::span<const int64_t> shape) {
  std::string sides;
  for (const int64_t side : shape) sides += Format("{}, ", side);
  std::string dictionary =
      Format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}", descr, sides);
  // Version 1.0, padded so that the elements are aligned.
  constexpr size_t kPrefixBytes = kNpyMagic.size() + 4;
  constexpr size_t kAlignment = 64;
  dictionary.append(kAlignment - 1 - (kPrefixBytes + dictionary.size()) % kAlignment, ' ');
  dictionary += '\n';
  const std::string version_and_size = {1, 0, static_cast<char>(dictionary.size() & 0xff),
                                        static_cast<char>(dictionary.size() >> 8)};
  return std::string(kNpyMagic) + version_and_size + dictionary;
}

}  // namespace cuboid::formats
