#include "worker/executor.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>
#include <vector>

#include "core/base/first_failure.h"
#include "core/base/overloaded.h"
#include "core/task/job_graph.h"
#include "worker/denormals.h"
#include "worker/job_runner.h"

namespace cuboid {
namespace {

// Who does a job once it is ready.
enum class Lane : uint8_t {
  kFetch,      // a fetch thread, unless the block is in memory
  kAtOnce,     // the dispatcher itself: it only arranges pointers
  kCompute,    // a compute thread, taking turns with other batches
  kFollowing,  // the compute thread that has its operand in its cache, if there is one
};

Lane LaneOf(const Job& job) {
  const Overloaded lane{
      [](const FetchJob&) { return Lane::kFetch; },
      [](const GatherJob&) { return Lane::kAtOnce; },
      [](const RoundJob&) { return Lane::kCompute; },
      [](const TileJob&) { return Lane::kCompute; },
      [](const SumJob&) { return Lane::kFollowing; },
      [](const TotalsJob&) { return Lane::kFollowing; },
      [](const CombineJob&) { return Lane::kFollowing; },
      [](const EmitJob&) { return Lane::kFollowing; },
  };
  return std::visit(lane, job.work);
}

// There is no dispatching thread: whichever ends a job starts those that were waiting for it.
class Executor {
 public:
  Executor(const TaskBatch& batch, const ExecutionContext& context, TileQuota& quota)
      : batch_(batch),
        context_(context),
        quota_(quota),
        graph_(BuildJobGraph(batch.program, batch.tasks, context.worker)),
        runner_(batch, graph_, context, [this] { failure_.ThrowIfAny(); }),
        states_(graph_.jobs.size()),
        waiters_(graph_.needs.size()),
        unfinished_(graph_.groups.size()) {
    for (const JobId need : graph_.needs) {
      if (need != kNoJob) ++states_[need].readers_left;
    }
  }

  void Run(BatchReport& report) {
    std::unique_lock lock(mutex_);
    Dispatch(nullptr);
    while (running_ > 0) {
      changed_.wait_for(lock, kCancellationInterval,
                        [this] { return running_ == 0 || !own_jobs_.empty(); });
      if (running_ == 0) break;
      const JobId job = own_jobs_.empty() ? kNoJob : own_jobs_.front();
      if (job != kNoJob) own_jobs_.pop_front();
      lock.unlock();
      if (!failure_.any()) failure_.Catch(context_.cancellation);
      Work(job);
      lock.lock();
    }
    failure_.ThrowIfAny();
    report.flops += runner_.flops();
    report.jobs += jobs_done_;
    report.tiles += tiles_done_;
    report.busy_seconds += busy_seconds_;
  }

 private:
  static constexpr int64_t kNoWaiter = -1;

  struct State {
    int32_t readers_left = 0;
    int32_t needs_left = 0;
    int64_t first_waiter = kNoWaiter;
    bool done = false;
  };
  // An entry of the graph's `needs`, in the list of those that wait for one job.
  struct Waiter {
    JobId job = kNoJob;
    int64_t next = kNoWaiter;
  };

  // Does a job that was handed out, and those that follow it on this thread.
  void Work(JobId job) {
    const DenormalMode mode(batch_.flush_denormals);
    while (job != kNoJob) {
      const auto start = std::chrono::steady_clock::now();
      if (!failure_.any()) failure_.Catch([&] { runner_.Run(job); });
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;

      const std::scoped_lock lock(mutex_);
      const bool fetched = LaneOf(graph_.jobs[job]) == Lane::kFetch;
      if (fetched) --fetching_;
      if (!fetched) busy_seconds_ += took.count();
      if (!failure_.any()) failure_.Catch([&] { Finish(job); });
      JobId next = kNoJob;
      if (fetched && !failure_.any() && !fetches_.empty() && context_.fetch_threads != nullptr)
        next = TakeFetch();
      Dispatch(fetched ? nullptr : &next);
      job = next;
      if (--running_ == 0) changed_.notify_one();
    }
  }

  // The rest is called with the lock held.

  // Starts all that can start, but leaves one job in `following` for the calling thread.
  void Dispatch(JobId* following) {
    failure_.Catch([&] {
      while (!failure_.any() && (!ready_.empty() || AdmitGroup())) {
        if (ready_.empty()) continue;  // all of that group wait for earlier ones
        const JobId job = ready_.front();
        ready_.pop_front();
        Start(job, following);
      }
      while (!failure_.any() && !fetches_.empty() &&
             fetching_ < FetchesAtOnce(context_.compute_threads.size())) {
        const JobId job = fetches_.front();
        context_.fetch_threads != nullptr ? context_.fetch_threads->Post([this, job] { Work(job); })
                                          : LeaveToReceiver(job);
        TakeFetch();
      }
    });
  }

