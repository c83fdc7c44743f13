#include "storage/buffer_pool.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstddef>
#include <future>
#include <optional>
#include <vector>

#include "core/base/error.h"
#include "core/base/temporary_folder.h"
#include "core/data/block_packing.h"
#include "core/data/sparse_builder.h"

namespace cuboid {
namespace {

using testing::ElementsAre;

constexpr int64_t kObjectBytes = 1000;

// There is room for three objects. Each is its version's only one, and is filled with its number.
class BufferPoolTest : public testing::Test {
 protected:
  void Insert(VersionId version) {
    pool_.Insert({version},
                 memory_.Copy(std::vector(kObjectBytes, static_cast<std::byte>(version))));
  }
  void Store(VersionId version) {
    Insert(version);
    BlockStore::Batch batch(disk_);
    pool_.Write({version}, pool_.Find({version}).value(), batch);
    batch.Commit(version);
    pool_.NoteDurable({version});
  }
  bool Has(VersionId version) {
    const std::optional<Buffer> object = pool_.Find({version});
    return object && object->bytes().back() == static_cast<std::byte>(version);
  }
  // Takes the disk's copy away behind the pool's back, so that only one in memory is found.
  bool HasInMemory(VersionId version) {
    disk_.Erase(version);
    return Has(version);
  }

