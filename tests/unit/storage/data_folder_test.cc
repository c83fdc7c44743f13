#include "storage/data_folder.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "core/base/error.h"
#include "core/base/temporary_folder.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Property;
using testing::Throws;

std::string Contents(const fs::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

class DataFolderTest : public testing::Test {
 protected:
  DataFolder Open() const { return {path_, "worker", {"blocks"}}; }

  void ExpectRefusal(const std::string& words) const {
    EXPECT_THAT([this] { Open(); }, Throws<Error>(AllOf(Property(&Error::code, ErrorCode::kStorage),
                                                        Property(&Error::what, HasSubstr(words)))));
  }

  TemporaryFolder temporary_;
  fs::path path_ = temporary_.path();
  fs::path marker_ = path_ / "CUBOID";
};

TEST_F(DataFolderTest, IsCreatedWithItsParentsAndOpensAgain) {
  path_ /= "a/b/";
  EXPECT_TRUE(fs::is_directory(Open().Subfolder("blocks")));
  EXPECT_EQ(Contents(path_ / "CUBOID"), "worker 2\n");
  EXPECT_NO_THROW(Open());
}

TEST_F(DataFolderTest, KeepsAnOlderFormatUntilItIsUpgraded) {
  std::ofstream(marker_) << "worker 1\n";
  DataFolder folder = Open();
  EXPECT_EQ(Contents(marker_), "worker 1\n");
  folder.Upgrade();
  EXPECT_EQ(Contents(marker_), "worker 2\n");
}

TEST_F(DataFolderTest, AFailedUpgradeChangesNothingAndCanBeRepeated) {
  std::ofstream(marker_) << "worker 1\n";
  const fs::path draft = path_ / "CUBOID.new";
  fs::create_directory(draft);
  DataFolder folder = Open();
  EXPECT_THROW(folder.Upgrade(), Error);
  EXPECT_EQ(Contents(marker_), "worker 1\n");

  fs::remove(draft);
  std::ofstream(draft) << "what a crash has left of a draft";
  folder.Upgrade();
  EXPECT_EQ(Contents(marker_), "worker 2\n");
  EXPECT_FALSE(fs::exists(draft));
}

TEST_F(DataFolderTest, RefusesANewerFormatAndLeavesItAlone) {
  std::ofstream(marker_) << "worker 999\n";
  ExpectRefusal(path_.string() + " has format 999");
  EXPECT_EQ(Contents(marker_), "worker 999\n");
}

TEST_F(DataFolderTest, RefusesAnotherRole) {
  std::ofstream(marker_) << "database 1\n";
  ExpectRefusal("is the folder of a database, not of a worker");
}

TEST_F(DataFolderTest, RefusesADamagedMarker) {
  for (const char* text : {"", "worker", "worker one", "worker 0"}) {
    std::ofstream(marker_) << text;
    ExpectRefusal("CUBOID is damaged");
  }
}

TEST_F(DataFolderTest, RefusesAForeignFolderOnlyIfANameClashes) {
  std::ofstream(path_ / "blocks") << "mine";
  ExpectRefusal("already has something named blocks");
  EXPECT_FALSE(fs::exists(marker_));

  fs::rename(path_ / "blocks", path_ / "notes");
  EXPECT_NO_THROW(Open());
  EXPECT_EQ(Contents(path_ / "notes"), "mine");
}

TEST_F(DataFolderTest, RefusesAFile) {
  path_ /= "file";
  std::ofstream(path_) << "mine";
  ExpectRefusal("cannot create the folder");
}

TEST_F(DataFolderTest, IsLockedWhileItIsOpen) {
  {
    const DataFolder first = Open();
    ExpectRefusal("is in use by another Cuboid process");
  }
  EXPECT_NO_THROW(Open());
}

}  // namespace
}  // namespace cuboid
