#include "optimizer/cost/event_simulation.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <optional>
#include <queue>
#include <utility>

namespace cuboid {
namespace {

template <typename T>
using EarliestFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

class EventLoop {
 public:
  EventLoop(const Workload& workload, const Network& network)
      : workload_(workload),
        network_(network),
        messages_(static_cast<int32_t>(workload.messages.size())),
        actors_(workload.messages.size() + workload.workers.size()),
        executors_(workload.workers.size()),
        link_free_(network.LinksFor(std::ssize(workload.workers))) {}

  std::vector<Timing> Run() {
    for (int32_t worker = 0; worker < std::ssize(executors_); ++worker) {
      executors_[worker].idle_from.resize(workload_.workers[worker].threads);
      events_.emplace(0, messages_ + worker);
    }
    while (!events_.empty()) {
      const auto [now, actor] = events_.top();
      events_.pop();
      actor < messages_ ? Send(actor, now) : Resume(actor - messages_, now);
    }
    std::vector<Timing> timings(executors_.size());
    std::ranges::transform(executors_, timings.begin(), &Executor::timing);
    return timings;
  }

 private:
  // A message, or after those a worker's executor.
  struct Actor {
    std::optional<double> asked;  // a message's request reached its sender; a worker began to wait
    std::optional<double> arrival;
    int32_t first_waiter = Workload::kNone;
    int32_t next_waiter = Workload::kNone;  // for the same message
  };
  struct Executor {
    size_t asks_made = 0;
    size_t asks_done = 0;
    size_t asking_job = 0;  // for which the next ask is
    int64_t asking_group = 0;
    std::vector<double> ends;       // of the jobs that have been given a thread
    std::vector<double> retired;    // when each group, and all before it, have ended
    std::vector<double> idle_from;  // of the threads, ascending
    double next_request = 0;
    double disk_free = 0;
    Timing timing;
  };

  // Has the actor go on at `time`, or when the message arrives.
  void Await(int32_t actor, int32_t message, double time) {
    actors_[actor].asked = time;
    if (message == Workload::kNone) {
      events_.emplace(time, actor);
    } else if (const std::optional<double> arrival = actors_[message].arrival) {
      events_.emplace(std::max(time, *arrival), actor);
    } else {
      actors_[actor].next_waiter = std::exchange(actors_[message].first_waiter, actor);
    }
  }

  // A relay that does not have it yet asks its own source.
  void Ask(int32_t message, double time) {
    for (; message != Workload::kNone && !actors_[message].asked;
         message = workload_.messages[message].after)
      Await(message, workload_.messages[message].after, time += network_.latency_seconds);
  }

  void Send(int32_t index, double now) {
    const Workload::Message& message = workload_.messages[index];
    double arrival = now;
    if (message.from == message.to) {
      double& disk_free = executors_[message.to].disk_free;
      arrival = disk_free = std::max(now, disk_free) + message.bytes / kDiskBytesPerSecond;
      links_.clear();
    } else {
      network_.Route(message.from, message.to, message.detour, links_);
    }
    for (const int64_t link : links_) {
      link_free_[link] =
          std::max(now, link_free_[link]) + message.bytes / network_.bytes_per_second;
      arrival = std::max(arrival, link_free_[link]);
    }
    actors_[index].arrival = arrival;
    for (int32_t waiter = actors_[index].first_waiter; waiter != Workload::kNone;
         waiter = actors_[waiter].next_waiter)
      events_.emplace(std::max(arrival, *actors_[waiter].asked), waiter);
  }

  // Jobs are placed in their order, and not in that of time. So each takes the thread that leaves
  // the shortest gap before it.
  static void Place(const Workload::Job& job, double ready, Executor& executor) {
    for (const int32_t earlier : job.after) {
      if (earlier != Workload::kNone) ready = std::max(ready, executor.ends[earlier]);
    }
    std::vector<double>& idle = executor.idle_from;
    const auto thread = std::max(std::ranges::upper_bound(idle, ready), idle.begin() + 1) - 1;
    const double end = *thread = std::max(ready, *thread) + job.seconds;
    std::rotate(thread, thread + 1, std::upper_bound(thread + 1, idle.end(), end));
    executor.ends.push_back(end);
    executor.timing.elapsed = std::max(executor.timing.elapsed, end);
    if (job.ends_group) executor.retired.push_back(executor.timing.elapsed);
  }

  // Goes on until it must wait for a message, or for room to ask for one.
  void Resume(int32_t index, double now) {
    const Workload::Worker& worker = workload_.workers[index];
    Executor& at = executors_[index];
    const int32_t actor = messages_ + index;
    at.timing.fetching += now - actors_[actor].asked.value_or(now);
    const auto admission = [&](int64_t group) {
      const int64_t awaited = group - worker.groups_ahead;
      if (awaited >= std::ssize(at.retired)) return std::numeric_limits<double>::infinity();
      return awaited >= 0 ? std::max(now, at.retired[awaited]) : now;
    };
    while (at.ends.size() < worker.jobs.size() &&
           worker.jobs[at.ends.size()].end_of_asks <= at.asks_done)
      Place(worker.jobs[at.ends.size()], admission(std::ssize(at.retired)), at);
    if (at.ends.size() == worker.jobs.size()) return;

    // Requests are made in the order of their times. Most of their latency is the processors' work,
    // which only many threads can overlap.
    const double between_requests =
        network_.latency_seconds * std::min(1.0, 4 / static_cast<double>(worker.asks_at_once));
    while (at.asks_made < std::min(worker.asks.size(), at.asks_done + worker.asks_at_once)) {
      while (worker.jobs[at.asking_job].end_of_asks <= at.asks_made)
        at.asking_group += worker.jobs[at.asking_job++].ends_group ? 1 : 0;
      if (admission(at.asking_group) > now) break;
      const int32_t message = worker.asks[at.asks_made++];
      if (message == Workload::kNone) continue;
      if (workload_.messages[message].from == index) {
        Await(message, Workload::kNone, now);
      } else {
        Ask(message, at.next_request = std::max(at.next_request, now));
        at.next_request += between_requests;
      }
    }
    if (at.asks_done < at.asks_made) {
      Await(actor, worker.asks[at.asks_done++], now);
    } else {
      Await(actor, Workload::kNone, admission(at.asking_group));
    }
  }

  const Workload& workload_;
  const Network& network_;
  const int32_t messages_;
  std::vector<Actor> actors_;
  std::vector<Executor> executors_;
  std::vector<double> link_free_;
  std::vector<int64_t> links_;
  EarliestFirst<std::pair<double, int32_t>> events_;
};

}  // namespace

std::vector<Timing> SimulateEvents(const Workload& workload, const Network& network) {
  return EventLoop(workload, network).Run();
}

}  // namespace cuboid
