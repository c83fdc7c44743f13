// RocksDB reads a log or a manifest up to a fault in its last records, and says nothing.

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "core/base/temporary_folder.h"
#include "storage/key_value_store.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;

class DamageTest : public testing::Test {
 protected:
  // `writes` has a letter for each: c commits, f commits and causes a flush, and o opens the store
  // again.
  void Make(std::string_view writes) {
    auto store = OpenRocksDb(sound_);
    for (const char write : writes) {
      if (write == 'o') {
        store.reset();
        store = OpenRocksDb(sound_);
        continue;
      }
      if (write == 'f') {
        store->Commit({{"dead", std::string(2 << 20, 'x')}});
        store.reset();
        store = OpenRocksDb(sound_);
      }
      store->Commit({{std::to_string(keys_++), "value"}});
      if (write == 'f') {
        store->Delete(std::vector<std::string>{"dead"});
        store->Reclaim();
      }
    }
  }

  // Flips a bit of every byte of the logs and manifests, and cuts them off at every few.
  void ExpectAllOrRefusal() {
    int refusals = 0;
    for (const fs::path& file : fs::directory_iterator(sound_)) {
      if (file.extension() != ".log" && !file.filename().native().starts_with("MANIFEST")) continue;
      std::ifstream in(file, std::ios::binary);
      const std::string content(std::istreambuf_iterator<char>(in), {});
      for (size_t at = 0; at < content.size(); ++at) {
        SCOPED_TRACE(file.string() + " at " + std::to_string(at));
        std::string flipped = content;
        flipped[at] ^= 0x10;
        refusals += IsRefused(file, flipped) ? 1 : 0;
        if (at % 8 == 0) refusals += IsRefused(file, content.substr(0, at)) ? 1 : 0;
      }
    }
    EXPECT_GT(refusals, 100);
  }

 private:
  bool IsRefused(const fs::path& file, const std::string& content) {
    const fs::path copy = folder_.path() / "copy";
    fs::remove_all(copy);
    fs::create_directory(copy);
    for (const fs::path& other : fs::directory_iterator(sound_)) {
      if (other != file && other.filename() != "BALLAST") fs::copy(other, copy);
    }
    std::ofstream(copy / file.filename(), std::ios::binary) << content;
    try {
      const auto store = OpenRocksDb(copy);
      for (int key = 0; key < keys_; ++key)
        EXPECT_TRUE(store->Get(std::to_string(key), [](auto) {})) << key;
      return false;
    } catch (const DamagedValue&) {
      for (const fs::path& other : fs::directory_iterator(sound_))
        EXPECT_TRUE(fs::exists(copy / other.filename())) << other;
      return true;
    }
  }

  TemporaryFolder folder_;
  fs::path sound_ = folder_.path() / "sound";
  int keys_ = 0;
};

TEST_F(DamageTest, LostCommitsAreNoticedThoughLaterOnesAreThere) {
  Make("coccoc");
  ExpectAllOrRefusal();
}

TEST_F(DamageTest, LostFlushesAreNoticedThoughLaterCommitsAreThere) {
  Make("cffc");
  ExpectAllOrRefusal();
}

}  // namespace
}  // namespace cuboid
