#include "tests/unit/server/simulated_link.h"

#include <utility>
#include <vector>

#include "core/base/error.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

void Never() {}

Error Unreachable() {
  return Error(ErrorCode::kUnavailable, "the worker is out of reach").Transient();
}

class SimulatedLink final : public WorkerLink {
 public:
  SimulatedLink(Machine& machine, Weather& weather, CancellationPoint given_up)
      : machine_(machine),
        weather_(weather),
        runtime_(weather.runtime),
        given_up_(std::move(given_up)) {}

  BatchReport Run(const TaskBatch& batch, const CancellationPoint& cancellation) override {
    // Now and then a worker is slow, so that others take over from it.
    const Runtime::Duration pause = runtime_.Chance(0.8)   ? 5ms
                                    : runtime_.Chance(0.6) ? 60ms
                                                           : 250ms;
    const auto run = [batch, pause, &runtime = runtime_](Worker& worker) {
      BatchReport report = worker.Run(batch, [&] { runtime.Sleep(pause); });
      report.busy_seconds = 0;  // a measured time would differ from run to run
      return report;
    };
    return Ask<BatchReport>(run, cancellation);
  }

  std::optional<BatchProgress> TruncateBatch(VersionId output, int64_t tiles,
                                             const CancellationPoint& cancellation) override {
    return Ask<std::optional<BatchProgress>>(
        [=](Worker& worker) { return worker.TruncateBatch(output, tiles, Never); }, cancellation);
  }

  void OpenRoutes(const Routes& routes, const CancellationPoint& cancellation) override {
    Tell([routes](Worker& worker) { worker.OpenRoutes(routes, Never); }, cancellation);
  }

  int64_t CloseRoutes(VersionId version, const CancellationPoint& cancellation) override {
    return Ask<int64_t>([=](Worker& worker) { return worker.CloseRoutes(version, Never); },
                        cancellation);
  }

  ImportReport Import(const ImportStep& step, const CancellationPoint& cancellation) override {
    return Ask<ImportReport>([step](Worker& worker) { return worker.Import(step, Never); },
                             cancellation);
  }

  void Put(const ObjectId& id, std::span<const std::byte> bytes,
           const CancellationPoint& cancellation) override {
    Tell([id, copy = std::vector(bytes.begin(), bytes.end())](
             Worker& worker) { worker.Put(id, copy, Never); },
         cancellation);
  }

  Buffer Get(const ObjectId& id, Range rows, MemoryPool& pool,
             const CancellationPoint& cancellation) override {
    const auto get = [id, rows, &runtime = runtime_](Worker& worker) {
      const Buffer object = worker.Get(id, rows, worker.memory(), [&] { runtime.Sleep(20ms); });
      return std::vector(object.bytes().begin(), object.bytes().end());
    };
    return pool.Copy(Ask<std::vector<std::byte>>(get, cancellation));
  }

  void Replicate(const ReplicateRequest& request, const CancellationPoint& cancellation) override {
    Tell([request](Worker& worker) { worker.Replicate(request, Never); }, cancellation);
  }

  void Confirm(SequenceNumber commit, const CancellationPoint& cancellation) override {
    Tell([commit](Worker& worker) { worker.Confirm(commit, Never); }, cancellation);
  }

  void Drop(std::span<const VersionId> versions, const CancellationPoint& cancellation) override {
    Tell([copy = std::vector(versions.begin(), versions.end())](
             Worker& worker) { worker.Drop(copy, Never); },
         cancellation);
  }

  void Retain(std::span<const VersionId> versions, VersionId next) override {
    Tell([next, copy = std::vector(versions.begin(), versions.end())](Worker& worker) {
      worker.Retain(copy, next);
    });
  }

  Inventory List() override { return Ask<Inventory>(&Worker::List, Never); }

  void Discard(std::span<const ObjectId> objects, SequenceNumber sequence) override {
    Tell([sequence, copy = std::vector(objects.begin(), objects.end())](Worker& worker) {
      worker.Discard(copy, sequence);
    });
  }

  CheckReport Check(const CheckRequest& request, const CancellationPoint& cancellation) override {
    return Ask<CheckReport>([request](Worker& worker) { return worker.Check(request, Never); },
                            cancellation);
  }

  void OpenGpus(const CancellationPoint& /*cancellation*/) override {}

  WorkerStatus Status(const CancellationPoint& cancellation) override {
    auto status =
        Ask<WorkerStatus>([](Worker& worker) { return worker.Status(Never); }, cancellation);
    status.flops_per_second = 1e4;  // the same in every run, and so low that tiles are worth moving
    return status;
  }

 private:
  using Request = std::function<void(Worker&)>;
  enum class Fault : uint8_t { kLost, kLate, kRepeated, kReplyLost, kNone };

  template <typename Reply>
  Reply Ask(std::function<Reply(Worker&)> request, const CancellationPoint& cancellation) {
    const auto reply = std::make_shared<Reply>();
    Tell([request = std::move(request), reply](Worker& worker) { *reply = request(worker); },
         cancellation);
    return *reply;
  }

  void Tell(const Request& request, const CancellationPoint& cancellation = Never) {
    ++weather_.calls;
    given_up_();
    runtime_.Sleep(runtime_.UpTo(20ms));
    try {
      // Whoever asks gives up in the end: a worker does so because the coordinator does.
      for (const auto deadline = runtime_.Now() + 5s; machine_.frozen; runtime_.Sleep(100ms)) {
        given_up_();
        cancellation();
        if (runtime_.Now() > deadline) throw Unreachable();
      }
    } catch (const Error&) {
      DeliverLater(request);  // it waits in the socket
      throw;
    }
    const auto fault =
        runtime_.Chance(weather_.fault_rate) ? static_cast<Fault>(runtime_.Below(4)) : Fault::kNone;
    if (fault == Fault::kLate) DeliverLater(request);
    const std::shared_ptr<Worker> process = machine_.process;
    if (!process || fault == Fault::kLost || fault == Fault::kLate) throw Unreachable();
    try {
      request(*process);
    } catch (const Error&) {
      if (machine_.process == process) throw;
    }
    if (machine_.process != process || fault == Fault::kReplyLost) throw Unreachable();
    if (fault == Fault::kRepeated) DeliverLater(request);
  }

  void DeliverLater(Request request) {
    runtime_.Spawn(
        1ms + runtime_.UpTo(runtime_.Chance(0.5) ? 200ms : 8s),
        [&machine = machine_, &runtime = runtime_, request = std::move(request)] {
          runtime.Await([&] { return !machine.frozen; });
          try {
            if (const std::shared_ptr<Worker> process = machine.process) request(*process);
          } catch (const Error&) {  // NOLINT(bugprone-empty-catch): nobody waits for the reply
          }
        });
  }

  Machine& machine_;
  Weather& weather_;
  SeededRuntime& runtime_;
  CancellationPoint given_up_;
};

}  // namespace

std::shared_ptr<WorkerLink> Connect(Machine& machine, Weather& weather,
                                    CancellationPoint given_up) {
  return std::make_shared<SimulatedLink>(machine, weather, std::move(given_up));
}

}  // namespace cuboid
