#include "storage/block_store.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <random>
#include <ranges>
#include <vector>

#include "core/base/temporary_folder.h"
#include "tests/unit/core/full_disk.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;
using Object = std::vector<std::byte>;
using Objects = std::map<ObjectId, Object>;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr int64_t kLargeBytes = 100'000;

class BlockStoreTest : public testing::Test {
 protected:
  Object Random(int64_t bytes) {
    Object object(bytes);
    std::ranges::generate(object, [&] { return static_cast<std::byte>(random_()); });
    return object;
  }
  Objects Version(VersionId version, int64_t count, int64_t bytes) {
    Objects objects;
    for (int64_t row = 0; row < count; ++row) objects[{version, row}] = Random(bytes);
    return objects;
  }
  void Store(const Objects& objects) {
    BlockStore::Batch batch(*store_);
    for (const auto& [id, object] : objects) batch.Add(id, object);
    batch.Commit(++sequence_);
  }
  void ExpectJust(const Objects& objects) {
    EXPECT_TRUE(std::ranges::equal(store_->Objects(), std::views::keys(objects)));
    for (const auto& [id, object] : objects) {
      EXPECT_TRUE(std::ranges::equal(store_->Read(id, pool_).value().bytes(), object));
      EXPECT_EQ(store_->Check(id), std::ssize(object));
    }
  }
  std::vector<fs::path> Files(std::string_view extension) const {
    std::vector<fs::path> files;
    for (const fs::path& file : fs::recursive_directory_iterator(folder_.path())) {
      if (file.extension() == extension) files.push_back(file);
    }
    return files;
  }
  void Reopen() { store_.emplace(folder_.path()); }

  std::mt19937 random_{1};
  SequenceNumber sequence_ = 0;
  TemporaryFolder folder_;
  MemoryPool pool_;
  std::optional<BlockStore> store_{folder_.path()};
};

TEST_F(BlockStoreTest, AgreesWithAMap) {
  const std::vector<int64_t> sizes{0, 1, 4096, 30'000, kLargeBytes};
  Objects model;
  for (int step = 0; step < 300; ++step) {
    const auto any = [&] { return ObjectId{random_() % 4, static_cast<int64_t>(random_() % 4)}; };
    const ObjectId id = any();
    switch (random_() % 8) {
      case 0:
        store_->Erase(id.version);
        std::erase_if(model, [&](const auto& entry) { return entry.first.version == id.version; });
        break;
      case 1:
        store_->Erase(id);
        model.erase(id);
        break;
      case 2:
        store_->Reclaim();
        break;
      case 3:
        Reopen();
        break;
      default: {
        Objects objects;
        for (int n = 0; n < 4; ++n) objects[any()] = Random(sizes[random_() % sizes.size()]);
        Store(objects);
        for (const auto& [stored, object] : objects) model[stored] = object;
      }
    }
    ExpectJust(model);
    EXPECT_EQ(store_->Contains(id), model.contains(id));
  }
  for (const VersionId version : store_->Versions()) store_->Erase(version);
  store_->Reclaim();
  EXPECT_THAT(Files(".blob"), IsEmpty());
}

TEST_F(BlockStoreTest, ALargeVersionGivesItsSpaceBackAtOnceThoughAnotherWasWrittenWithIt) {
  const Objects kept = Version(2, 8, kLargeBytes);
  Objects both = Version(1, 8, kLargeBytes);
  both.insert(kept.begin(), kept.end());
  Store(both);
  store_->Erase(VersionId{1});
  store_->Reclaim();
  EXPECT_GE(store_->disk_bytes(), 8 * kLargeBytes);
  EXPECT_LT(store_->disk_bytes(), 9 * kLargeBytes);
  EXPECT_THAT(store_->Versions(), ElementsAre(2));
  ExpectJust(kept);
}

TEST_F(BlockStoreTest, SingleObjectsGiveTheirSpaceBack) {
  Objects objects = Version(1, 8, kLargeBytes);
  Store(objects);
  for (const int64_t row : {0, 3, 4, 7}) {
    store_->Erase(ObjectId{1, row});
    objects.erase({1, row});
  }
  store_->Reclaim();
  EXPECT_LT(store_->disk_bytes(), 5 * kLargeBytes);
  ExpectJust(objects);
}

TEST_F(BlockStoreTest, ManySmallObjectsOfOneVersionShareAFile) {
  const Objects pages = Version(1, 1000, 4000);
  Store(pages);
  ASSERT_EQ(Files(".blob").size(), 1);
  EXPECT_EQ(fs::file_size(Files(".blob").front()), 1000 * 4000);
  ExpectJust(pages);
}

TEST_F(BlockStoreTest, SmallVersionsComeAndGoInTheLogAlone) {
  for (VersionId version = 1; version <= 50; ++version) {
    Store(Version(version, 1, 25'000));
    store_->Erase(version - 1);
    store_->Reclaim();
  }
  EXPECT_THAT(Files(".blob"), IsEmpty());
  EXPECT_THAT(Files(".sst"), IsEmpty());
  EXPECT_LT(store_->disk_bytes(), 50 * 25'500);
  EXPECT_EQ(store_->watermark().written, 50);
}

TEST_F(BlockStoreTest, SmallVersionsGiveTheirSpaceBackOnceItAddsUp) {
  for (VersionId version = 1; version <= 100; ++version) Store(Version(version, 1, 50'000));
  Reopen();
  ASSERT_GT(store_->disk_bytes(), 5'000'000);
  for (VersionId version = 1; version <= 100; ++version) {
    store_->Erase(version);
    store_->Reclaim();
  }
  EXPECT_LT(store_->disk_bytes(), 1'200'000);
}

TEST_F(BlockStoreTest, AFailedBatchLeavesNothingAndTheNextSucceeds) {
  Objects objects = Version(1, 1, 100);
  Store(objects);
  for (const int64_t bytes : {kLargeBytes, int64_t{30'000}}) {
    const FullDisk full(20'000);
    EXPECT_THROW(Store(Version(2, 1, bytes)), Error);
  }
  EXPECT_EQ(store_->watermark().written, 1);
  EXPECT_THAT(Files(".blob"), IsEmpty());
  const Objects more = Version(3, 2, kLargeBytes);
  Store(more);
  objects.insert(more.begin(), more.end());
  Reopen();
  ExpectJust(objects);
}

TEST_F(BlockStoreTest, NoticesEachKindOfDamageToAFileAndReplacesTheObject) {
  const Objects objects = Version(1, 2, 3'000'000);
  const auto flip = [](const fs::path& path) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const auto byte = static_cast<char>(file.seekg(-1, std::ios::end).get());
    file.seekp(-1, std::ios::end).put(static_cast<char>(byte ^ 1));
  };
  const auto cut = [](const fs::path& path) { fs::resize_file(path, fs::file_size(path) - 1); };
  const auto remove = [](const fs::path& path) { fs::remove(path); };
  Store(objects);
  for (const auto harm : {+flip, +cut, +remove}) {
    ASSERT_EQ(Files(".blob").size(), 1);
    harm(Files(".blob").front());
    EXPECT_THROW(store_->Read({1, 1}, pool_), DamagedValue);
    EXPECT_THROW(store_->Check({1, 1}), DamagedValue);
    Store(objects);
    store_->Reclaim();
    ExpectJust(objects);
  }
}

}  // namespace
}  // namespace cuboid
