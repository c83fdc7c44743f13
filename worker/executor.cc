#include "worker/executor.h"

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "cpu/assemble.h"
#include "worker/denormals.h"

namespace cuboid {
namespace {

// A batch that reads and writes less than this runs on the thread that received it. It then never
// waits for a larger one's tiles, and saves two switches between threads.
constexpr double kBriefBatchBytes = 1 << 19;

bool IsBrief(const TaskBatch& batch) {
  double bytes = 0;
  for (const Task& task : batch.tasks) {
    for (const Tile& tile : task.tiles) bytes += tile.region.shape().area() * sizeof(double);
    for (const SubmatrixRef& input : task.inputs) {
      for (const SliceRef& slice : input.slices)
        bytes += slice.share * static_cast<double>(slice.bytes);
    }
  }
  return bytes < kBriefBatchBytes;
}

class Pipeline {
 public:
  Pipeline(const TaskBatch& batch, const ExecutionContext& context, TileQuota& quota)
      : batch_(batch), context_(context), quota_(quota), brief_(IsBrief(batch)) {}
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  // Tiles are left in flight only by an exception. They refer to the batch, so they must end first.
  ~Pipeline() {
    abandoned_ = true;
    for (const InFlight& tile : in_flight_) tile.result.wait();
  }

  void Run(BatchReport& report) {
    for (const Task& task : batch_.tasks) {
      if (!Start(task)) break;
    }
    while (!in_flight_.empty()) RetireOldest();
    report.flops += flops_;
    report.tiles += tiles_;
    report.busy_seconds += busy_seconds_;
  }

 private:
  using Result = std::optional<Block>;
  // Runs on a compute thread.
  using Work = std::function<Result(LoadedInputs)>;
  // Runs on this thread, in the order of the tiles.
  using Retirement = std::function<void(const Result&)>;

  struct InFlight {
    std::shared_future<Result> result;
    Retirement retire;
  };

  // A tile of a streamed product, over the rounds so far.
  struct Sum {
    std::shared_future<Result> chain;  // the latest round, if each waits for the one before
    Result block;                      // else; empty while a round is adding to it
    int64_t rounds = 0;                // in all
    int64_t rounds_in_flight = 0;

    Result Get() const { return chain.valid() ? chain.get() : block; }
  };

  // Tells whether the quota was enough for all of it.
  bool Start(const Task& task) {
    const bool divisible = IsDivisible(task, batch_.program);
    if (!divisible && !quota_.Begin(std::ssize(task.tiles))) return false;
    TaskInputs inputs(batch_.program, task, context_.worker, context_.fetch, /*at_once=*/!brief_);
    std::vector<Sum> sums(task.tiles.size(), {.rounds = std::ssize(task.rounds)});
    for (const std::vector<Tile>& round : task.rounds) {
      for (size_t n = 0; n < round.size(); ++n) {
        std::ssize(round) > context_.threads.size() ? ChainRound(round[n], inputs, sums[n])
                                                    : AddRound(round[n], inputs, sums[n]);
      }
    }
    const auto output = std::make_shared<TaskOutput>(batch_, task, context_.memory, context_.keep);
    for (size_t n = 0; n < task.tiles.size(); ++n) {
      const Region region = task.tiles[n].region;
      while (sums[n].rounds_in_flight > 0) RetireOldest();
      MakeRoom();
      if (divisible && !quota_.Begin(1)) return false;
      Submit(
          task.tiles[n], inputs,
          [this, region, output, product = std::move(sums[n])](LoadedInputs loaded) {
            const Block tile = RunSteps(batch_.program, region, loaded, product.Get(),
                                        context_.memory, [this] { StopIfAbandoned(); });
            return output->Accept(region, tile, loaded);
          },
          [this, region, output](const Result& accepted) {
            if (accepted) output->Fold(region, *accepted);
            quota_.Finish();
            ++tiles_;
          });
    }
    return true;
  }

  // With more tiles than threads, a tile's last round has nearly always ended when its next begins.
  // So any number can be fetched ahead, and all add to one sum in place.
  void ChainRound(const Tile& tile, TaskInputs& inputs, Sum& sum) {
    MakeRoom();
    Submit(
        tile, inputs,
        [this, so_far = sum](LoadedInputs loaded) {
          return RunProduct(batch_.program, loaded, so_far.Get(), so_far.rounds, context_.memory);
        },
        [](const Result&) {});
    sum.chain = in_flight_.back().result;
  }

  // With fewer, if an earlier round still has the sum, it starts a second sum, so
  // that even a single tile keeps all threads busy. Which it is depends on no timing.
  void AddRound(const Tile& tile, TaskInputs& inputs, Sum& sum) {
    MakeRoom();
    ++sum.rounds_in_flight;
    Submit(
        tile, inputs,
        [this, so_far = std::exchange(sum.block, std::nullopt),
         rounds = sum.rounds](LoadedInputs loaded) {
          return RunProduct(batch_.program, loaded, so_far, rounds, context_.memory);
        },
        [this, &sum](const Result& more) {
          sum.block = sum.block ? Accumulate(*sum.block, *more, context_.memory) : more;
          --sum.rounds_in_flight;
        });
  }

  void StopIfAbandoned() const {
    if (abandoned_) throw Error(ErrorCode::kCancelled, "the batch has ended");
  }

  void MakeRoom() {
    while (std::ssize(in_flight_) >= batch_.tiles_ahead) RetireOldest();
  }

  void Submit(const Tile& tile, TaskInputs& inputs, Work work, Retirement retire) {
    context_.cancellation();
    auto loaded = inputs.Load(tile);
    flops_ += CountFlops(batch_.program, tile.region, loaded);
    auto job = [this, work = std::move(work), loaded = std::move(loaded)] {
      const DenormalMode mode(batch_.flush_denormals);
      const auto start = std::chrono::steady_clock::now();
      Result result = abandoned_ ? std::nullopt : work(loaded);
      busy_seconds_ +=
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      return result;
    };
    if (brief_) {
      std::promise<Result> done;
      done.set_value(job());
      in_flight_.push_back({done.get_future(), std::move(retire)});
      return;
    }
    auto result = context_.threads.Submit(std::move(job), &turn_);
    in_flight_.push_back({std::move(result), std::move(retire)});
  }

  void RetireOldest() {
    do {
      context_.cancellation();
    } while (in_flight_.front().result.wait_for(kCancellationInterval) !=
             std::future_status::ready);
    InFlight tile = std::move(in_flight_.front());
    in_flight_.pop_front();
    tile.retire(tile.result.get());
  }

  const TaskBatch& batch_;
  const ExecutionContext& context_;
  TileQuota& quota_;
  const bool brief_;
  ThreadPool::Turn turn_ = 0;
  std::deque<InFlight> in_flight_;

  double flops_ = 0;
  int64_t tiles_ = 0;
  std::atomic<double> busy_seconds_ = 0;
  std::atomic<bool> abandoned_ = false;
};

}  // namespace

void ExecuteBatch(const TaskBatch& batch, const ExecutionContext& context, TileQuota& quota,
                  BatchReport& report) {
  Pipeline(batch, context, quota).Run(report);
}

}  // namespace cuboid
