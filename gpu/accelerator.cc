#include "gpu/accelerator.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <string>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/device/gpu_programs.h"
#include "gpu/loader.h"
#include "gpu/shares.h"
#include "gpu/subcuboid_stream.h"

namespace cuboid::gpu {
namespace {

constexpr int kAttempts = 3;
constexpr int kCopyThreads = 3;

void Merge(Report& total, const Report& more) {
  const auto count = [](const CuboidSplit& split) { return split.p * split.q * split.r; };
  total.blocks.insert(total.blocks.end(), more.blocks.begin(), more.blocks.end());
  total.flops += more.flops;
  total.gpu_tasks += more.gpu_tasks;
  total.bytes_to_device += more.bytes_to_device;
  total.bytes_from_device += more.bytes_from_device;
  if (count(more.subcuboids) > count(total.subcuboids)) total.subcuboids = more.subcuboids;
}

// Float32 only if every product is, so that all stages of a loop deal their tiles out alike.
ElementType TypeOfProducts(const Program& program) {
  std::set<ElementType> types;
  for (const Step& step : program.steps) {
    if (const auto* product = std::get_if<MultiplyStep>(&step)) types.insert(product->type);
  }
  return types.size() == 1 ? *types.begin() : ElementType::kFloat64;
}

CardInfo WithBudget(CardInfo info, const Options& options) {
  // The rest is for the libraries' own handles and code.
  const int64_t usable = (info.memory_bytes - info.memory_bytes / 10) / options.sharing;
  info.memory_bytes = std::min(usable, options.memory_bytes.value_or(usable));
  return info;
}

}  // namespace

// A card, and the turns that tasks take on it.
class Accelerator::Engine {
 public:
  Engine(std::unique_ptr<Device> device, const Options& options, ThreadPool& copiers,
         MemoryPool& pool, const Keeper& keep)
      : info_(WithBudget(device->info(), options)),
        keep_(keep),
        card_(std::move(device), info_.memory_bytes, copiers, pool, keep) {}

  const CardInfo& info() const { return info_; }
  std::string name() const { return "GPU " + std::to_string(info_.index); }
  bool failed() const { return failed_; }
  Card& card() { return card_; }

  // Runs the tasks that it can, and leaves the others in `tasks`.
  Report Run(const TaskBatch& batch, std::vector<Task>& tasks, const Host& host,
             std::optional<int64_t> strassen_cutoff) {
    Report report;
    std::vector<Task> left_over;
    for (Task& task : tasks) {
      const TaskCuboid cuboid(batch.program, task);
      std::unique_lock turn(mutex_, std::defer_lock);
      do {
        host.cancellation();
      } while (!turn.try_lock_for(kCancellationInterval));
      card_.TakeTraffic();
      const bool done =
          Try(batch, {card_, host, batch.program, task, cuboid, strassen_cutoff}, report);
      const Card::Traffic traffic = card_.TakeTraffic();
      report.bytes_to_device += traffic.to_device;
      report.bytes_from_device += traffic.from_device;
      if (!done) left_over.push_back(std::move(task));
    }
    tasks = std::move(left_over);
    return report;
  }

 private:
  bool Try(const TaskBatch& batch, const Job& job, Report& report) {
    auto memory = static_cast<double>(card_.budget_bytes());
    for (int attempt = 0; attempt < kAttempts && !failed_; ++attempt) {
      try {
        const std::optional<Report> done = Attempt(batch, job, memory);
        if (done) Merge(report, *done);
        return done.has_value();
      } catch (const DeviceFull&) {
        DrainAfterFailure();
      } catch (const DeviceError& error) {
        DrainAfterFailure();
        if (!failed_) Log(LogLevel::kWarning, name() + " left a task to the CPU: " + error.what());
        return false;
      } catch (const std::exception&) {
        DrainAfterFailure();
        // The CPU needs less of the host's memory for some tasks, and else says so itself.
        if (CurrentError().code() == ErrorCode::kLimit) return false;
        throw;
      }
    }
    return false;
  }

