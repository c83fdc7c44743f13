#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>

#include <chrono>
#include <exception>

#include "cuboid/internal/cluster.grpc.pb.h"
#include "net/channel.h"
#include "net/rpc.h"
#include "net/worker_link.h"
#include "proto/convert.h"

namespace cuboid {
namespace {

using std::chrono::system_clock;
using namespace std::chrono_literals;

// Calls whose time grows with the data have no deadline: the channel's keepalive ends them if the
// worker dies or freezes.
constexpr auto kBriefCallDeadline = 60s;
constexpr auto kCancellationInterval = 50ms;

class RemoteWorker final : public WorkerLink {
 public:
  RemoteWorker(const std::string& address, const Credentials& credentials)
      : name_("the worker at " + address),
        stub_(OpenChannel(address, credentials, Caller::kMember)) {}

  BatchReport Run(const TaskBatch& batch, const CancellationPoint& cancellation) override {
    grpc::ClientContext context;
    grpc::CompletionQueue queue;
    grpc::Status status;
    internal::BatchReport report;
    const auto call = stub_.AsyncRun(&context, ToProto(batch), &queue);
    call->Finish(&report, &status, &report);

    std::exception_ptr cancelled;
    void* tag = nullptr;
    bool ok = false;
    while (queue.AsyncNext(&tag, &ok, system_clock::now() + kCancellationInterval) ==
           grpc::CompletionQueue::TIMEOUT) {
      try {
        cancellation();
      } catch (const Error&) {
        cancelled = std::current_exception();
        context.TryCancel();
      }
    }
    if (cancelled) std::rethrow_exception(cancelled);
    ThrowIfFailed(status, name_);
    return FromProto(report);
  }

  void Put(const ObjectId& id, std::span<const std::byte> bytes) override {
    grpc::ClientContext context;
    internal::Nothing nothing;
    internal::Chunk first;
    *first.mutable_id() = ToProto(id);
    const auto stream = stub_.Put(&context, &nothing);
    WriteChunks(*stream, std::move(first), bytes);
    stream->WritesDone();
    ThrowIfFailed(stream->Finish(), name_);
  }

  Buffer Get(const ObjectId& id, MemoryPool& pool) override { return GetRows(id, {}, pool); }

  Buffer GetRows(const ObjectId& id, Range rows, MemoryPool& pool) override {
    internal::GetRequest request;
    *request.mutable_id() = ToProto(id);
    request.set_first_row(rows.begin);
    request.set_end_row(rows.end);
    grpc::ClientContext context;
    const auto stream = stub_.Get(&context, request);
    std::optional<Buffer> object;
    if (internal::Chunk first; stream->Read(&first)) {
      object = ReadChunks(*stream, std::move(first), pool);
      if (!object) context.TryCancel();
    }
    ThrowIfFailed(stream->Finish(), name_);
    if (!object) throw Error(ErrorCode::kUnavailable, name_ + " sent part of a block");
    return *object;
  }

  void Persist(std::span<const ObjectRef> objects, const Peers& peers) override {
    internal::PersistRequest request;
    for (const ObjectRef& object : objects) *request.add_objects() = ToProto(object);
    request.mutable_peers()->insert(peers.begin(), peers.end());
    grpc::ClientContext context;
    internal::Nothing nothing;
    ThrowIfFailed(stub_.Persist(&context, request, &nothing), name_);
  }

  void Drop(std::span<const VersionId> versions) override {
    BriefCall(&Stub::Drop, ToMessage(versions));
  }

  void Retain(std::span<const VersionId> versions, VersionId next) override {
    internal::Versions request = ToMessage(versions);
    request.set_next(next);
    BriefCall(&Stub::Retain, request);
  }

  WorkerStatus Status() override {
    const internal::WorkerStatus status = BriefCall(&Stub::Status, internal::Nothing());
    GpuStatus gpus{{},
                   status.why_no_cards(),
                   {status.versions_on_cards().begin(), status.versions_on_cards().end()},
                   status.pcie_bytes()};
    for (const auto& card : status.cards()) {
      gpus.cards.push_back({card.index(), card.name(), card.memory_bytes(), card.float64_flops(),
                            card.float32_flops(), card.pcie_bytes_per_second()});
    }
    return {
        status.threads(),          status.memory_bytes(),
        status.used_bytes(),       status.tasks(),
        status.received_bytes(),   status.spilled_bytes(),
        status.spill_room_bytes(), FromProto(status.identity()),
        status.flops_per_second(), {status.resident_bytes().begin(), status.resident_bytes().end()},
        std::move(gpus),           status.processor()};
  }

 private:
  using Stub = internal::Worker::Stub;

  static internal::Versions ToMessage(std::span<const VersionId> versions) {
    internal::Versions message;
    message.mutable_versions()->Assign(versions.begin(), versions.end());
    return message;
  }

  template <typename Request, typename Response>
  Response BriefCall(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                     const Request& request) {
    grpc::ClientContext context;
    context.set_deadline(system_clock::now() + kBriefCallDeadline);
    Response response;
    ThrowIfFailed((stub_.*method)(&context, request, &response), name_);
    return response;
  }

  std::string name_;
  Stub stub_;
};

}  // namespace

std::shared_ptr<WorkerLink> ConnectToWorker(const std::string& address,
                                            const Credentials& credentials) {
  return std::make_shared<RemoteWorker>(address, credentials);
}

}  // namespace cuboid
