#include "storage/key_value_store.h"

#include <gtest/gtest.h>

#include <fstream>

#include "core/base/temporary_folder.h"

namespace cuboid {
namespace {

// Large enough that a second read is checked against the first, and not against its checksum.
constexpr size_t kValueBytes = 2 << 20;

class KeyValueStoreTest : public testing::Test {
 protected:
  void Put(char letter) {
    const std::string value(kValueBytes, letter);
    store_->PutUnlogged("key", std::as_bytes(std::span(value)));
    store_->Flush();
  }
  bool Holds(char letter) const {
    std::string value;
    store_->Get("key", [&](auto bytes) {
      value.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    });
    return value == std::string(kValueBytes, letter);
  }

  TemporaryFolder folder_;
  std::unique_ptr<KeyValueStore> store_ = OpenRocksDb(folder_.path() / "store");
};

TEST_F(KeyValueStoreTest, NoticesDamageAfterASoundRead) {
  Put('a');
  ASSERT_TRUE(Holds('a'));
  ASSERT_TRUE(Holds('a'));
  for (const auto& file : std::filesystem::directory_iterator(folder_.path() / "store")) {
    if (file.path().extension() != ".blob") continue;
    std::fstream(file.path(), std::ios::in | std::ios::out).seekp(kValueBytes / 2).put('b');
  }
  EXPECT_THROW(Holds('a'), DamagedValue);
}

TEST_F(KeyValueStoreTest, ReadsAValueThatHasReplacedAnother) {
  Put('a');
  ASSERT_TRUE(Holds('a'));
  Put('b');
  EXPECT_TRUE(Holds('b'));
}

}  // namespace
}  // namespace cuboid
