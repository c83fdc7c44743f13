// The memory pool, and the blocks that live in it. A block's bytes are the disk format.

#include <gmock/gmock.h>

#include <array>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/memory_pool.h"
#include "core/base/string_format.h"
#include "core/data/block.h"
#include "core/data/sparse_builder.h"

namespace cuboid {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Property;
using testing::Throws;

constexpr int64_t kMiB = 1 << 20;

auto Fails(ErrorCode code, const char* words) {
  return Throws<Error>(
      AllOf(Property(&Error::code, code), Property(&Error::what, HasSubstr(words))));
}

TEST(MemoryPool, KeepsToItsBudgetAndGivesTheNumbers) {
  MemoryPool pool(1000);
  const Buffer held = pool.Allocate(600);
  EXPECT_THAT([&] { pool.Allocate(401); },
              Fails(ErrorCode::kLimit, "401 B more is needed, and 600 B of 1 kB is in use"));
  EXPECT_EQ(pool.Allocate(400).size(), 400);
  EXPECT_EQ(pool.used_bytes(), 600);
  EXPECT_EQ(pool.peak_bytes(), 1000);
  pool.ResetPeak();
  EXPECT_EQ(pool.peak_bytes(), 600);
}

TEST(MemoryPool, ChargesScratchSpace) {
  MemoryPool pool(1000);
  std::pmr::vector<double> scratch(100, &pool);
  EXPECT_EQ(pool.used_bytes(), 800);
  EXPECT_THAT([&] { scratch.resize(200); }, Fails(ErrorCode::kLimit, "out of memory"));
}

TEST(MemoryPool, AlignsEverySizeAndWastesAtMostASixteenth) {
  MemoryPool pool;
  for (const int64_t size : {0, 1, 100, 131'071, 131'072, 131'073, 8'388'672}) {
    const Buffer buffer = pool.Allocate(size);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % MemoryPool::kAlignment, 0);
    EXPECT_GE(pool.used_bytes(), size);
    EXPECT_LE(pool.used_bytes(), size + size / 16);
  }
  EXPECT_EQ(pool.used_bytes(), 0);
}

// A fresh mapping may get the address of an old one, but it is all zeros.
TEST(MemoryPool, RecyclesIdlePagesUntilTheBudgetNeedsThem) {
  constexpr std::byte kMark{0x5a};
  MemoryPool pool(4 * kMiB);
  *pool.Allocate(kMiB).data() = kMark;
  EXPECT_EQ(*pool.Allocate(kMiB - 100).data(), kMark);
  pool.Allocate(3 * kMiB);
  EXPECT_EQ(*pool.Allocate(kMiB).data(), kMark);
  pool.Allocate(4 * kMiB);
  EXPECT_EQ(*pool.Allocate(kMiB).data(), std::byte{0});
}

TEST(MemoryPool, CutsALargerIdleMappingToSizeOnlyIfItWouldHaveToGo) {
  constexpr std::byte kMark{0x5a};
  MemoryPool pool(4 * kMiB);
  *pool.Allocate(3 * kMiB).data() = kMark;
  const Buffer beside = pool.Allocate(kMiB);
  EXPECT_EQ(*beside.data(), std::byte{0});
  const Buffer instead = pool.Allocate(2 * kMiB);
  EXPECT_EQ(*instead.data(), kMark);
  EXPECT_EQ(pool.used_bytes(), 3 * kMiB);
}

TEST(MemoryPool, ReclaimsNoMoreThanItNeeds) {
  MemoryPool pool(1000);
  std::vector<Buffer> cache(10);
  for (Buffer& cached : cache) cached = pool.Allocate(100);
  pool.OnPressure([&] {
    if (cache.empty()) return false;
    cache.pop_back();
    return true;
  });
  const Buffer held = pool.Allocate(250);
  EXPECT_EQ(cache.size(), 7);
  EXPECT_THAT([&] { pool.Allocate(751); }, Fails(ErrorCode::kLimit, "250 B of 1 kB is in use"));
}

TEST(MemoryPool, TakesWhatIsFreedWhileItFindsNothingToReclaim) {
  MemoryPool pool(1000);
  Buffer of_another_thread = pool.Allocate(1000);
  pool.OnPressure([&] {
    of_another_thread = {};
    return false;
  });
  const Buffer taken = pool.Allocate(600);
  EXPECT_EQ(pool.used_bytes(), 600);
}

class BlockBytes : public testing::Test {
 protected:
  // With 1 at (0, 2), and an observed 0 at (2, 0) and -2 at (2, 1).
  Block ThreeCells(int64_t rows) {
    SparseBuilder<float> builder({rows, 3}, pool_);
    builder.Add(0, 2, 1);
    builder.Add(2, 0, 0);
    builder.Add(2, 1, -2);
    return std::move(builder).Finish();
  }

  Block Reread(const Block& block) { return Block::FromBuffer(pool_.Copy(block.buffer().bytes())); }