  TemporaryFolder folder_;
  MemoryPool memory_{3 * kObjectBytes};
  BlockStore disk_{folder_.path()};
  BufferPool pool_{memory_, disk_};
};

TEST_F(BufferPoolTest, ThreadsThatMissOneObjectShareOneRead) {
  for (VersionId version = 1; version <= 4; ++version) Insert(version);
  ASSERT_FALSE(pool_.ResidentBytes().contains(1));
  std::vector<std::future<std::optional<Buffer>>> finds(16);
  for (auto& find : finds)
    find = std::async(std::launch::async, [this] { return pool_.Find({1}); });
  const Buffer first = finds.back().get().value();
  finds.pop_back();
  for (auto& find : finds) EXPECT_EQ(find.get().value().data(), first.data());
}

TEST_F(BufferPoolTest, ServesMoreObjectsThanFit) {
  for (VersionId version = 1; version <= 10; ++version) Store(version);
  for (VersionId version = 1; version <= 10; ++version) EXPECT_TRUE(Has(version)) << version;
  EXPECT_FALSE(pool_.Find({11}));
}

TEST_F(BufferPoolTest, EvictsTheLeastRecentlyUsed) {
  for (const VersionId version : {1, 2, 3}) Store(version);
  pool_.Find({1});
  Insert(4);
  EXPECT_TRUE(HasInMemory(1));
  EXPECT_FALSE(HasInMemory(2));
  EXPECT_TRUE(HasInMemory(3));
}

TEST_F(BufferPoolTest, KeepsWhatIsBeingRead) {
  Store(1);
  const std::optional<Buffer> reading = pool_.Find({1});
  for (const VersionId version : {2, 3, 4}) Store(version);
  EXPECT_TRUE(HasInMemory(1));
  EXPECT_FALSE(HasInMemory(2));
}

TEST_F(BufferPoolTest, SpillsTheOnlyCopyOnce) {
  for (VersionId version = 1; version <= 10; ++version) Insert(version);
  EXPECT_EQ(pool_.spill_file().used_bytes(), 7 * kObjectBytes);
  for (int pass = 0; pass < 2; ++pass) {
    for (VersionId version = 1; version <= 10; ++version) EXPECT_TRUE(Has(version)) << version;
  }
  EXPECT_EQ(pool_.spill_file().used_bytes(), 10 * kObjectBytes);
  EXPECT_THAT(disk_.Versions(), ElementsAre());
}

TEST_F(BufferPoolTest, SpillsABufferOfSeveralObjectsOnce) {
  for (VersionId version = 1; version <= 10; ++version) {
    Insert(version);
    pool_.Insert({100 + version}, pool_.Find({version}).value());
  }
  EXPECT_EQ(pool_.spill_file().used_bytes(), 7 * kObjectBytes);
  for (VersionId version = 1; version <= 10; ++version) pool_.Erase(version);
  for (VersionId version = 1; version <= 10; ++version)
    EXPECT_EQ(pool_.Find({100 + version})->bytes().back(), static_cast<std::byte>(version));
}

TEST_F(BufferPoolTest, SpillsTheObjectThatSharesItsBufferWithAStoredOne) {
  Store(1);
  pool_.Insert({101}, pool_.Find({1}).value());
  for (const VersionId version : {2, 3, 4}) Store(version);
  EXPECT_FALSE(HasInMemory(1));
  EXPECT_EQ(pool_.Find({101})->bytes().back(), std::byte{1});
}

TEST_F(BufferPoolTest, ReusesTheSpaceOfErasedObjects) {
  for (VersionId version = 1; version <= 10; ++version) Insert(version);
  for (const VersionId version : {1, 3, 5}) pool_.Erase(version);
  EXPECT_EQ(pool_.spill_file().used_bytes(), 4 * kObjectBytes);
  for (VersionId version = 11; version <= 15; ++version) Insert(version);
  for (VersionId version = 1; version <= 15; ++version) {
    EXPECT_EQ(Has(version), version > 5 || version % 2 == 0) << version;
  }
}

TEST_F(BufferPoolTest, IsFullWhenEverythingIsBeingRead) {
  std::vector<std::optional<Buffer>> reading;
  for (const VersionId version : {1, 2, 3}) {
    Insert(version);
    reading.push_back(pool_.Find({version}));
  }
  EXPECT_THROW(Insert(4), Error);
}

// Each holds one object at a time, so there is always room.
TEST_F(BufferPoolTest, ServesAsManyThreadsAsItHasRoomFor) {
  const auto churn = [this](VersionId first) {
    for (int round = 0; round < 2000; ++round) {
      const VersionId last = first + round % 3;
      for (VersionId version = first; version <= last; ++version) Insert(version);
      for (VersionId version = first; version <= last; ++version) {
        EXPECT_TRUE(Has(version)) << version;
        pool_.Erase(version);
      }
    }
  };
  std::vector<std::future<void>> threads;
  for (const VersionId first : {10, 20, 30})
    threads.push_back(std::async(std::launch::async, churn, first));
  for (std::future<void>& thread : threads) thread.get();
  EXPECT_THAT(pool_.Versions(), ElementsAre());
  EXPECT_EQ(pool_.spill_file().used_bytes(), 0);
  EXPECT_EQ(memory_.used_bytes(), 0);
}

// A row of ones.
Block SparseRow(uint32_t cells, MemoryPool& pool) {
  SparseBuilder<double> row({1, cells}, pool);
  for (uint32_t col = 0; col < cells; ++col) row.Add(0, col, 1);
  return std::move(row).Finish();
}

TEST_F(BufferPoolTest, WhatWasWidenedIsKeptButGivesWayFirst) {
  MemoryPool other;
  Insert(1);
  pool_.Insert({2}, memory_.Copy(PackBlock(SparseRow(256, other), other).buffer().bytes()));
  const int64_t packed = memory_.used_bytes();
  const uint32_t* columns = pool_.FindBlockInMemory({2})->sparse<void>().columns;
  EXPECT_EQ(pool_.FindBlockInMemory({2})->stored_indices().columns.plain, columns);
  Insert(3);
  EXPECT_EQ(memory_.used_bytes(), packed + kObjectBytes);
  EXPECT_EQ(pool_.spill_file().used_bytes(), 0);
}

TEST_F(BufferPoolTest, SpillsABlockWithTheIndicesThatItShares) {
  pool_.Insert({1}, SparseRow(32, memory_));
  {
    const Block twos =
        Block::WithCellsOf(*pool_.FindBlockInMemory({1}), ElementType::kFloat64, memory_);
    std::ranges::fill(twos.mutable_values<double>(), 2);
    pool_.Insert({2}, twos);
  }
  pool_.Erase(1);
  for (VersionId version = 3; version <= 5; ++version) Insert(version);
  ASSERT_FALSE(pool_.FindBlockInMemory({2}));
  const Block back = Block::FromBuffer(pool_.Find({2}).value());
  EXPECT_EQ(back.sparse<double>().columns[31], 31);
  EXPECT_EQ(back.sparse<double>().values[31], 2);
}

TEST_F(BufferPoolTest, ErasesOneVersionFromMemoryAndDisk) {
  Store(1);
  Store(2);
  Insert(3);
  pool_.Erase(2);
  EXPECT_EQ(memory_.used_bytes(), 2 * kObjectBytes);
  EXPECT_FALSE(pool_.Find({2}));
  EXPECT_THAT(pool_.Versions(), ElementsAre(1, 3));
  EXPECT_THAT(disk_.Versions(), ElementsAre(1));
}

TEST_F(BufferPoolTest, KnowsWhatAnEarlierOneLeftOnDisk) {
  Store(1);
  Store(2);
  MemoryPool other_memory;
  BufferPool later(other_memory, disk_);
  later.Erase(1);
  EXPECT_THAT(later.Versions(), ElementsAre(2));
  EXPECT_FALSE(disk_.Contains({1}));
}

}  // namespace
}  // namespace cuboid
