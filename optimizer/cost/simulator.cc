#include "optimizer/cost/simulator.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "optimizer/cost/event_simulation.h"
#include "optimizer/cost/gpu_cost.h"
#include "optimizer/cost/worker_trace.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

constexpr double kProcessorSecondsPerByte = 0.5e-9;  // at each end of a transfer
// One thread receives a batch, checks it and builds its graph, before any job starts.
constexpr double kSerialSecondsPerJob = 0.5e-6;
// Enough that one slow tile at the head of the queue does not leave the other threads idle.
constexpr int kTilesAheadPerThread = 4;
// The pool rounds sizes up, and transfers for other statements need a little too.
constexpr double kUsableMemory = 0.85;

double Memory(const Cluster::Member& worker) { return static_cast<double>(worker.memory_bytes); }

// The most that is live at once, if a group ends as late as `ahead` allows.
double PeakLiveBytes(const WorkerTrace& trace, int32_t ahead, bool with_own) {
  std::vector<double> changes(trace.graph.groups.size() + ahead);
  for (const WorkerTrace::LiveRange& range : trace.live) {
    if (range.own && !with_own) continue;
    changes[range.first] += range.bytes;
    changes[range.last + ahead] -= range.bytes;
  }
  double peak = 0;
  double live = 0;
  for (const double change : changes) peak = std::max(peak, live += change);
  return peak;
}

StageEstimate::Footprint FootprintOf(const WorkerTrace& trace, int32_t ahead, int threads) {
  const auto running = std::min<int64_t>({ahead, threads, std::ssize(trace.graph.groups)});
  const double scratch =
      static_cast<double>(running) *
      std::ranges::max_element(trace.costs, {}, &JobCost::scratch_bytes)->scratch_bytes;
  return {ahead, PeakLiveBytes(trace, ahead, true) + scratch,
          PeakLiveBytes(trace, ahead, false) + scratch};
}

// Looking far ahead is a luxury, for which the matrices should not be pushed out of memory.
// Keeping all threads busy is not.
StageEstimate::Footprint FitLookAhead(const Stage& stage, const WorkerTrace& trace,
                                      const Cluster::Member& worker) {
  int32_t ahead = kTilesAheadPerThread * worker.threads;
  if (trace.streamed_tiles > worker.threads) {
    const Schedule& schedule = stage.products.front().choice.schedule;
    ahead = static_cast<int32_t>(trace.streamed_tiles *
                                 (schedule.pattern ? RoundsAhead(schedule.rounds) : 1));
  }
  while (true) {
    StageEstimate::Footprint footprint = FootprintOf(trace, ahead, worker.threads);
    const bool luxury = ahead > worker.threads + 1;
    if (ahead == 1 ||
        footprint.working_bytes <= (luxury ? Memory(worker) / 2 : UsableBytes(worker))) {
      footprint.least_bytes = PeakLiveBytes(trace, 1, true);
      return footprint;
    }
    ahead = luxury ? std::max(ahead * 3 / 4, worker.threads + 1) : ahead * 3 / 4;
  }
}

// Turns traces into jobs and messages.
class WorkloadBuilder {
 public:
  WorkloadBuilder(const Relays& relays, const Cluster& cluster)
      : cluster_(cluster),
        speeds_(cluster.speeds()),
        workload_{std::vector<Workload::Worker>(cluster.size())},
        processor_seconds_(cluster.size()) {
    for (const auto& [worker, list] : relays) {
      for (const Relay& relay : list)
        relayed_[{worker, relay.block}] =
            AddMessage(relay.source, worker, static_cast<double>(relay.bytes));
    }
    for (const auto& [worker, list] : relays) {
      for (const Relay& relay : list) {
        if (!relay.from_holder)
          workload_.messages[relayed_.at({worker, relay.block})].after =
              relayed_.at({relay.source, relay.block});
      }
    }
  }

