#include "core/data/block_packing.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <random>
#include <set>
#include <vector>

#include "core/base/error.h"
#include "core/data/block_check.h"
#include "core/data/sparse_builder.h"
#include "core/data/strips.h"

namespace cuboid {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using Words = std::vector<uint32_t>;

Words PackedWords(const Words& numbers) {
  ArrayPacker packer(*std::pmr::new_delete_resource());
  packer.Add(numbers);
  Words words(packer.bytes() / sizeof(uint32_t));
  packer.CopyTo(reinterpret_cast<std::byte*>(words.data()));
  return words;
}

// Bit by bit, as docs/storage.md puts it.
Words AsDocumented(const Words& words, size_t size) {
  const uint32_t* data = words.data() + 3 * ((size + 1023) / 1024);
  Words numbers;
  for (size_t frame = 0; numbers.size() < size; ++frame) {
    const uint32_t* own = data + (frame > 0 ? words[3 * frame - 3] : 0);
    const uint32_t bits = words[3 * frame + 2] & 0xff;
    const uint32_t code = words[3 * frame + 2] >> 8 & 0xff;
    const uint32_t period = words[3 * frame + 2] >> 16;
    const size_t count = std::min<size_t>(1024, size - numbers.size());
    const uint32_t* unary = own + ((count + 31) / 32 * bits + 31) / 32 * 32;
    for (uint32_t n = 0, at = 0, high = 0; n < count; ++n) {
      uint32_t low = 0;
      for (uint32_t bit = 0, place = n / 32 * bits; bit < bits; ++bit, ++place)
        low |= (own[place / 32 * 32 + n % 32] >> place % 32 & 1) << bit;
      uint32_t zeros = 0;
      for (; code != 0 && (unary[at / 32] >> at % 32 & 1) == 0; ++at) ++zeros;
      ++at;
      high = code == 2 ? (high + zeros) % period : zeros;
      numbers.push_back(words[3 * frame + 1] + (high << bits) + low);
    }
  }
  return numbers;
}

TEST(PackedArray, OfOneNumberRepeatedIsOnlyAHeader) {
  EXPECT_THAT(PackedWords(Words(1000, 7)), ElementsAre(0, 7, 0));
}

TEST(PackedArray, ComesBackAndIsAsDocumented) {
  std::mt19937 random(1);
  std::set<uint32_t> codes;
  for (int n = 0; n < 620; ++n) {
    const uint32_t mask = (uint32_t{2} << n % 31) - 1;
    const uint32_t step = 1 + (mask >> random() % 16);
    uint32_t last = 0;
    const std::array<std::function<uint32_t()>, 4> draws{
        [&] { return random() & mask; },
        [&] { return random() % 200 == 0 ? random() & mask : random() % 3; },
        [&] { return last = (last + random() % step) % (mask / 4 * 3 + 1); },
        [&] { return last = std::min<uint64_t>(last + random() % step / 1024, mask); }};
    Words numbers(n % 5 == 0 ? 1024 * (n % 3) : random() % 2500);
    std::ranges::generate(numbers, draws.at(n % 4));

    const Words words = PackedWords(numbers);
    ASSERT_EQ(AsDocumented(words, numbers.size()), numbers) << n;
    const auto array = PackedArray::Checked(std::as_bytes(std::span(words)), std::ssize(numbers));
    ASSERT_TRUE(array) << n;
    Words back(numbers.size() + PackedArray::kLanes);
    StoredArray<uint32_t>{array->size(), nullptr, *array}.Widen({0, array->frames()}, back.data());
    back.resize(numbers.size());
    ASSERT_EQ(back, numbers) << n;
    if (!words.empty()) codes.insert(words[2] >> 8 & 0xff);
  }
  EXPECT_THAT(codes, ElementsAre(0, 1, 2));
}

class BlockPacking : public testing::Test {
 protected:
  using Draw = std::function<double()>;

  // About so many cells, spread evenly.
  template <typename T = double>
  Block RandomBlock(Shape shape, int64_t cells, const Draw& draw) {
    std::geometric_distribution<int64_t> gap(Real(cells) / shape.area());
    SparseBuilder<T> builder(shape, pool_);
    for (int64_t at = gap(random_); at < shape.rows * shape.cols; at += 1 + gap(random_))
      builder.Add(at / shape.cols, at % shape.cols, static_cast<T>(draw()));
    return std::move(builder).Finish();
  }
  Draw OneOf(const std::vector<double>& values) {
    return [this, values] { return values[random_() % values.size()]; };
  }
  Draw Stars() { return OneOf({1, 2, 3, 4, 5}); }
  Draw Reals() {
    return [this] { return std::generate_canonical<double, 53>(random_); };
  }

  static std::vector<std::byte> BytesOf(const Block& block) {
    const Buffer buffer = block.buffer();
    return {buffer.bytes().begin(), buffer.bytes().end()};
  }
  Block Widened(const Block& block) { return block.PlainRows({0, block.shape().rows}, pool_); }
  double BytesPerCell(const Block& block) {
    return Real(PackBlock(block, pool_).bytes()) / Real(block.cells());
  }

