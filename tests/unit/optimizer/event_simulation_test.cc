#include "optimizer/cost/event_simulation.h"

#include <gtest/gtest.h>

namespace cuboid {
namespace {

const Network kByteASecond{.bytes_per_second = 1, .latency_seconds = 0};

Workload Workers(size_t count, int64_t groups_ahead = 1) {
  return {std::vector<Workload::Worker>(count, {.groups_ahead = groups_ahead})};
}

// A job that needs one message.
int32_t Fetch(Workload& workload, const Workload::Message& message, double computing_seconds = 0) {
  const int32_t index = workload.Add(message);
  workload.workers[message.to].Ask(index);
  workload.workers[message.to].Add({computing_seconds});
  return index;
}

TEST(SimulateEvents, ASecondBufferHidesAllTransfersButTheFirst) {
  for (const auto& [buffers, seconds] : {std::pair(1, 20.0), {2, 11.0}}) {
    Workload workload = Workers(2, buffers);
    for (int n = 0; n < 10; ++n) Fetch(workload, {0, 1, 1}, 1);
    EXPECT_EQ(SimulateEvents(workload, kByteASecond)[1].elapsed, seconds);
  }
}

TEST(SimulateEvents, AJobWaitsForWhatItNeedsAndKeepsNoThreadWaiting) {
  Workload workload = Workers(1, 10);
  Workload::Worker& worker = workload.workers[0];
  worker.threads = 2;
  const int32_t slow = worker.Add({4});
  worker.Add({1, {slow, worker.Add({1})}});
  worker.Add({3});  // on the thread that was done after a second
  EXPECT_EQ(SimulateEvents(workload, kByteASecond)[0].elapsed, 5);
}

TEST(SimulateEvents, AnOwnerSendsOneMessageAtATime) {
  Workload workload = Workers(4);
  for (int32_t to = 1; to < 4; ++to) Fetch(workload, {0, to, 5});
  EXPECT_EQ(SimulateEvents(workload, kByteASecond)[3].elapsed, 15);
}

TEST(SimulateEvents, ARelayIsAskedEvenIfItHasNoUseForTheMessage) {
  Workload workload = Workers(3);
  Fetch(workload, {1, 2, 5, workload.Add({0, 1, 5})});
  // Two requests go up, and then the block comes down two links.
  EXPECT_EQ(SimulateEvents(workload, {.bytes_per_second = 1, .latency_seconds = 0.25})[2].elapsed,
            10.5);
}

TEST(SimulateEvents, OnATorusMessagesMeetOnlyOnTheirLinks) {
  Network ring = kByteASecond;
  ring.torus = {1, 5, 1};
  Workload workload = Workers(5);
  Fetch(workload, {0, 1, 5});
  Fetch(workload, {0, 2, 5});
  Fetch(workload, {0, 4, 5});
  const std::vector<Timing> timings = SimulateEvents(workload, ring);
  EXPECT_EQ(timings[2].elapsed, 10);
  EXPECT_EQ(timings[4].elapsed, 5);
}

}  // namespace
}  // namespace cuboid
