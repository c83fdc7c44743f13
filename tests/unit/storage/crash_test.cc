// What survives SIGKILL. A clean close flushes everything, so a polite restart would prove nothing.

#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/temporary_folder.h"
#include "storage/block_store.h"
#include "storage/catalog.h"

namespace cuboid {
namespace {

using testing::ElementsAre;
using testing::Key;
using testing::KilledBySignal;

// RocksDB's background threads outlive its databases, and a forked child would wait for them in
// vain. So the child runs this program afresh, and learns of the folder from its environment.
class CrashDeathTest : public testing::Test {
 protected:
  static constexpr const char* kVariable = "CUBOID_CRASH_TEST_FOLDER";

  CrashDeathTest() {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    if (getenv(kVariable) == nullptr) setenv(kVariable, temporary_.emplace().path().c_str(), 0);
    folder_ = getenv(kVariable);
  }
  ~CrashDeathTest() override { unsetenv(kVariable); }

  std::optional<TemporaryFolder> temporary_;
  std::filesystem::path folder_;
};

// Row 0 is small enough to go through the log, unless others of its version come with it.
constexpr int64_t kRows = 24;

std::vector<std::byte> ObjectFor(int64_t row) {
  std::vector<std::byte> bytes(row == 0 ? 100 : 1 << 20);
  for (size_t n = 0; n < bytes.size(); ++n) bytes[n] = static_cast<std::byte>((n + row) % 251);
  return bytes;
}

TEST_F(CrashDeathTest, SyncedObjectsSurvive) {
  const auto write_and_die = [&] {
    BlockStore store(folder_);
    BlockStore::Batch batch(store);
    for (int64_t row = 0; row < kRows; ++row) batch.Add({255, row}, ObjectFor(row));
    batch.Add({256}, ObjectFor(0));
    batch.Add({257}, ObjectFor(0));
    batch.Commit(7);
    store.Erase(256);
    BlockStore::Batch unfinished(store);
    unfinished.Add({258}, ObjectFor(1));
    raise(SIGKILL);
  };
  ASSERT_EXIT(write_and_die(), KilledBySignal(SIGKILL), "");

  BlockStore store(folder_);
  MemoryPool pool;
  for (int64_t row = 0; row < kRows; ++row) {
    const Buffer object = store.Read({255, row}, pool).value();
    EXPECT_TRUE(std::ranges::equal(object.bytes(), ObjectFor(row))) << row;
  }
  EXPECT_FALSE(store.Contains({255, kRows}));
  EXPECT_EQ(store.watermark().written, 7);
  // The file of 258 is left, which shows that the store was not closed. No key names it.
  EXPECT_FALSE(store.Contains({258}));
  EXPECT_THAT(store.Versions(), ElementsAre(255, 257, 258));
  store.Reclaim();
  EXPECT_THAT(store.Versions(), ElementsAre(255, 257));
}

TEST_F(CrashDeathTest, AWorkersIdentityNeedsNoSync) {
  const auto enroll_and_die = [&] {
    BlockStore store(folder_);
    if (!store.identity()) store.SetIdentity({.database = 77, .worker = 3});
    raise(SIGKILL);
  };
  ASSERT_EXIT(enroll_and_die(), KilledBySignal(SIGKILL), "");

  const WorkerIdentity identity = BlockStore(folder_).identity().value();
  EXPECT_EQ(identity.database, 77);
  EXPECT_EQ(identity.worker, 3);
}

TEST_F(CrashDeathTest, EveryCatalogChangeSurvives) {
  const auto commit_and_die = [&] {
    const auto catalog = std::make_unique<Catalog>(LocalRecords(OpenRocksDb(folder_)));
    catalog->EnrollWorker();
    catalog->EnrollWorker();
    const LabelSegment segment{.form = LabelSegment::Form::kHashed,
                               .size = 3,
                               .page_labels = 32,
                               .version = 8,
                               .runs = {{1, {1}}}};
    const auto labels = std::make_shared<const LabelSet>(LabelSet{{{5, 6}}, true, 9, {segment}});
    const CatalogEntry ratings{
        .type = {{int64_t{1} << 40, 3}, Kind::kSparse, ElementType::kFloat32, nullptr, labels},
        .blocking = {1024, 4},
        .cells = 10,
        .bytes = 200,
        .version = catalog->database_id(),  // to compare with the next opening's
        .directory = {.id = {9}, .holders = {1, 0}},
        .ancestors = {3, 4},
        .superseded_bytes = 50,
        .schema = {"from", "to", "weight", true, false}};
    const CatalogEntry empty{.directory = {.holders = {0}}};
    catalog->Commit({.matrices = {{"V", empty}, {"V2", empty}, {"dropped", empty}}});
    catalog->Commit(
        {.matrices = {{"V", ratings}, {"dropped", std::nullopt}}, .procedures = {{"p", "text"}}});
    raise(SIGKILL);
  };
  ASSERT_EXIT(commit_and_die(), KilledBySignal(SIGKILL), "");

  const auto catalog = std::make_unique<Catalog>(LocalRecords(OpenRocksDb(folder_)));
  EXPECT_EQ(catalog->epoch(), 2);
  EXPECT_EQ(catalog->EnrollWorker(), 2);
  EXPECT_THAT(catalog->Procedures(), ElementsAre(testing::Pair("p", "text")));
  const auto entries = catalog->Entries();
  ASSERT_THAT(entries, ElementsAre(Key("V"), Key("V2")));
  const auto& [type, blocking, cells, bytes, version, directory, ancestors, superseded_bytes,
               schema, delta, stamp, has_format1_blocks, table] = entries.at("V");
  EXPECT_EQ(table, nullptr);
  EXPECT_EQ(schema, (TripletSchema{"from", "to", "weight", true, false}));
  EXPECT_THAT(ancestors, ElementsAre(3, 4));
  EXPECT_EQ(superseded_bytes, 50);
  EXPECT_EQ(type.shape, (Shape{int64_t{1} << 40, 3}));
  EXPECT_EQ(type.kind, Kind::kSparse);
  EXPECT_EQ(type.element, ElementType::kFloat32);
  ASSERT_NE(type.col_labels, nullptr);
  EXPECT_EQ(type.col_labels->digest.hash, (LabelHash{5, 6}));
  EXPECT_TRUE(type.col_labels->are_strings);
  EXPECT_EQ(type.col_labels->segments.at(0).Object(0).id, ObjectId{8});
  EXPECT_EQ(type.row_labels, nullptr);
  EXPECT_EQ(blocking, (Blocking{1024, 4}));
  EXPECT_EQ(cells, 10);
  EXPECT_EQ(bytes, 200);
  EXPECT_EQ(version, catalog->database_id());
  EXPECT_EQ(directory.id, ObjectId{9});
  EXPECT_THAT(directory.holders, ElementsAre(1, 0));
}

}  // namespace
}  // namespace cuboid