  MemoryPool pool_;
  std::mt19937_64 random_{1};
};

TEST_F(BlockPacking, KeepsEveryBit) {
  using Limits = std::numeric_limits<double>;
  const std::vector<std::pair<Draw, Encoding>> cases{
      {OneOf({1}), Encoding::kFixedPoint},
      {OneOf({-2.5, -0.25, 0, 3}), Encoding::kFixedPoint},
      {[this] { return random_() % 3000 == 0 ? 0.5 : 1; }, Encoding::kFixedPoint},
      {OneOf({0.0, -0.0, 1}), Encoding::kDictionary},
      {OneOf({1, 0x1p30, -0x1p30, 0x1p31, 0x1p60}), Encoding::kDictionary},
      {OneOf({1, 1e3, 1e6}), Encoding::kDictionary},
      {OneOf({std::nan("1"), -std::nan("0x7000000000"), Limits::infinity(), Limits::denorm_min()}),
       Encoding::kDictionary},
      {Reals(), Encoding::kPackedIndices}};
  for (const Shape shape : {Shape{300, 400}, {1, 50'000}, {40'000, 2}, {100'000, 500}}) {
    for (const auto& [draw, encoding] : cases) {
      for (const Block& plain :
           {RandomBlock(shape, 9000, draw), RandomBlock<float>(shape, 9000, draw)}) {
        const Block packed = Block::FromBuffer(PackBlock(plain, pool_).buffer());
        ASSERT_EQ(packed.header().encoding, encoding);
        ASSERT_NO_THROW(CheckBlock(packed.buffer()));
        ASSERT_EQ(BytesOf(Widened(packed)), BytesOf(plain));
        packed.sparse<void>();
        WithElement(packed.type(), [&]<typename T>() { packed.mutable_values<const T>(); });
        ASSERT_EQ(BytesOf(Widened(packed)), BytesOf(plain));
      }
    }
  }
}

TEST_F(BlockPacking, TakesAFifthOfTheBytesForRatings) {
  EXPECT_LT(BytesPerCell(RandomBlock({16'384, 100'000}, 245'760, Stars())), 2.3);
  EXPECT_LT(BytesPerCell(RandomBlock({4096, 65'536}, 750'000, Stars())), 1.8);
}

TEST_F(BlockPacking, LeavesPlainWhatWouldGainLittle) {
  EXPECT_FALSE(PackBlock(RandomBlock({20, 20}, 100, Stars()), pool_).is_packed());
  EXPECT_FALSE(PackBlock(RandomBlock({1 << 30, 1 << 30}, 5000, Reals()), pool_).is_packed());
}

TEST_F(BlockPacking, GivesAnyRowsWithoutWideningTheOthers) {
  for (const Shape shape : {Shape{3000, 5000}, {1 << 30, 1 << 30}, {5, 100'000}}) {
    const Block plain = RandomBlock(shape, 30'000, Stars());
    const Block packed = PackBlock(plain, pool_);
    ASSERT_TRUE(packed.is_packed());
    const int64_t used = pool_.used_bytes();
    for (int n = 0; n < 60; ++n) {
      const auto first = static_cast<int64_t>(random_() % shape.rows);
      const Range rows{first, std::min(shape.rows, first + 1 + (shape.rows >> random_() % 12))};
      ASSERT_EQ(BytesOf(packed.PlainRows(rows, pool_)), BytesOf(plain.PlainRows(rows, pool_)));
      const SparseView<double> view = plain.sparse<double>();
      const Range listed = view.Listed(rows);
      const Block part = packed.PlainRows(rows, pool_);
      ASSERT_THAT(part.mutable_columns(),
                  ElementsAreArray(view.columns + view.offsets[listed.begin],
                                   view.columns + view.offsets[listed.end]));
    }
    EXPECT_EQ(pool_.used_bytes(), used);
  }
}

TEST_F(BlockPacking, ResultsWithTheSameCellsTakeOnlyTheirValues) {
  const Block plain = RandomBlock({300, 400}, 9000, Stars());
  for (const Block& operand : {plain, PackBlock(plain, pool_)}) {
    const int64_t used = pool_.used_bytes();
    const Block result = Block::WithCellsOf(operand, ElementType::kFloat64, pool_);
    EXPECT_EQ(pool_.used_bytes() - used, 64 + 8 * plain.cells());
    std::ranges::copy(plain.mutable_values<const double>(),
                      result.mutable_values<double>().begin());
    EXPECT_EQ(BytesOf(Widened(Block::FromBuffer(result.buffer()))), BytesOf(plain));
    EXPECT_EQ(BytesOf(PackBlock(result, pool_)), BytesOf(PackBlock(plain, pool_)));
  }
}

// Whatever passes is a sound block once it is widened. The sanitizers see any read out of bounds.
TEST_F(BlockPacking, DamagedBytesAreRefusedOrHarmless) {
  constexpr int kCases = 6000;
  const std::array blocks{
      PackBlock(RandomBlock({200, 3000}, 1500, Stars()), pool_),
      PackBlock(RandomBlock<float>({90'000, 70}, 1500, OneOf({0.1, 0.2, 0.3})), pool_),
      PackBlock(RandomBlock({2, 4000}, 1100, OneOf({1, 1, 1, 1, 1, 1, 2, 9})), pool_)};
  int refused = 0;
  for (int n = 0; n < kCases; ++n) {
    const Block& block = blocks.at(n % blocks.size());
    const Buffer bytes = pool_.Copy(block.buffer().bytes());
    // Most of the harm is in the headers.
    const std::array<size_t, 4> places{random_() % bytes.size(), random_() % 100,
                                       block.header().values_end() + random_() % 24,
                                       bytes.size() - 1 - random_() % 300};
    bytes.data()[places.at(n % places.size())] ^= static_cast<std::byte>(1 << random_() % 8);
    try {
      CheckBlock(bytes);
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), ErrorCode::kStorage) << n;
      ++refused;
      continue;
    }
    const Block widened = Widened(Block::FromBuffer(bytes));
    ASSERT_NO_THROW(CheckBlock(widened.buffer())) << n;
    ASSERT_EQ(widened.cells(), Block::FromBuffer(bytes).cells()) << n;
  }
  EXPECT_GT(refused, kCases / 4);
  EXPECT_LT(refused, kCases);
}

}  // namespace
}  // namespace cuboid