  // Empty if the task does not fit in `memory`, which it lowers for the next attempt.
  std::optional<Report> Attempt(const TaskBatch& batch, const Job& job, double& memory) {
    Report report{.flops = job.cuboid.Flops(), .gpu_tasks = 1};
    if (SparseProductOf(batch.program) != nullptr) {
      TaskOutput output(card_, batch, job.task.part, keep_, false);
      report.subcuboids = StreamSparseProduct(job, std::exchange(memory, memory / 4), output);
      report.blocks = output.Finish();
      return report;
    }
    const ProductSize size = job.cuboid.Size();
    const std::optional<SubcuboidPlan> plan = PlanSubcuboids(size, memory);
    if (!plan || memory == 0) return std::nullopt;
    const double working_bytes = SubcuboidMemory(size, plan->split);
    memory = working_bytes / 2;
    if (!plan->resident) card_.MakeRoom(static_cast<int64_t>(working_bytes));
    TaskOutput output(card_, batch, job.task.part, keep_, plan->resident);
    StreamSubcuboids(job, *plan, output);
    report.subcuboids = plan->split;
    report.blocks = output.Finish();
    return report;
  }

  // Waits for what a failed attempt has queued. A card that cannot finish it is given up.
  void DrainAfterFailure() {
    try {
      card_.Drain();
    } catch (const DeviceError& error) {
      failed_ = true;
      Log(LogLevel::kWarning, name() + " has failed, and is no longer used: " + error.what());
    }
  }

  const CardInfo info_;
  const Keeper& keep_;
  Card card_;
  std::timed_mutex mutex_;
  std::atomic<bool> failed_ = false;
};

Accelerator::Accelerator(const Options& options, MemoryPool& pool, Keeper keep)
    : Accelerator(OpenDevices(options.cards), options, pool, std::move(keep)) {}

Accelerator::Accelerator(std::vector<std::unique_ptr<Device>> devices, const Options& options,
                         MemoryPool& pool, Keeper keep) try
    : keep_(std::move(keep)), strassen_cutoff_(options.strassen_cutoff), copiers_(kCopyThreads) {
  for (std::unique_ptr<Device>& device : devices) {
    engines_.push_back(std::make_unique<Engine>(std::move(device), options, copiers_, pool, keep_));
  }
} catch (const DeviceError& error) {
  throw Error(ErrorCode::kUnavailable, std::string("cannot open a GPU: ") + error.what());
}

Accelerator::~Accelerator() = default;

std::vector<CardInfo> Accelerator::cards() const {
  std::vector<CardInfo> cards;
  for (const auto& engine : engines_) {
    if (!engine->failed()) cards.push_back(engine->info());
  }
  return cards;
}

Report Accelerator::Run(const TaskBatch& batch, const Host& host, bool strassen) {
  std::vector<Engine*> usable;
  std::vector<double> speeds;
  for (const auto& engine : engines_) {
    if (engine->failed() || !RunsOnGpu(batch.program)) continue;
    usable.push_back(engine.get());
    speeds.push_back(engine->info().flops(TypeOfProducts(batch.program)));
  }
  std::vector<std::vector<Task>> shares =
      usable.empty() ? std::vector(1, batch.tasks) : Distribute(batch, speeds);

  Report report;
  {
    const auto cutoff = strassen ? std::optional(strassen_cutoff_) : std::nullopt;
    std::vector<std::future<Report>> reports;
    for (size_t n = 0; n < usable.size(); ++n) {
      if (shares[n].empty()) continue;
      reports.push_back(
          std::async(reports.empty() ? std::launch::deferred : std::launch::async,
                     [&, n] { return usable[n]->Run(batch, shares[n], host, cutoff); }));
    }
    for (std::future<Report>& more : reports) Merge(report, more.get());
  }
  for (const std::vector<Task>& left_over : shares) {
    report.cpu_tasks += std::ssize(left_over);
    std::ranges::for_each(left_over, host.run_on_cpu);
  }
  return report;
}

std::optional<Buffer> Accelerator::Find(const ObjectId& id, MemoryPool& pool) {
  for (const auto& engine : engines_) {
    try {
      if (const auto block = engine->card().FindResult(id, pool)) return block->buffer();
    } catch (const DeviceError& error) {
      throw Error(ErrorCode::kUnavailable,
                  engine->name() + " has failed, and had a block that this needs: " + error.what(),
                  "compute the variable again");
    }
  }
  return std::nullopt;
}

void Accelerator::Erase(VersionId version) {
  for (const auto& engine : engines_) engine->card().cache().Erase(version);
}

std::set<VersionId> Accelerator::Versions() const {
  std::set<VersionId> versions;
  for (const auto& engine : engines_) versions.merge(engine->card().cache().Versions());
  return versions;
}

}  // namespace cuboid::gpu
