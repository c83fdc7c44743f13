#include "core/data/column_block.h"

#include <gtest/gtest.h>

#include <bit>
#include <functional>
#include <limits>
#include <random>

#include "core/base/error.h"

namespace cuboid {
namespace {

using enum Column::Type;

constexpr int64_t kColumnRows = 5000;

ColumnVector ColumnOf(Column::Type type, const std::function<Datum(int64_t)>& value_at) {
  ColumnBuilder builder(type);
  for (int64_t row = 0; row < kColumnRows; ++row) builder.Add(value_at(row));
  return builder.Finish();
}

std::shared_ptr<const std::string> Encoded(Column::Type type, const ColumnVector& column) {
  ColumnEncoder encoder(type);
  encoder.Add(column, {0, 7});
  encoder.Add(column, {7, kColumnRows});
  return std::make_shared<const std::string>(encoder.Finish());
}

// So that NaN equals itself, and -0 differs from 0.
Datum Bitwise(const Datum& datum) {
  const auto* number = std::get_if<double>(&datum);
  return number != nullptr ? Datum(std::bit_cast<int64_t>(*number)) : datum;
}

// Checks that they all come back.
double BitsPerValue(Column::Type type, const std::function<Datum(int64_t)>& value_at) {
  const ColumnVector column = ColumnOf(type, value_at);
  const auto bytes = Encoded(type, column);
  const ColumnBlock block(bytes, type, kColumnRows);
  ColumnVector decoded;
  for (const Range rows : {Range{0, kColumnRows}, Range{1023, 2050}, Range{4999, 5000}}) {
    block.Decode(rows, decoded);
    for (int64_t row = rows.begin; row < rows.end; ++row)
      EXPECT_EQ(Bitwise(decoded.At(row - rows.begin)), Bitwise(column.At(row))) << row;
  }
  return 8.0 * static_cast<double>(bytes->size()) / kColumnRows;
}

TEST(ColumnBlock, IntegersTakeTheBitsOfTheirSpread) {
  constexpr int64_t kLeast = std::numeric_limits<int64_t>::min();
  EXPECT_LT(BitsPerValue(kInteger, [](int64_t) { return kLeast; }), 0.2);
  EXPECT_LT(BitsPerValue(kInteger, [](int64_t n) { return (int64_t{1} << 60) + n; }), 3);
  EXPECT_LT(BitsPerValue(kTimestamp, [](int64_t n) { return (n * n % 1000 - 500) * 1'000'000; }),
            11);
  EXPECT_LT(BitsPerValue(kInteger, [](int64_t n) { return n % 2 == 0 ? kLeast : ~kLeast; }), 1.5);
  EXPECT_LT(BitsPerValue(kInteger, [](int64_t n) { return n > 0 ? n : kLeast; }), 64.1);
}

TEST(ColumnBlock, FloatsKeepEveryBit) {
  EXPECT_LT(BitsPerValue(kNumber, [](int64_t n) { return Real(n * n % 10) / 2; }), 4.5);
  EXPECT_LT(BitsPerValue(kNumber, [](int64_t n) { return Real(n * n % 4000 - 999) / 100; }), 12.5);
  EXPECT_LT(BitsPerValue(kNumber, [](int64_t n) { return (n % 2 == 0 ? 1 : -1) * (0x1p50 - 1); }),
            1.5);
  for (const double odd : {-0.0, 5e-324, 0.1 + 0.2, 1e300, std::numeric_limits<double>::quiet_NaN(),
                           -std::numeric_limits<double>::infinity()})
    EXPECT_LT(BitsPerValue(kNumber, [&](int64_t n) { return n == 4000 ? odd : Real(n); }), 64.1);
}

TEST(ColumnBlock, ATextIsStoredOnce) {
  EXPECT_LT(BitsPerValue(kText, [](int64_t n) { return std::string(n % 4 * 9, 'x') + "é"; }), 2.6);
  EXPECT_LT(BitsPerValue(kText, [](int64_t n) { return std::to_string(1000 + n); }), 36);
  EXPECT_THROW(Encoded(kText, ColumnOf(kText, [](int64_t) { return "\xc3"; })), Error);
}

TEST(ColumnBlock, NullsTakeABit) {
  const auto large = [](int64_t n) { return n % 3 < 2 ? Datum() : int64_t{1} << 40; };
  EXPECT_LT(BitsPerValue(kInteger, large), 1.5);
  for (const Column::Type type : {kNumber, kText, kDate})
    EXPECT_LT(BitsPerValue(type, [](int64_t) { return Datum(); }), 0.5);
}

TEST(ColumnBlock, DamageIsRefusedOrStaysInBounds) {
  const auto sound = Encoded(kText, ColumnOf(kText, [](int64_t n) {
                               return n % 5 == 0 ? Datum() : std::to_string(n * n % 300);
                             }));
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const auto bytes = std::make_shared<std::string>(*sound);
    (*bytes)[random() % bytes->size()] = static_cast<char>(random());
    if (trial % 10 == 0) bytes->resize(random() % bytes->size());
    try {
      for (const std::string_view text : ColumnBlock(bytes, kText, kColumnRows).Decode().texts)
        ASSERT_TRUE(text.begin() >= bytes->data() && text.end() <= bytes->data() + bytes->size());
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 200);
}

}  // namespace
}  // namespace cuboid