  bool AdmitGroup() {
    if (admitted_ == std::ssize(graph_.groups) || admitted_ - retired_ >= batch_.tiles_ahead)
      return false;
    const JobGroup& group = graph_.groups[admitted_];
    if (!quota_.Begin(group.tiles_begun)) return false;
    const JobId begin = admitted_ > 0 ? graph_.groups[admitted_ - 1].end : 0;
    unfinished_[admitted_++] = group.end - begin;
    for (JobId job = begin; job < group.end; ++job) {
      const Range needs = graph_.jobs[job].needs;
      for (int64_t n = needs.begin; n < needs.end; ++n) {
        const JobId need = graph_.needs[n];
        if (need == kNoJob || states_[need].done) continue;
        waiters_[n] = {job, std::exchange(states_[need].first_waiter, n)};
        ++states_[job].needs_left;
      }
      if (states_[job].needs_left == 0) ready_.push_back(job);
    }
    return true;
  }

  void Start(JobId job, JobId* following) {
    const Lane lane = LaneOf(graph_.jobs[job]);
    if (lane == Lane::kAtOnce) {
      runner_.Run(job);
      Finish(job);
    } else if (lane == Lane::kFetch) {
      runner_.TryFetch(job) ? Finish(job) : fetches_.push_back(job);
    } else {
      if (lane == Lane::kFollowing && following != nullptr && *following == kNoJob) {
        *following = job;
      } else if (graph_.runs_inline == JobGraph::Inline::kAll ||
                 (graph_.runs_inline == JobGraph::Inline::kFirst && graph_.jobs[job].group == 0)) {
        LeaveToReceiver(job);
      } else {
        context_.compute_threads.Post([this, job] { Work(job); }, turn_);
      }
      ++running_;
    }
  }

  JobId TakeFetch() {
    const JobId job = fetches_.front();
    fetches_.pop_front();
    ++fetching_;
    ++running_;
    return job;
  }

  void LeaveToReceiver(JobId job) {
    own_jobs_.push_back(job);
    changed_.notify_one();
  }

  void Finish(JobId job) {
    states_[job].done = true;
    ++jobs_done_;
    for (const JobId need : graph_.NeedsOf(job)) {
      if (need != kNoJob && --states_[need].readers_left == 0) runner_.Release(need);
    }
    const auto first_ready = std::ssize(ready_);
    for (int64_t n = states_[job].first_waiter; n != kNoWaiter; n = waiters_[n].next) {
      if (--states_[waiters_[n].job].needs_left == 0) ready_.push_back(waiters_[n].job);
    }
    // In the order of the graph, so that a carry is passed on before the tile is written.
    std::reverse(ready_.begin() + first_ready, ready_.end());
    const int32_t group = graph_.jobs[job].group;
    if (--unfinished_[group] == 0 && graph_.groups[group].ends_tile) {
      quota_.Finish();
      ++tiles_done_;
    }
    while (retired_ < admitted_ && unfinished_[retired_] == 0) ++retired_;
  }

  const TaskBatch& batch_;
  const ExecutionContext& context_;
  TileQuota& quota_;
  const JobGraph graph_;
  JobRunner runner_;

  FirstFailure failure_;  // after which no job starts, and those that were handed out do nothing

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<State> states_;
  std::vector<Waiter> waiters_;
  std::vector<int32_t> unfinished_;  // jobs of each group
  int64_t admitted_ = 0;             // groups
  int64_t retired_ = 0;              // groups that have ended, with all before them
  std::deque<JobId> ready_;
  std::deque<JobId> fetches_;   // that wait for their turn
  std::deque<JobId> own_jobs_;  // for the thread that received the batch
  int64_t running_ = 0;         // jobs that were handed out
  int fetching_ = 0;            // of those
  ThreadPool::Turn turn_ = 0;

  int64_t jobs_done_ = 0;
  int64_t tiles_done_ = 0;
  double busy_seconds_ = 0;
};

}  // namespace

void ExecuteBatch(const TaskBatch& batch, const ExecutionContext& context, TileQuota& quota,
                  BatchReport& report) {
  Executor(batch, context, quota).Run(report);
}

}  // namespace cuboid