  // In groups of four bytes.
  static std::string Hex(const Block& block) {
    std::string hex;
    const Buffer buffer = block.buffer();
    for (size_t n = 0; const std::byte byte : buffer.bytes()) {
      hex += Format("{:02x}{}", std::to_integer<int>(byte), ++n % 4 == 0 ? " " : "");
    }
    return hex;
  }

  MemoryPool pool_;
};

TEST_F(BlockBytes, OfADenseBlock) {
  const Block block = Block::Zeros({2, 1}, ElementType::kFloat64, pool_);
  *block.mutable_dense<double>().Row(1) = 1.5;
  EXPECT_EQ(Hex(block),
            "02000000 00000000 01000000 00000000 "  // rows, columns
            "02000000 00000000 00000000 00000000 "  // cells, listed rows
            "00000000 00000000 00000000 00000000 "  // dense, float64, padding
            "00000000 00000000 00000000 00000000 "
            "00000000 00000000 00000000 0000f83f ");
  const Block reread = Reread(block);
  EXPECT_EQ(reread.shape(), (Shape{2, 1}));
  EXPECT_THAT(std::span(reread.dense<double>().data, 2), ElementsAre(0, 1.5));
}

TEST_F(BlockBytes, OfCompressedRows) {
  EXPECT_EQ(Hex(ThreeCells(4)),
            "04000000 00000000 03000000 00000000 "  // rows, columns
            "03000000 00000000 04000000 00000000 "  // cells, listed rows
            "01010000 00000000 00000000 00000000 "  // sparse, float32, padding
            "00000000 00000000 00000000 00000000 "
            "0000803f 00000000 000000c0 "                      // values
            "02000000 00000000 01000000 "                      // columns
            "00000000 01000000 01000000 03000000 03000000 ");  // offsets
  const Block reread = Reread(ThreeCells(4));
  const SparseView<float> view = reread.sparse<float>();
  EXPECT_EQ(view.row_ids, nullptr);
  EXPECT_THAT(std::span(view.offsets, 5), ElementsAre(0, 1, 1, 3, 3));
  EXPECT_THAT(std::span(view.columns, 3), ElementsAre(2, 0, 1));
  EXPECT_THAT(std::span(view.values, 3), ElementsAre(1, 0, -2));
}

TEST_F(BlockBytes, OfADoublyCompressedBlockDoNotGrowWithItsRows) {
  EXPECT_EQ(Hex(ThreeCells(kMaxBlockSide)),
            "00000040 00000000 03000000 00000000 "  // rows, columns
            "03000000 00000000 02000000 00000000 "  // cells, listed rows
            "01010000 00000000 00000000 00000000 "  // sparse, float32, padding
            "00000000 00000000 00000000 00000000 "
            "0000803f 00000000 000000c0 "  // values
            "02000000 00000000 01000000 "  // columns
            "00000000 01000000 03000000 "  // offsets
            "00000000 02000000 ");         // row ids
  const Block reread = Reread(ThreeCells(kMaxBlockSide));
  const SparseView<float> view = reread.sparse<float>();
  EXPECT_EQ(view.Listed({1, 100}), (Range{1, 2}));
  EXPECT_EQ(view.RowId(1), 2);
  EXPECT_TRUE(view.Listed({3, kMaxBlockSide}).empty());
}

TEST_F(BlockBytes, OfTheWrongLengthAreRefused) {
  for (const Block& block :
       {Block::Zeros({2, 3}, ElementType::kFloat64, pool_), ThreeCells(4), ThreeCells(100)}) {
    const Buffer buffer = block.buffer();
    std::vector<std::byte> bytes(buffer.bytes().begin(), buffer.bytes().end());
    bytes.resize(bytes.size() + 8);
    for (size_t size = 0; size <= bytes.size(); ++size) {
      if (size == buffer.size()) continue;
      EXPECT_THAT([&] { Block::FromBuffer(pool_.Copy(std::span(bytes).first(size))); },
                  Fails(ErrorCode::kStorage, "damaged"))
          << size;
    }
  }
}

TEST_F(BlockBytes, WithADamagedHeaderAreRefused) {
  // The lowest and highest bytes of the counts that the size depends on; the kind; the type;
  // the encoding.
  constexpr std::array kPlaces = {0, 7, 15, 16, 23, 24, 31, 32, 33, 34};
  for (const Block& block : {Block::Zeros({2, 3}, ElementType::kFloat64, pool_), ThreeCells(4)}) {
    for (const int place : kPlaces) {
      const Buffer damaged = pool_.Copy(block.buffer().bytes());
      damaged.data()[place] ^= std::byte{0x80};
      EXPECT_THAT([&] { Block::FromBuffer(damaged); }, Fails(ErrorCode::kStorage, "damaged"))
          << place;
    }
  }
}

}  // namespace
}  // namespace cuboid
