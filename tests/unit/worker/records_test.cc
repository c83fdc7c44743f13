#include "proto/records.h"

#include <array>
#include <utility>
#include <vector>

#include "tests/unit/worker/samples.h"

namespace cuboid {
namespace {

TEST(DamagedRecord, ACatalogEntryMustBePossible) {
  const CatalogEntry sound{.type = {{5, 0}}, .blocking = {8, 1}, .directory = {{1}, {0}}};
  CatalogEntry entry = sound;
  const auto reread = [&] { DecodeCatalogEntry(BytesOf(Encode(std::exchange(entry, sound)))); };
  EXPECT_NO_THROW(reread());
  entry.type.shape.rows = -5;
  EXPECT_THAT(reread, Fails(ErrorCode::kStorage, "a catalog entry is damaged: its shape"));
  for (const int64_t side : {int64_t{0}, int64_t{6}, 2 * kMaxBlockSide}) {
    entry.blocking.cols = side;
    EXPECT_THAT(reread, Fails(ErrorCode::kStorage, "the shape of its blocks is impossible"));
  }
  entry.directory.holders.clear();
  EXPECT_THAT(reread, Fails(ErrorCode::kStorage, "an object that no worker holds"));
  const auto label_rows = [&](int64_t size, int64_t page_labels, LabelSegment::Run run) {
    const LabelSegment segment{.form = LabelSegment::Form::kAscending,
                               .size = size,
                               .page_labels = page_labels,
                               .runs = {run}};
    entry.type.shape.rows = 40;
    entry.type.row_labels = std::make_shared<const LabelSet>(LabelSet{.segments = {segment}});
  };
  label_rows(40, 32, {3, {0}});
  EXPECT_NO_THROW(reread());
  label_rows(40, 32, {3, {}});
  EXPECT_THAT(reread, Fails(ErrorCode::kStorage, "an object that no worker holds"));
  for (const auto& [size, page_labels, objects] :
       {std::array{41, 32, 3}, {40, 0, 3}, {40, 33, 3}, {40, 32, 2}}) {
    label_rows(size, page_labels, {objects, {0}});
    EXPECT_THAT(reread, Fails(ErrorCode::kStorage, "its labels do not fit their axis"));
  }
}

TEST(DamagedRecord, ADirectoryListsHeldBlocksInOrder) {
  // A later version may come first.
  const std::vector<BlockEntry> sound{{{{2, 0, 1}, {0}}, 1, 72}, {{{1, 1, 0}, {0, 1}}, 1, 72}};
  std::vector<BlockEntry> blocks = sound;
  const auto reread = [&] { DecodeDirectory(BytesOf(Encode(std::exchange(blocks, sound)))); };
  EXPECT_NO_THROW(reread());
  blocks[1].object.holders.clear();
  EXPECT_THAT(reread, Fails(ErrorCode::kStorage, "a block directory is damaged: it names an"));
  blocks[0].object.id.row = -1;
  EXPECT_THAT(reread, Fails(ErrorCode::kStorage, "an impossible object"));
  std::swap(blocks[0], blocks[1]);
  EXPECT_THAT(reread, Fails(ErrorCode::kStorage, "its blocks are out of order"));
}

}  // namespace
}  // namespace cuboid
