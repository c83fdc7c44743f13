#include "core/data/column_block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/base/bounds.h"
#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

struct ColumnHeader {
  static constexpr uint8_t kRawBits = 255;

  uint32_t rows = 0;
  std::array<char, 4> tag{'C', 'O', 'L', 'B'};
  Column::Type type = Column::Type::kNumber;
  uint8_t has_nulls = 0;
  uint8_t decimals = 0;  // of floats, or `kRawBits`
  uint8_t unused = 0;
  uint32_t dictionary_size = 0;
};

constexpr std::array kDecimalScales = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};
constexpr double kDecimalLimit = 0x1p50;

// A cast would not be vectorised, since AVX2 has none from 64 bits. Near 1.5 × 2^52, a float's bits
// count in ones.
CUBOID_IN_LOOPS double DecimalAsFloat(uint64_t decimal) {
  constexpr double kBias = 0x1.8p52;
  return std::bit_cast<double>(std::bit_cast<uint64_t>(kBias) + decimal) - kBias;
}

Error DamagedColumn(std::string_view fault) {
  return {ErrorCode::kStorage, Format("a block of a table is damaged: {}", fault)};
}

IntegerArray TakeIntegers(std::string_view& bytes, int64_t size) {
  const std::optional<IntegerArray> array = IntegerArray::Take(bytes, size);
  if (!array) throw DamagedColumn("its numbers cannot be read");
  return *array;
}

// With no early exit, it is vectorised.
bool HasOnlyAscii(std::string_view text) {
  uint8_t bits = 0;
  for (const char byte : text) bits |= static_cast<uint8_t>(byte);
  return bits < 0x80;
}

// The integer that gives the very same bits when it is divided by `scale`, if there is one.
std::optional<int64_t> AsDecimal(int64_t bits, double scale) {
  const double scaled = std::bit_cast<double>(bits) * scale;
  if (!(std::abs(scaled) < kDecimalLimit)) return std::nullopt;
  const auto integer = static_cast<int64_t>(scaled + std::copysign(0.5, scaled));
  if (std::bit_cast<int64_t>(static_cast<double>(integer) / scale) != bits) return std::nullopt;
  return integer;
}

// Puts decimals in the place of the floats' bits if all of them are short ones, and tells how many
// digits follow their point.
uint8_t MakeDecimal(std::vector<int64_t>& floats) {
  std::vector<int64_t> decimals;
  decimals.reserve(floats.size());
  for (size_t digits = 0; digits < kDecimalScales.size(); ++digits, decimals.clear()) {
    for (const int64_t bits : floats) {
      const std::optional<int64_t> decimal = AsDecimal(bits, kDecimalScales[digits]);
      if (!decimal) break;
      decimals.push_back(*decimal);
    }
    if (decimals.size() < floats.size()) continue;
    floats = std::move(decimals);
    return static_cast<uint8_t>(digits);
  }
  return ColumnHeader::kRawBits;
}

}  // namespace

ColumnBlock::ColumnBlock(std::string_view bytes, std::shared_ptr<const void> owner,
                         Column::Type type, int64_t rows)
    : bytes_(bytes), owner_(std::move(owner)), type_(type), rows_(rows) {
  if (bytes.size() < sizeof(ColumnHeader)) throw DamagedColumn("it is cut short");
  const auto header = FixedAt<ColumnHeader>(bytes, 0);
  decimals_ = header.decimals;
  if (header.tag != ColumnHeader().tag || header.type != type || header.rows != rows ||
      !IsBetween(rows, 1, kMostRows) || header.dictionary_size > rows ||
      (header.dictionary_size > 0) != (type == Column::Type::kText) ||
      (decimals_ >= kDecimalScales.size() && decimals_ != ColumnHeader::kRawBits))
    throw DamagedColumn("its header does not fit its place");
  bytes.remove_prefix(sizeof header);
  if (header.has_nulls != 0) present_ = TakeIntegers(bytes, rows);
  values_ = TakeIntegers(bytes, rows);
  if (type == Column::Type::kText) {
    ReadDictionary(bytes, header.dictionary_size);
  } else if (!bytes.empty()) {
    throw DamagedColumn("its numbers end too soon");
  }
}

void ColumnBlock::ReadDictionary(std::string_view bytes, int64_t size) {
  std::vector<int64_t> lengths(size);
  TakeIntegers(bytes, size).Read({0, size}, lengths.data(), std::identity());
  const bool is_ascii = HasOnlyAscii(bytes);
  dictionary_.reserve(size);
  for (const int64_t length : lengths) {
    if (!IsBetween(length, 0, std::ssize(bytes))) throw DamagedColumn("its texts are cut short");
    const std::string_view text = dictionary_.emplace_back(bytes.data(), length);
    if (!is_ascii && !HasOnlyAscii(text) && !IsUtf8(text))
      throw DamagedColumn("a text is not UTF-8");
    bytes.remove_prefix(length);
    longest_text_bytes_ = std::max(longest_text_bytes_, length);
  }
  if (!bytes.empty()) throw DamagedColumn("its texts end too soon");
}

