// Format 1 kept its large objects in RocksDB's own blob files.

#include <gmock/gmock.h>
#include <rocksdb/db.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "core/base/temporary_folder.h"
#include "storage/key_value_store.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;

// Large enough that a second read is checked against the first, and not against its checksum.
constexpr size_t kValueBytes = 2 << 20;

// The keys a, b and c, whose values are that letter, each in a file of its own.
class Format1ValuesTest : public testing::Test {
 protected:
  Format1ValuesTest() {
    rocksdb::Options options;
    options.create_if_missing = true;
    options.enable_blob_files = true;
    options.compression = rocksdb::kNoCompression;
    std::unique_ptr<rocksdb::DB> db;
    EXPECT_TRUE(rocksdb::DB::Open(options, folder_.path(), &db).ok());
    for (const char letter : {'a', 'b', 'c'}) {
      EXPECT_TRUE(db->Put({}, std::string(1, letter), std::string(kValueBytes, letter)).ok());
      EXPECT_TRUE(db->Flush({}).ok());
    }
    db.reset();
    store_ = OpenRocksDb(folder_.path());
  }

  bool Holds(std::string_view key, char letter) const {
    std::string value;
    store_->Get(key, [&](auto bytes) {
      value.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    });
    return value == std::string(kValueBytes, letter);
  }

  TemporaryFolder folder_;
  std::unique_ptr<KeyValueStore> store_;
};

TEST_F(Format1ValuesTest, DamageIsNoticedAfterASoundRead) {
  ASSERT_TRUE(Holds("a", 'a'));
  ASSERT_TRUE(Holds("a", 'a'));
  for (const fs::path& file : fs::directory_iterator(folder_.path())) {
    if (file.extension() != ".blob") continue;
    std::fstream(file, std::ios::in | std::ios::out).seekp(kValueBytes / 2).put('x');
  }
  EXPECT_THROW(Holds("a", 'a'), DamagedValue);
}

TEST_F(Format1ValuesTest, OneCanBeReplaced) {
  ASSERT_TRUE(Holds("a", 'a'));
  store_->Commit({{"a", std::string(kValueBytes, 'x')}});
  EXPECT_TRUE(Holds("a", 'x'));
}

TEST_F(Format1ValuesTest, ADeletedOneGivesItsSpaceBackAtOnce) {
  store_->Delete(std::vector<std::string>{"b"});
  store_->Reclaim();
  EXPECT_LT(store_->disk_bytes(), 2 * kValueBytes + 100'000);
  EXPECT_TRUE(Holds("a", 'a'));
  EXPECT_TRUE(Holds("c", 'c'));
}

}  // namespace
}  // namespace cuboid
