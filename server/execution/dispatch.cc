#include "server/execution/dispatch.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <ranges>
#include <utility>

#include "core/base/first_failure.h"
#include "core/base/log.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/cost/simulator.h"
#include "server/execution/work_stealing.h"

namespace cuboid {
namespace {

// In a shorter time a worker that seems slow may only have been held up for a moment. Work that
// should take far less is never moved.
constexpr double kShortestSharedSeconds = 0.5;
constexpr double kLeastSharedWorkSeconds = 0.1;
// Of the workers that have nothing to give.
constexpr size_t kMostAsked = 8;

std::vector<WorkerId> KeysOf(const auto& map) {
  const auto keys = std::views::keys(map);
  return {keys.begin(), keys.end()};
}

// All workers' addresses in every batch would grow with the square of their number.
Peers HoldersOf(std::span<const Task> tasks, const Peers& all) {
  Peers holders;
  for (const Task& task : tasks) {
    for (const SubmatrixRef& input : task.inputs) {
      for (const SliceRef& slice : input.slices) {
        if (!holders.contains(slice.block.holder)) holders.insert(*all.find(slice.block.holder));
      }
    }
  }
  return holders;
}

class StageRun {
 public:
  StageRun(const TaskBatch& common, Assignment tasks, const StageEstimate& estimate,
           const Attempt& attempt, Matrix& output)
      : view_(*attempt.view()),
        estimate_(estimate),
        output_(output),
        cancellation_([this, &attempt] {
          attempt.cancellation()();
          failure_.ThrowIfAny();
        }),
        start_(view_.runtime->Now()) {
    for (auto& [worker, list] : tasks) {
      Share& share = shares_[worker] = {common};
      share.batch.tasks = std::move(list);
      share.batch.peers = HoldersOf(share.batch.tasks, view_.addresses);
      share.batch.tiles_ahead = estimate.workers.at(worker).tiles_ahead;
      share.batch.on_gpu = estimate.workers.at(worker).on_gpu;
      share.batch.stealable = common.stealable && tasks.size() > 1 &&
                              estimate.cost.seconds >= kLeastSharedWorkSeconds &&
                              !share.batch.on_gpu;
      for (const Task& task : share.batch.tasks) share.tiles += std::ssize(task.tiles);
      share.limit = share.tiles;
    }
  }

  StageOutcome Run() {
    view_.OnEach(KeysOf(shares_), [&](WorkerId worker, WorkerLink& /*link*/) {
      failure_.Catch([&] { RunShare(worker); });
    });
    failure_.ThrowIfAny();
    for (const auto& [worker, share] : shares_) {
      if (!share.batch.stealable || share.computed == share.limit) continue;
      throw Error(ErrorCode::kUnavailable,
                  Format("worker {} computed {} of {}", worker, share.computed.value_or(0),
                         Counted(share.limit, "tile")))
          .Transient();
    }
    SortBlocks(output_.blocks);
    if (output_.blocks.size() != 1) outcome_.only_block.clear();
    return std::move(outcome_);
  }

  const std::map<WorkerId, Membership::Throughput>& throughputs() const { return throughputs_; }

 private:
  struct Share {
    TaskBatch batch;
    int64_t tiles = 0;
    int64_t limit = 0;                // those from here on have gone to others
    std::optional<int64_t> computed;  // once it has ended
    bool being_robbed = false;
  };

  double Seconds() const {
    return std::chrono::duration<double>(view_.runtime->Now() - start_).count();
  }

  void RunShare(WorkerId worker) {
    Share& share = shares_.at(worker);
    const int64_t computed = RunBatch(worker, share.batch);
    const double seconds = Seconds();
    {
      const std::scoped_lock lock(mutex_);
      share.computed = computed;
    }
    if (!share.batch.stealable || seconds < kShortestSharedSeconds || computed < share.tiles)
      return;
    const double slowness = seconds / estimate_.workers.at(worker).seconds;
    for (std::set<WorkerId> asked; asked.size() < kMostAsked;) {
      const std::optional<WorkerId> straggler = PickVictim(worker, asked);
      if (!straggler) return;
      if (!TakeOver(*straggler, worker, slowness)) asked.insert(*straggler);
    }
  }

