// Labels: their hashes, their pages and their indexes.

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/data/label_reader.h"

namespace cuboid {
namespace {

Labels Integers(std::vector<int64_t> values) { return Labels(std::move(values)); }
Labels Strings(std::vector<std::string> values) { return Labels(std::move(values)); }
LabelHash HashOf(const Labels& labels) { return LabelDigest::Of(labels).hash; }

Labels Counting(Range range) {
  std::vector<int64_t> values(range.size());
  std::iota(values.begin(), values.end(), range.begin);
  return Integers(std::move(values));
}

// Distinct for distinct `n`.
Label Scrambled(int64_t n, bool as_string) {
  const auto number = static_cast<int64_t>(Mix(n));
  if (!as_string) return number;
  return std::string(n % 40, '\xe9') + std::to_string(number);
}

Labels Sample(Range range, bool are_strings, bool ascending) {
  Labels labels = Labels::None(are_strings);
  for (int64_t n = range.begin; n < range.end; ++n) labels.Append(Scrambled(n, are_strings));
  if (ascending) labels.Visit([](auto& values) { std::ranges::sort(values); });
  return labels;
}

// A label set whose objects are in memory.
struct Shelf {
  LabelSet set;
  std::vector<std::vector<std::string>> objects;
  int64_t fetched_bytes = 0;

  void Add(const Labels& labels) {
    auto [segment, encoded] = EncodeSegment(labels);
    EXPECT_EQ(segment.objects(), std::ssize(encoded));
    segment.version = objects.size();
    set.are_strings = labels.are_strings();
    set.segments.push_back(segment);
    objects.push_back(std::move(encoded));
  }

