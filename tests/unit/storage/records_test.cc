#include "proto/records.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "cuboid/internal/objects.pb.h"

namespace cuboid {
namespace {

std::string EntryWithLabels(LabelHash rows, LabelHash cols) {
  const auto labels = [](LabelHash hash) {
    return std::make_shared<const LabelSet>(LabelSet{hash, true, {.holders = {0}}});
  };
  return Encode(CatalogEntry{.type = {.row_labels = labels(rows), .col_labels = labels(cols)},
                             .directory = {.holders = {0}}});
}

std::string AsRelease01WroteIt(const std::string& record) {
  internal::CatalogEntry entry;
  EXPECT_TRUE(entry.ParseFromString(record));
  entry.clear_square();
  return entry.SerializeAsString();
}

bool IsSquare(const std::string& record) {
  return DecodeCatalogEntry(BytesOf(record)).schema.square;
}

TEST(RecordsTest, AGraphOfRelease01IsKnownByItsLabels) {
  EXPECT_TRUE(IsSquare(AsRelease01WroteIt(EntryWithLabels({1, 2}, {1, 2}))));
  EXPECT_FALSE(IsSquare(AsRelease01WroteIt(EntryWithLabels({1, 2}, {3, 4}))));
  EXPECT_FALSE(IsSquare(EntryWithLabels({1, 2}, {1, 2})));
}

}  // namespace
}  // namespace cuboid