  void Add(const WorkerTrace& trace, const StageEstimate::Footprint& footprint,
           const Cluster::Member& member) {
    double written = 0;
    for (const BlockEntry& block : trace.writes) written += static_cast<double>(block.bytes);
    const double room = std::max(0.0, Memory(member) - footprint.borrowed_bytes);
    const double spilled_share = std::max(0.0, 1 - room / std::max(trace.own_bytes + written, 1.0));
    const auto index = static_cast<int32_t>(cluster_.IndexOf(member.id));
    const JobGraph& graph = trace.graph;
    Workload::Worker& worker = workload_.workers[index] = {
        graph.runs_inline == JobGraph::Inline::kAll ? 1 : member.threads, footprint.tiles_ahead,
        static_cast<size_t>(FetchesAtOnce(member.threads))};
    processor_seconds_[index] += spilled_share * written / kDiskBytesPerSecond;

    std::vector<int32_t> placed(graph.jobs.size(), Workload::kNone);
    for (JobId id = 0; id < std::ssize(graph.jobs); ++id) {
      const Job& job = graph.jobs[id];
      if (const auto* fetch = std::get_if<FetchJob>(&job.work)) {
        if (fetch->remote || spilled_share > 0)
          worker.Ask(MessageFor(*fetch, member.id, spilled_share));
      } else if (!std::holds_alternative<GatherJob>(job.work)) {
        Workload::Job timed{.seconds = trace.costs[id].work / speeds_[index],
                            .ends_group = id + 1 == graph.groups[job.group].end};
        for (size_t n = 0; const JobId need : graph.NeedsOf(id)) {
          if (need != kNoJob && placed[need] != Workload::kNone) timed.after.at(n++) = placed[need];
        }
        placed[id] = worker.Add(timed);
        processor_seconds_[index] += timed.seconds;
      }
    }
  }

  const Workload& workload() const { return workload_; }
  // Of each worker. Transfers take their share too.
  const std::vector<double>& processor_seconds() const { return processor_seconds_; }

 private:
  int32_t MessageFor(const FetchJob& fetch, WorkerId worker, double spilled_share) {
    const ObjectRef& block = fetch.slice->block;
    const auto relay = relayed_.find({worker, block.id});
    if (relay != relayed_.end()) return relay->second;
    const auto bytes = static_cast<double>(fetch.slice->stored_bytes());
    return AddMessage(block.holder, worker, fetch.remote ? bytes : spilled_share * bytes);
  }

  int32_t AddMessage(WorkerId from, WorkerId to, double bytes) {
    const auto index = [&](WorkerId worker) {
      return static_cast<int32_t>(cluster_.IndexOf(worker));
    };
    processor_seconds_[index(to)] += bytes * kProcessorSecondsPerByte;
    if (from != to) processor_seconds_[index(from)] += bytes * kProcessorSecondsPerByte;
    return workload_.Add({index(from), index(to), bytes});
  }

  const Cluster& cluster_;
  const std::vector<double> speeds_;
  Workload workload_;
  std::vector<double> processor_seconds_;
  std::map<std::pair<WorkerId, ObjectId>, int32_t> relayed_;
};

// What a stage leaves behind.
struct Remains {
  std::vector<BlockEntry> blocks;
  std::set<WorkerId> on_cards;
};

// Moves the worker's tasks to its GPUs if the settings say so, or if that pays with the transfers.
GpuCost ChooseDevice(const Stage& stage, std::span<const Task> tasks, const WorkerTrace& trace,
                     Slots slots, const Cluster::Member& worker, bool may_use_gpus,
                     Timing& timing) {
  const GpuCost downloads = CostOfDownloads(stage, tasks, slots, worker);
  timing.elapsed += downloads.seconds;
  if (!may_use_gpus) return downloads;
  const std::optional<GpuCost> on_gpus = CostOnGpus(stage, tasks, trace, slots, worker);
  if (!on_gpus) return downloads;
  const double elapsed = std::max(on_gpus->seconds, timing.fetching);
  if (stage.device == DeviceChoice::kAuto && elapsed >= timing.elapsed) return downloads;
  timing.elapsed = elapsed;
  return *on_gpus;
}

