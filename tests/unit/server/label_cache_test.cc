#include "server/transfer/label_cache.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <string>
#include <thread>

namespace cuboid {
namespace {

class LabelCacheTest : public testing::Test {
 protected:
  // Tells whether it had to be read.
  bool Misses(int64_t page, size_t bytes = 10'000) {
    const int before = reads_;
    const std::string content(bytes, static_cast<char>(page));
    EXPECT_EQ(*cache_.Get({1, page}, [&] { return ++reads_, content; }, [] {}), content);
    return reads_ > before;
  }

  LabelCache cache_{35'000, Runtime::Real()};
  std::atomic<int> reads_ = 0;
};

TEST_F(LabelCacheTest, KeepsTheLastUsedWithinItsBudget) {
  for (const int64_t page : {0, 1, 2}) EXPECT_TRUE(Misses(page));
  EXPECT_FALSE(Misses(0));
  EXPECT_TRUE(Misses(3));
  EXPECT_TRUE(Misses(4, 40'000));
  for (const int64_t page : {0, 2, 3}) EXPECT_FALSE(Misses(page));
  EXPECT_TRUE(Misses(1));
  EXPECT_LE(cache_.used_bytes(), 35'000);
}

TEST_F(LabelCacheTest, SharesOneReadAmongThoseThatMiss) {
  const auto slow = [&] {
    ++reads_;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return std::string("page");
  };
  Runtime::Real().ForEach(8, [&](size_t) { EXPECT_EQ(*cache_.Get({1}, slow, [] {}), "page"); });
  EXPECT_EQ(reads_, 1);
}

TEST_F(LabelCacheTest, DoesNotKeepAFailure) {
  const auto fail = []() -> std::string { throw std::runtime_error("lost"); };
  EXPECT_THROW(cache_.Get({1, 0}, fail, [] {}), std::runtime_error);
  EXPECT_TRUE(Misses(0));
}

}  // namespace
}  // namespace cuboid
