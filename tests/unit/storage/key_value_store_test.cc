#include "storage/key_value_store.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "core/base/temporary_folder.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

class KeyValueStoreTest : public testing::Test {
 protected:
  void Reopen() {
    store_.reset();
    store_ = OpenRocksDb(folder_.path());
  }
  // Overwrites a byte of each file with this in its name.
  void Damage(std::string_view name, int64_t at) const {
    for (const fs::path& file : fs::directory_iterator(folder_.path())) {
      if (file.filename().native().find(name) != std::string::npos)
        std::fstream(file, std::ios::in | std::ios::out).seekp(at).put('\xAA');
    }
  }
  std::vector<std::string> Keys(std::string_view prefix) const {
    std::vector<std::string> keys;
    store_->Scan(prefix, [&](std::string_view key, auto) { keys.emplace_back(key); });
    return keys;
  }
  bool Has(std::string_view key) const {
    return store_->Get(key, [](auto) {});
  }

  TemporaryFolder folder_;
  std::unique_ptr<KeyValueStore> store_ = OpenRocksDb(folder_.path());
};

TEST_F(KeyValueStoreTest, ScansJustTheKeysWithAPrefix) {
  store_->Commit({{"a", ""}, {"a\xff", ""}, {"a\xff\xff", ""}, {"b", ""}, {"\xff", ""}});
  EXPECT_THAT(Keys("a"), ElementsAre("a", "a\xff", "a\xff\xff"));
  EXPECT_THAT(Keys("a\xff"), ElementsAre("a\xff", "a\xff\xff"));
  EXPECT_THAT(Keys("\xff"), ElementsAre("\xff"));
}

TEST_F(KeyValueStoreTest, ACheckFindsDamageThatTheCacheHides) {
  store_->Commit({{"key", std::string(1000, 'a')}});
  Reopen();
  EXPECT_FALSE(store_->CheckFiles());
  ASSERT_TRUE(Has("key"));
  Damage(".sst", 500);
  ASSERT_TRUE(Has("key"));
  EXPECT_FALSE(store_->CheckFiles().value().repaired);
  EXPECT_THROW(Has("key"), DamagedValue);
}

TEST_F(KeyValueStoreTest, ACheckRepairsADamagedLog) {
  store_->Commit({{"key", std::string(1000, 'a')}});
  Damage(".log", 500);
  EXPECT_TRUE(store_->CheckFiles().value().repaired);
  EXPECT_FALSE(store_->CheckFiles());
  Reopen();
  EXPECT_TRUE(Has("key"));
}

TEST_F(KeyValueStoreTest, ACheckFindsADamagedManifestWhileTheStoreStillWorks) {
  store_->Commit({{"key", "value"}});
  Damage("MANIFEST", 10);
  EXPECT_FALSE(store_->CheckFiles().value().repaired);
  EXPECT_TRUE(Has("key"));
}

}  // namespace
}  // namespace cuboid