StageEstimate Simulate(const Stage& stage, const Assignment& tasks, const Relays& relays,
                       Slots slots, const Cluster& cluster, Remains& remains) {
  StageEstimate estimate;
  WorkloadBuilder builder(relays, cluster);
  std::map<WorkerId, WorkerTrace> traces;
  for (const auto& [id, list] : tasks) {
    const Cluster::Member& worker = cluster.workers[cluster.IndexOf(id)];
    const WorkerTrace& trace = traces[id] =
        TraceTasks(stage.program, list, id, slots[stage.output]);
    builder.Add(trace, estimate.workers[id] = FitLookAhead(stage, trace, worker), worker);
  }
  for (const Workload::Message& message : builder.workload().messages)
    estimate.cost.network_bytes += message.from != message.to ? message.bytes : 0;

  const bool may_use_gpus = MayUseGpus(stage, tasks, cluster);
  std::vector<Timing> timings = SimulateEvents(builder.workload(), cluster.network);
  for (auto& [id, trace] : traces) {
    const size_t index = cluster.IndexOf(id);
    const Cluster::Member& worker = cluster.workers[index];
    StageEstimate::Footprint& footprint = estimate.workers.at(id);
    const GpuCost gpus =
        ChooseDevice(stage, tasks.at(id), trace, slots, worker, may_use_gpus, timings[index]);
    footprint.on_gpu = gpus.work.tasks > 0;
    footprint.seconds =
        std::max(timings[index].elapsed,
                 footprint.on_gpu ? 0 : builder.processor_seconds()[index] / worker.threads);
    footprint.seconds += kSerialSecondsPerJob * static_cast<double>(trace.graph.jobs.size());
    if (gpus.result_stays) remains.on_cards.insert(id);
    estimate.cost.Append({.peak_memory_bytes = footprint.working_bytes, .gpu = gpus.work});
    for (const JobCost& job : trace.costs) estimate.cost.flops += job.flops;
    if (!footprint.on_gpu) estimate.cost.jobs += std::ssize(trace.graph.jobs);
    estimate.cost.seconds = std::max(estimate.cost.seconds, footprint.seconds);
    std::ranges::move(trace.writes, std::back_inserter(remains.blocks));
  }
  estimate.cost.seconds += cluster.network.latency_seconds;
  return estimate;
}

StageTasks Prepare(const Stage& stage, Slots slots, const Cluster& cluster, Remains& remains) {
  StageTasks prepared{CutIntoTasks(stage, slots, cluster)};
  prepared.relays = RouteBlocks(stage, prepared.tasks, slots, cluster);
  prepared.estimate = Simulate(stage, prepared.tasks, prepared.relays, slots, cluster, remains);
  return prepared;
}

}  // namespace

StageTasks PrepareStage(const Stage& stage, Slots slots, const Cluster& cluster) {
  Remains remains;
  return Prepare(stage, slots, cluster, remains);
}

StageTasks EstimateStage(Stage& stage, std::span<Slot> slots, const Cluster& cluster) {
  Slot& output = slots[stage.output];
  Remains remains;
  StageTasks prepared = Prepare(stage, slots, cluster, remains);
  stage.estimate = prepared.estimate;
  output.on_cards = std::move(remains.on_cards);
  Matrix matrix{output.type, output.blocking, std::move(remains.blocks)};
  // Real versions count upwards, and never get this far.
  for (BlockEntry& block : matrix.blocks)
    block.object.id.version = std::numeric_limits<VersionId>::max() - stage.output;
  SortBlocks(matrix.blocks);
  output.matrix = std::make_shared<const Matrix>(std::move(matrix));
  return prepared;
}

double UsableBytes(const Cluster::Member& worker) { return kUsableMemory * Memory(worker); }

bool Fits(const StageEstimate& estimate, const Cluster& cluster) {
  return std::ranges::all_of(cluster.workers, [&](const Cluster::Member& worker) {
    const auto footprint = estimate.workers.find(worker.id);
    return footprint == estimate.workers.end() ||
           footprint->second.working_bytes <= UsableBytes(worker);
  });
}

}  // namespace cuboid
