#include "core/base/persistent_map.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <compare>
#include <map>
#include <random>
#include <utility>
#include <vector>

namespace cuboid {
namespace {

TEST(PersistentMap, EveryCopyStaysEqualToTheStdMapOfItsTime) {
  std::mt19937 random(1);
  PersistentMap<unsigned, int> map;
  std::map<unsigned, int> model;
  std::vector<std::pair<decltype(map), decltype(model)>> copies;
  for (int n = 0; n < 5000; ++n) {
    const auto key = static_cast<unsigned>(random() % 300);
    ASSERT_EQ(map.contains(key), model.contains(key));
    if (random() % 3 == 0) {
      map.Erase(key);
      model.erase(key);
    } else {
      map.Set(key, model[key] = n);
      ASSERT_EQ(map.at(key), n);
    }
    if (n % 50 == 0) copies.emplace_back(map, model);
  }
  for (const auto& [copy, then] : copies) {
    EXPECT_EQ(copy.size(), then.size());
    EXPECT_TRUE(std::ranges::equal(copy, then));
    EXPECT_TRUE(std::equal(copy.lower_bound(150), copy.end(), then.lower_bound(150), then.end()));
  }
  for (size_t n = 0; n < copies.size(); ++n) {
    const auto& from = copies[n].first;
    auto patched = copies[n].second;
    const auto& [to, wanted] = copies[(n + 1) % copies.size()];
    int visits = 0;
    decltype(map)::Compare(from, to, [&](unsigned key, const int* before, const int* after) {
      ++visits;
      EXPECT_EQ(before, from.Find(key));
      patched.erase(key);
      if (after != nullptr) patched[key] = *after;
    });
    EXPECT_EQ(patched, wanted);
    EXPECT_LE(visits, n + 1 < copies.size() ? 50 : 300);
  }
}

TEST(PersistentMap, ComparingSkipsWhatIsShared) {
  static int comparisons = 0;
  struct Key {
    int value;
    bool operator==(const Key&) const = default;
    std::strong_ordering operator<=>(const Key& other) const {
      ++comparisons;
      return value <=> other.value;
    }
  };
  PersistentMap<Key, int> before;
  for (int n = 0; n < 10'000; ++n) before.Set({n}, n);
  PersistentMap<Key, int> after = before;
  after.Erase({0});
  after.Set({10'000}, 0);
  comparisons = 0;
  std::vector<int> changed;
  decltype(before)::Compare(
      before, after, [&](const Key& key, const int*, const int*) { changed.push_back(key.value); });
  EXPECT_EQ(changed, (std::vector{0, 10'000}));
  EXPECT_LE(comparisons, 200);
}

TEST(PersistentMap, AQueueStaysBalanced) {
  PersistentMap<int, int> map;
  for (int n = 0; n < 4000; ++n) {
    map.Set(n, n);
    map.Erase(n - 1000);
  }
  for (const auto& sought : map) {
    int steps = 0;
    const auto* found = map.LastWhere([&](const auto& entry) {
      ++steps;
      return entry.second <= sought.second;
    });
    EXPECT_EQ(found->first, sought.first);
    EXPECT_LE(steps, 14);  // 1.44 log2(1000)
  }
}

}  // namespace
}  // namespace cuboid