  LabelReader Open() {
    return {std::make_shared<const LabelSet>(set),
            [this](const LabelSegment& segment, Range range) {
              std::vector<PageBytes> pages;
              for (int64_t n = range.begin; n < range.end; ++n) {
                pages.push_back(std::make_shared<std::string>(objects[segment.version].at(n)));
                fetched_bytes += std::ssize(*pages.back());
              }
              return pages;
            }};
  }
};

// Catalogs hold these. They are what xxh128sum gives for the bytes that docs/storage.md describes.
TEST(LabelDigest, NeverChanges) {
  EXPECT_EQ(HashOf(Integers({42, -1, 7})), (LabelHash{0xfc59ede3d6c1c6b6, 0x420a7bf60f23e12c}));
  EXPECT_EQ(HashOf(Strings({"u1", "", "Amélie (2001)"})),
            (LabelHash{0x81cf69af9e4553b2, 0xdc4331f1b4501659}));
  EXPECT_EQ(HashOf(Counting({0, 600})), (LabelHash{0xaf66e52f2935e3fa, 0x862193ffe8ce6822}));
}

TEST(LabelDigest, TellsOrderTypeAndBoundariesApart) {
  std::set<LabelHash> hashes;
  for (const Labels& labels :
       {Integers({}), Integers({0}), Integers({1, 2}), Integers({2, 1}), Strings({}), Strings({""}),
        Strings({"1", "2"}), Strings({"ab", "c"}), Strings({"a", "bc"}), Strings({"a"}),
        Strings({std::string("a\0", 2)})}) {
    EXPECT_TRUE(hashes.insert(HashOf(labels)).second) << hashes.size();
  }
}

TEST(LabelDigest, IsTheSameHoweverTheLabelsCame) {
  for (const int64_t before : {0, 1, 255, 256, 257, 512, 600}) {
    const Labels rest = Counting({before / 256 * 256, 600});
    EXPECT_EQ(LabelDigest::Of(Counting({0, before})).Continued(rest).hash,
              HashOf(Counting({0, 600})));
  }
}

TEST(LabelPage, HasTheBytesThatAreDocumented) {
  using namespace std::string_literals;
  EXPECT_EQ(LabelPage::Encode(Integers({5, 4, 304}), {0, 3}), "\3\0\0\0LBLI\14\0\0\0\12\1\330\4"s);
  EXPECT_EQ(LabelPage::Encode(Strings({"ann", "any"}), {0, 2}), "\2\0\0\0LBLS\14\0\0\0\60ann\22y"s);
}

TEST(LabelPage, HoldsTheExtremes) {
  using Limits = std::numeric_limits<int64_t>;
  for (const Labels& labels : {Integers({Limits::max(), Limits::min(), 0, -1}), Integers({}),
                               Strings({std::string(300'000, 'a'), "", std::string(15, 'a'),
                                        std::string(16, 'a'), std::string(1, '\0')})}) {
    Shelf shelf;
    shelf.Add(labels);
    EXPECT_EQ(shelf.Open().ReadAll(), labels);
    for (int64_t at = 0; at < labels.size(); ++at) EXPECT_EQ(shelf.Open().Find(labels[at]), at);
  }
}

TEST(LabelReader, AgreesWithAPlainList) {
  for (const int form : {0, 1, 2, 3}) {
    const bool are_strings = form % 2 == 1;
    Shelf shelf;
    Labels all = Labels::None(are_strings);
    for (const int64_t size : {40'000, 2049, 2048, 33, 3}) {
      const Labels more = Sample(Range{0, size}.Shifted(all.size()), are_strings, form >= 2);
      shelf.Add(more);
      all.Append(more);
    }
    LabelReader reader = shelf.Open();
    ASSERT_EQ(reader.ReadAll(), all);
    for (int64_t at = 0; at < all.size(); ++at) {
      ASSERT_EQ(reader.At(at), all[at]);
      ASSERT_EQ(reader.Find(all[at]), at);
      ASSERT_EQ(reader.Find(Scrambled(all.size() + at, are_strings)), std::nullopt);
    }
    EXPECT_EQ(reader.Find(Scrambled(1, !are_strings)), std::nullopt);
    const std::vector<int64_t> positions{44'132, 0, 40'000, 39'999, 17'000};
    EXPECT_EQ(reader.Take(positions), all.Take(positions));
    EXPECT_EQ(reader.FindAll(all.Take(positions).value_or(all)), positions);
    EXPECT_EQ(reader.Take(std::vector<int64_t>{5, 6, 5}), std::nullopt);
    EXPECT_EQ(reader.Read({39'999, 40'001}), all.Take(std::vector<int64_t>{39'999, 40'000}));
  }
}

TEST(LabelReader, FetchesTwoPagesForALabel) {
  for (const bool ascending : {false, true}) {
    Shelf shelf;
    const Labels labels = Sample({0, 500'000}, /*are_strings=*/false, ascending);
    shelf.Add(labels);
    EXPECT_EQ(shelf.Open().Find(labels[333'333]), 333'333);
    EXPECT_LT(shelf.fetched_bytes, 300'000);
  }
}

TEST(LabelReader, FindsTheFirstDifference) {
  Shelf a;
  a.Add(Counting({0, 3000}));
  for (const int64_t at : {0, 1, 5, 2999, 3000}) {
    Shelf b;
    b.Add(Counting({0, at}));
    b.Add(Counting({at + 1, 3001}));
    LabelReader own = a.Open();
    LabelReader other = b.Open();
    EXPECT_EQ(FirstDifference(own, other).value_or(3000), at);
  }
}

TEST(LabelReader, SurvivesAnyDamage) {
  std::mt19937 random(1);
  int refused = 0;
  for (const int form : {0, 1, 2, 3}) {
    const Labels labels = Sample({0, 2100}, form % 2 == 1, form >= 2);
    Shelf sound;
    sound.Add(labels);
    for (int trial = 0; trial < 200; ++trial) {
      Shelf shelf = sound;
      std::string& bytes = shelf.objects[0][random() % shelf.objects[0].size()];
      bytes[random() % std::min<size_t>(bytes.size(), 600)] = static_cast<char>(random());
      if (trial % 2 == 0) bytes.resize(random() % bytes.size());
      try {
        LabelReader reader = shelf.Open();
        EXPECT_EQ(reader.ReadAll().size(), labels.size());
        for (int64_t at = 0; at < labels.size(); at += 50)
          EXPECT_LT(reader.Find(labels[at]).value_or(0), labels.size());
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kStorage);
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 300);
}

}  // namespace
}  // namespace cuboid
