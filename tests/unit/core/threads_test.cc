#include <gtest/gtest.h>

#include <algorithm>
#include <latch>
#include <thread>
#include <vector>

#include "core/base/cached_thread_pool.h"
#include "core/base/error.h"
#include "core/base/memory_pool.h"

namespace cuboid {
namespace {

TEST(CachedThreadPool, NoJobWaitsForAThread) {
  constexpr int kJobs = 50;
  std::latch all_running(kJobs);
  std::vector<BackgroundJob<int>> jobs(kJobs);
  for (int n = 0; n < kJobs; ++n) {
    jobs[n].Start([&all_running, n] {
      all_running.arrive_and_wait();
      return n;
    });
  }
  for (int n = 0; n < kJobs; ++n) EXPECT_EQ(jobs[n].Take(), n);
}

TEST(CachedThreadPool, AThreadServesManyJobs) {
  BackgroundJob<int> job;
  int most = 0;
  for (int n = 0; n < 1000; ++n) {
    job.Start([] {
      thread_local int served = 0;
      return ++served;
    });
    most = std::max(most, job.Take());
  }
  EXPECT_GT(most, 10);
}

TEST(MemoryPool, ManyThreadsKeepToTheBudget) {
  constexpr int64_t kBudget = 4 << 20;
  MemoryPool pool(kBudget);
  std::vector<std::jthread> threads;
  threads.reserve(16);
  for (size_t thread = 0; thread < 16; ++thread) {
    threads.emplace_back([&pool, thread] {
      for (size_t n = 0; n < 2000; ++n) try {
          const Buffer buffer = pool.Allocate((n * 7919 + thread * 104729) % (1 << 20) + 1);
          buffer.data()[buffer.size() - 1] = static_cast<std::byte>(thread);
          std::this_thread::yield();
          EXPECT_EQ(buffer.bytes().back(), static_cast<std::byte>(thread));
        } catch (const Error& error) {
          EXPECT_EQ(error.code(), ErrorCode::kLimit);
        }
    });
  }
  threads.clear();
  EXPECT_EQ(pool.used_bytes(), 0);
  EXPECT_LE(pool.peak_bytes(), kBudget);
  EXPECT_GT(pool.peak_bytes(), kBudget / 2);
}

}  // namespace
}  // namespace cuboid