void ColumnBlock::DecodeValues(Range rows, int64_t* out) const {
  values_.Read(rows, out, std::identity());
}

void ColumnBlock::DecodeValues(Range rows, double* out) const {
  if (decimals_ == ColumnHeader::kRawBits) {
    values_.Read(rows, out, [](int64_t bits) { return std::bit_cast<double>(bits); });
    return;
  }
  values_.Read(rows, out, [scale = kDecimalScales[decimals_]](int64_t decimal) {
    return DecimalAsFloat(decimal) / scale;
  });
}

void ColumnBlock::DecodeValues(Range rows, std::string_view* out) const {
  values_.Read(rows, out, [dictionary = std::span(dictionary_)](uint64_t place) {
    if (place >= dictionary.size()) throw DamagedColumn("a text is not in its dictionary");
    return dictionary[place];
  });
}

void ColumnBlock::Decode(Range rows, ColumnVector& out) const {
  out.present.resize(present_ ? rows.size() : 0);
  if (present_)
    present_->Read(rows, out.present.data(), [](int64_t bit) -> uint8_t { return bit & 1; });
  WithValueType(type_, [&]<typename T>() {
    out.values<T>().resize(rows.size());
    DecodeValues(rows, out.values<T>().data());
  });
  if (type_ == Column::Type::kText) out.text_owner = owner_;
}

ColumnVector ColumnBlock::Decode() const {
  ColumnVector column;
  Decode({0, rows_}, column);
  return column;
}

void ColumnEncoder::Add(const ColumnVector& column, Range rows) {
  const int64_t shift = std::ssize(values_) - rows.begin;
  for (int64_t row = rows.begin; !column.present.empty() && row < rows.end; ++row) {
    if (column.IsNull(row)) nulls_.push_back(row + shift);
  }
  values_.resize(values_.size() + rows.size());
  WithValueType(type_, [&]<typename T>() {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const T& value = column.values<T>()[row];
      if constexpr (std::is_same_v<T, std::string_view>) {
        values_[row + shift] = PlaceOf(column.IsNull(row) ? "" : value);
      } else {
        values_[row + shift] = std::bit_cast<int64_t>(value);
      }
    }
  });
}

std::string_view ColumnEncoder::TextAt(size_t place) const {
  const int64_t begin = place > 0 ? text_ends_[place - 1] : 0;
  return {texts_.data() + begin, texts_.data() + text_ends_[place]};
}

uint32_t& ColumnEncoder::SlotOf(std::string_view text) {
  for (size_t probe = std::hash<std::string_view>()(text);; ++probe) {
    uint32_t& slot = slots_[probe & (slots_.size() - 1)];
    if (slot == 0 || TextAt(slot - 1) == text) return slot;
  }
}

int64_t ColumnEncoder::PlaceOf(std::string_view text) {
  if (2 * text_ends_.size() >= slots_.size()) {
    slots_.assign(std::max<size_t>(4 * slots_.size(), 16), 0);
    for (uint32_t place = 0; place < text_ends_.size(); ++place) SlotOf(TextAt(place)) = place + 1;
  }
  uint32_t& slot = SlotOf(text);
  if (slot == 0) {
    if (!HasOnlyAscii(text) && !IsUtf8(text))
      throw Error(ErrorCode::kArgument, "a table cannot hold a text that is not UTF-8");
    text_ends_.push_back(std::ssize(texts_ += text));
    slot = static_cast<uint32_t>(text_ends_.size());
  }
  return slot - 1;
}

// With a neighbour's value, which takes no more bits than the others.
void ColumnEncoder::CoverNulls() {
  int64_t first = 0;
  while (first < std::ssize(nulls_) && nulls_[first] == first) ++first;
  const int64_t leading = first < std::ssize(values_) ? values_[first] : 0;
  for (const int64_t row : nulls_) values_[row] = row > 0 ? values_[row - 1] : leading;
}

std::string ColumnEncoder::Finish() {
  CoverNulls();
  std::string out;
  AppendFixed(
      ColumnHeader{.rows = static_cast<uint32_t>(values_.size()),
                   .type = type_,
                   .has_nulls = nulls_.empty() ? uint8_t{0} : uint8_t{1},
                   .decimals = type_ == Column::Type::kNumber ? MakeDecimal(values_) : uint8_t{0},
                   .dictionary_size = static_cast<uint32_t>(text_ends_.size())},
      out);
  if (!nulls_.empty()) {
    std::vector<int64_t> present(values_.size(), 1);
    for (const int64_t row : nulls_) present[row] = 0;
    IntegerArray::Encode(present, out);
  }
  IntegerArray::Encode(values_, out);
  if (type_ == Column::Type::kText) {
    std::adjacent_difference(text_ends_.begin(), text_ends_.end(), text_ends_.begin());
    IntegerArray::Encode(text_ends_, out);
    out += texts_;
  }
  *this = ColumnEncoder(type_);
  return out;
}

}  // namespace cuboid
