#include "server/execution/dispatch.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <ranges>
#include <set>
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

std::set<WorkerId> HoldersOf(std::span<const Task> tasks) {
  std::set<WorkerId> holders;
  for (const Task& task : tasks) {
    for (const SubmatrixRef& input : task.inputs) {
      for (const SliceRef& slice : input.slices) holders.insert(slice.block.holder);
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
      WorkerBatch& own = batches_[worker] = {common};
      own.batch.tasks = std::move(list);
      own.batch.peers = view_.AddressesOf(HoldersOf(own.batch.tasks));
      own.batch.tiles_ahead = estimate.workers.at(worker).tiles_ahead;
      own.batch.on_gpu = estimate.workers.at(worker).on_gpu;
      own.batch.stealable = common.stealable && tasks.size() > 1 &&
                            estimate.cost.seconds >= kLeastSharedWorkSeconds && !own.batch.on_gpu;
      for (const Task& task : own.batch.tasks) own.tiles += std::ssize(task.tiles);
      own.limit = own.tiles;
    }
  }

  StageOutcome Run() {
    view_.OnEach(KeysOf(batches_), [&](WorkerId worker, WorkerLink& /*link*/) {
      failure_.Catch([&] { RunThenSteal(worker); });
    });
    failure_.ThrowIfAny();
    for (const auto& [worker, own] : batches_) {
      if (!own.batch.stealable || own.computed == own.limit) continue;
      throw Error(ErrorCode::kUnavailable,
                  Format("worker {} computed {} of {}", worker, own.computed.value_or(0),
                         Counted(own.limit, "tile")))
          .Transient();
    }
    SortBlocks(output_.blocks);
    if (output_.blocks.size() != 1) outcome_.only_block.clear();
    return std::move(outcome_);
  }

  const std::map<WorkerId, Membership::Throughput>& throughputs() const { return throughputs_; }

 private:
  struct WorkerBatch {
    TaskBatch batch;
    int64_t tiles = 0;
    int64_t limit = 0;                // those from here on have gone to others
    std::optional<int64_t> computed;  // once it has ended
    bool has_thief = false;
  };

  double Seconds() const {
    return std::chrono::duration<double>(view_.runtime->Now() - start_).count();
  }

  void RunThenSteal(WorkerId worker) {
    WorkerBatch& own = batches_.at(worker);
    const int64_t computed = RunBatch(worker, own.batch);
    const double seconds = Seconds();
    {
      const std::scoped_lock lock(mutex_);
      own.computed = computed;
    }
    if (!own.batch.stealable || seconds < kShortestSharedSeconds || computed < own.tiles) return;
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

  // A worker that is still running, and whose tasks the helper has the memory for. Helpers go round
  // them together, and each has one helper at a time.
  std::optional<WorkerId> PickVictim(WorkerId helper, const std::set<WorkerId>& except) {
    const double memory = UsableBytes(view_.cluster.workers[view_.cluster.IndexOf(helper)]);
    for (bool any = true; std::exchange(any, false);
         view_.runtime->Sleep(std::chrono::milliseconds(any ? 2 : 0))) {
      cancellation_();
      const std::scoped_lock lock(mutex_);
      for (size_t n = 0; n < batches_.size(); ++n) {
        if (next_victim_ == batches_.end()) next_victim_ = batches_.begin();
        auto& [worker, victim] = *next_victim_++;
        const bool fits = estimate_.workers.at(worker).working_bytes <= memory / 2;
        if (!victim.batch.stealable || victim.computed || !fits || except.contains(worker))
          continue;
        if (!std::exchange(victim.has_thief, true)) return worker;
        any = true;
      }
    }
    return std::nullopt;
  }

  // `slowness` is the helper's time over its estimate. Tells whether it took anything.
  bool TakeOver(WorkerId straggler, WorkerId helper, double slowness) {
    WorkerBatch& victim = batches_.at(straggler);
    const auto truncate = [&](int64_t tiles) {
      return view_.links.at(straggler)->TruncateBatch(victim.batch.output, tiles, cancellation_);
    };
    Range taken{victim.limit, victim.limit};
    if (const std::optional<BatchProgress> progress = truncate(victim.limit)) {
      const double per_tile =
          slowness * estimate_.workers.at(straggler).seconds / static_cast<double>(victim.tiles);
      const int64_t fair = FairLimit(victim.batch, {*progress, Seconds(), helper, per_tile,
                                                    view_.cluster.network.bytes_per_second});
      if (const auto after = fair < victim.limit ? truncate(fair) : std::nullopt)
        taken.begin = after->limit;
    }
    {
      const std::scoped_lock lock(mutex_);
      victim.limit = taken.begin;
      victim.has_thief = false;
    }
    if (taken.empty()) return false;
    Log(LogLevel::kInfo, Format("worker {} takes over {} from worker {}", helper,
                                Counted(taken.size(), "tile"), straggler));
    TaskBatch batch = victim.batch;
    batch.tasks = TasksFor(victim.batch, taken);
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
  std::map<WorkerId, WorkerBatch> batches_;
  std::map<WorkerId, WorkerBatch>::iterator next_victim_ = batches_.end();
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
    Peers sources = view.AddressesOf(relays.at(worker), &Relay::source);
    link.OpenRoutes({*routes, std::move(sources), std::move(relays.at(worker))},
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
