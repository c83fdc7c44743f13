#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/context/network.h"

namespace cuboid {

// A stage, with only what its time depends on.
struct Workload {
  static constexpr int32_t kNone = -1;

  // It is sent when it is first asked for.
  struct Message {
    int32_t from = 0;
    int32_t to = 0;
    double bytes = 0;
    int32_t after = kNone;  // the message that its sender forwards
    int32_t detour = 0;
  };
  struct Job {
    double computing_seconds = 0;
    double reading_seconds = 0;
    int64_t after = kNone;   // an earlier job whose result it needs
    size_t end_of_asks = 0;  // it needs the worker's messages up to here
  };
  struct Worker {
    int threads = 1;
    int64_t jobs_ahead = 1;
    std::vector<Job> jobs;
    std::vector<int32_t> asks;  // messages, or `kNone` for what it has

    // For the job that is added next.
    void Ask(int32_t message) { asks.push_back(message); }
    void Add(Job job) { jobs.emplace_back(job).end_of_asks = asks.size(); }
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

// Plays the workers' executors against each other. Each asks for the messages of one job at a time,
// a bounded number of jobs ahead of its computing threads. A link carries messages in the order in
// which they come, and one arrives when the last of its links has carried it.
std::vector<Timing> SimulateEvents(const Workload& workload, const Network& network);

}  // namespace cuboid
