#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "optimizer/context/network.h"

namespace cuboid {

inline constexpr double kDiskBytesPerSecond = 2e9;

// A stage, with only what its time depends on.
struct Workload {
  static constexpr int32_t kNone = -1;

  // It is sent when it is first asked for. One that a worker sends itself is a read of its disk.
  struct Message {
    int32_t from = 0;
    int32_t to = 0;
    double bytes = 0;
    int32_t after = kNone;  // the message that its sender forwards
    int32_t detour = 0;
  };
  // As in a `JobGraph`, but the fetches are asks.
  struct Job {
    double seconds = 0;
    std::array<int32_t, 2> after{kNone, kNone};  // earlier jobs whose results it needs
    bool ends_group = true;
    size_t end_of_asks = 0;  // it needs the worker's messages up to here
  };
  struct Worker {
    int threads = 1;
    int64_t groups_ahead = 1;
    size_t asks_at_once = 2;
    std::vector<Job> jobs;
    std::vector<int32_t> asks;  // messages, or `kNone` for what it has

    // For the job that is added next, which is the first of its group.
    void Ask(int32_t message) { asks.push_back(message); }
    int32_t Add(Job job) {
      jobs.emplace_back(job).end_of_asks = asks.size();
      return static_cast<int32_t>(jobs.size() - 1);
    }
  };

  std::vector<Worker> workers;
  std::vector<Message> messages;

  int32_t Add(const Message& message) {
    messages.push_back(message);
    return static_cast<int32_t>(messages.size() - 1);
  }
};

struct Timing {
  double elapsed = 0;
  double fetching = 0;  // how long it waited for the network and the disk, overlapped or not
};

// Plays the workers' executors against each other. Each asks for a few messages at a time, a
// bounded number of groups ahead of its threads. A link carries messages in the order in which they
// come, and one arrives when the last of its links has carried it.
std::vector<Timing> SimulateEvents(const Workload& workload, const Network& network);

}  // namespace cuboid
