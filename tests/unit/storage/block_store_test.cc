#include "storage/block_store.h"

#include <gtest/gtest.h>

#include <vector>

#include "core/base/temporary_folder.h"
#include "tests/unit/core/full_disk.h"

namespace cuboid {
namespace {

TEST(BlockStoreTest, AVersionGivesItsSpaceBackThoughAnotherWasWrittenAtTheSameTime) {
  constexpr int64_t kBlocks = 8;
  constexpr int64_t kBlockBytes = 100'000;
  const std::vector<std::byte> block(kBlockBytes, std::byte{7});
  const TemporaryFolder folder;
  BlockStore store(folder.path());
  for (int64_t row = 0; row < kBlocks; ++row) {
    for (const VersionId version : {1, 2}) store.Write({version, row}, block);
  }
  store.Sync(1, [] {});

  store.Erase(VersionId{1});
  store.Reclaim(1, 1);
  EXPECT_GE(store.disk_bytes(), kBlocks * kBlockBytes);
  EXPECT_LT(store.disk_bytes(), (kBlocks + 1) * kBlockBytes);
  EXPECT_EQ(store.Versions(), std::vector<VersionId>{2});
  EXPECT_EQ(store.Objects().size(), kBlocks);
}

TEST(BlockStoreTest, ASyncWritesAgainWhatAnotherThreadsFailureHasUndone) {
  const std::vector<std::byte> block(100'000, std::byte{7});
  const TemporaryFolder folder;
  {
    BlockStore store(folder.path());
    int attempts = 0;
    store.Sync(1, [&] {
      store.Write({1}, block);
      if (++attempts > 1) return;
      const FullDisk full(100);
      EXPECT_THROW(store.Sync(2, [] {}), FailedWrite);
    });
    EXPECT_EQ(attempts, 2);
  }
  EXPECT_TRUE(BlockStore(folder.path()).Contains({1}));
}

}  // namespace
}  // namespace cuboid