  int64_t RunBatch(WorkerId worker, const TaskBatch& batch) {
    const BatchReport report = view_.links.at(worker)->Run(batch, cancellation_);
    const std::scoped_lock lock(mutex_);
    for (const auto& [id, cells, bytes] : report.blocks)
      output_.blocks.push_back({{id, {worker}}, cells, bytes});
    if (!report.only_block.empty()) outcome_.only_block = report.only_block;
    outcome_.cost.Append({report.flops, static_cast<double>(report.received_bytes),
                          static_cast<double>(report.peak_memory_bytes), 0, report.gpu,
                          report.jobs});
    if (!batch.on_gpu) {
      throughputs_[worker].flops += report.flops;
      throughputs_[worker].seconds += report.busy_seconds;
    }
    return report.tiles;
  }

  // With a worker that is still running, and whose tasks the helper has the memory for. It waits
  // for other helpers' talks.
  std::optional<WorkerId> PickVictim(WorkerId helper, const std::set<WorkerId>& except) {
    const double memory = UsableBytes(view_.cluster.workers[view_.cluster.IndexOf(helper)]);
    for (bool any = true; std::exchange(any, false);
         view_.runtime->Sleep(std::chrono::milliseconds(any ? 2 : 0))) {
      cancellation_();
      const std::scoped_lock lock(mutex_);
      for (auto& [worker, share] : shares_) {
        const bool fits = estimate_.workers.at(worker).working_bytes <= memory / 2;
        if (!share.batch.stealable || share.computed || !fits || except.contains(worker)) continue;
        if (!std::exchange(share.being_robbed, true)) return worker;
        any = true;
      }
    }
    return std::nullopt;
  }

  // `slowness` is the helper's time over its estimate. Tells whether it took anything.
  bool TakeOver(WorkerId straggler, WorkerId helper, double slowness) {
    Share& share = shares_.at(straggler);
    const auto truncate = [&](int64_t tiles) {
      return view_.links.at(straggler)->TruncateBatch(share.batch.output, tiles, cancellation_);
    };
    Range taken{share.limit, share.limit};
    if (const std::optional<BatchProgress> progress = truncate(share.limit)) {
      const double per_tile =
          slowness * estimate_.workers.at(straggler).seconds / static_cast<double>(share.tiles);
      const int64_t fair = FairLimit(share.batch, {*progress, Seconds(), helper, per_tile,
                                                   view_.cluster.network.bytes_per_second});
      if (const auto after = fair < share.limit ? truncate(fair) : std::nullopt)
        taken.begin = after->limit;
    }
    {
      const std::scoped_lock lock(mutex_);
      share.limit = taken.begin;
      share.being_robbed = false;
    }
    if (taken.empty()) return false;
    Log(LogLevel::kInfo, Format("worker {} takes over {} from worker {}", helper,
                                Counted(taken.size(), "tile"), straggler));
    TaskBatch batch = share.batch;
    batch.tasks = TasksFor(share.batch, taken);
    batch.tiles_ahead = std::min(batch.tiles_ahead, estimate_.workers.at(helper).tiles_ahead);
    batch.stealable = false;
    batch.garbage.clear();
    RunBatch(helper, batch);
    return true;
  }

  const ClusterView& view_;
  const StageEstimate& estimate_;
  Matrix& output_;
  const CancellationPoint cancellation_;
  const Runtime::Time start_;
  FirstFailure failure_;

  std::mutex mutex_;
  std::map<WorkerId, Share> shares_;
  StageOutcome outcome_;
  std::map<WorkerId, Membership::Throughput> throughputs_;
};

}  // namespace

StageOutcome Dispatch(const TaskBatch& common, StageTasks stage, const Attempt& attempt,
                      Matrix& output) {
  auto& [tasks, relays, estimate] = stage;
  const ClusterView& view = *attempt.view();
  // After a failure, the routes are closed as the pin ends.
  const VersionPin routes = relays.empty() ? nullptr : attempt.membership().versions().Create();
  view.OnEach(KeysOf(relays), [&](WorkerId worker, WorkerLink& link) {
    link.OpenRoutes({*routes, view.addresses, std::move(relays.at(worker))},
                    attempt.cancellation());
  });
  TaskBatch routed = common;
  routed.routes = routes ? *routes : 0;
  StageRun run(routed, std::move(tasks), estimate, attempt, output);
  StageOutcome outcome = run.Run();
  attempt.membership().NoteThroughputs(run.throughputs());

  std::atomic<int64_t> relayed_bytes = 0;
  view.OnEach(KeysOf(relays), [&](WorkerId, WorkerLink& link) {
    relayed_bytes += link.CloseRoutes(*routes, attempt.cancellation());
  });
  outcome.cost.network_bytes += static_cast<double>(relayed_bytes);
  return outcome;
}

}  // namespace cuboid
