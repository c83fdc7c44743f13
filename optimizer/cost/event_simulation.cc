#include "optimizer/cost/event_simulation.h"

#include <algorithm>
#include <functional>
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
      executors_[worker].idle_from =
          EarliestFirst<double>({}, std::vector(workload_.workers[worker].threads, 0.0));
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
  // A message, or after those a worker's fetching thread.
  struct Actor {
    std::optional<double> asked;  // a message's request reached its sender; a worker began to wait
    std::optional<double> arrival;
    int32_t first_waiter = Workload::kNone;
    int32_t next_waiter = Workload::kNone;  // for the same message
  };
  struct Executor {
    size_t asks_made = 0;
    size_t asks_done = 0;
    std::vector<double> retired;  // when each job, and all before it, have ended
    EarliestFirst<double> idle_from;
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
    network_.Route(message.from, message.to, message.detour, links_);
    double arrival = now;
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

  // Goes on until it must wait for a message.
  void Resume(int32_t index, double now) {
    const Workload::Worker& worker = workload_.workers[index];
    auto& [asks_made, asks_done, retired, idle_from, timing] = executors_[index];
    timing.fetching += now - actors_[messages_ + index].asked.value_or(now);
    for (double free = now; retired.size() < worker.jobs.size();) {
      const Workload::Job& job = worker.jobs[retired.size()];
      const int64_t awaited = std::max(job.after, std::ssize(retired) - worker.jobs_ahead);
      const double start = std::max(free, awaited >= 0 ? retired[awaited] : 0);
      if (asks_done < job.end_of_asks) {
        // Requests are made in the order of their times.
        for (double time = now; start <= now && asks_made < job.end_of_asks;
             time += network_.latency_seconds)
          Ask(worker.asks[asks_made++], time);
        Await(messages_ + index, start > now ? Workload::kNone : worker.asks[asks_done++], start);
        return;
      }
      free = start + job.reading_seconds;
      timing.fetching += job.reading_seconds;
      const double end = std::max(free, idle_from.top()) + job.computing_seconds;
      idle_from.pop();
      idle_from.push(end);
      retired.push_back(timing.elapsed = std::max(timing.elapsed, end));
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
