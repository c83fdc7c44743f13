#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>

#include <chrono>
#include <exception>

#include "cuboid/internal/cluster.grpc.pb.h"
#include "net/channel.h"
#include "net/fence.h"
#include "net/rpc.h"
#include "net/worker_link.h"
#include "proto/convert.h"
#include "proto/convert_import.h"

namespace cuboid {
namespace {

using internal::Nothing;
using Stub = internal::Worker::Stub;

// One call, during which its thread keeps looking for a reason to stop. None has a deadline: the
// time that they take grows with the data, and heartbeats tell whether the worker is still there.
class Call {
 public:
  Call(std::string_view peer, std::optional<uint64_t> epoch, CancellationPoint cancellation)
      : peer_(peer), cancellation_(std::move(cancellation)) {
    if (epoch) context_.AddMetadata(kEpochHeader, std::to_string(*epoch));
  }

  grpc::ClientContext* context() { return &context_; }
  grpc::CompletionQueue* queue() { return &queue_; }
  grpc::Status* status() { return &status_; }

  // Waits for the operation that was just started, and tells whether it succeeded.
  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    while (queue_.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kCancellationInterval) ==
           grpc::CompletionQueue::TIMEOUT) {
      try {
        if (!cancelled_) cancellation_();
      } catch (const std::exception&) {
        cancelled_ = std::current_exception();
        context_.TryCancel();
      }
    }
    return ok;
  }

  // Likewise for the last, which fills in `status()`. Throws unless the whole call succeeded.
  void AwaitEnd() {
    Await();
    if (cancelled_) std::rethrow_exception(cancelled_);
    ThrowIfFailed(status_, peer_);
  }

 private:
  std::string_view peer_;
  CancellationPoint cancellation_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  grpc::Status status_;
  std::exception_ptr cancelled_;
};

// Makes an asynchronous stream wait, as `ReadChunks` and `WriteChunks` expect.
template <typename Stream>
struct Waiting {
  bool Read(internal::Chunk* chunk) {
    stream.Read(chunk, &call);
    return call.Await();
  }
  bool Write(const internal::Chunk& chunk, grpc::WriteOptions options) {
    stream.Write(chunk, options, &call);
    return call.Await();
  }

  Stream& stream;
  Call& call;
  bool open = call.Await();
};

class RemoteWorker final : public WorkerLink {
 public:
  RemoteWorker(const std::string& address, const Credentials& credentials,
               std::optional<uint64_t> epoch, CancellationPoint given_up)
      : name_("the worker at " + address),
        epoch_(epoch),
        given_up_(std::move(given_up)),
        stub_(OpenChannel(address, credentials, Caller::kMember)) {}

  BatchReport Run(const TaskBatch& batch, const CancellationPoint& cancellation) override {
    return FromProto(Unary(&Stub::AsyncRun, ToProto(batch), cancellation));
  }

  std::optional<BatchProgress> TruncateBatch(VersionId output, int64_t tiles,
                                             const CancellationPoint& cancellation) override {
    internal::TruncateRequest request;
    request.set_output(output);
    request.set_tiles(tiles);
    const internal::BatchProgress reply = Unary(&Stub::AsyncTruncateBatch, request, cancellation);
    if (!reply.running()) return std::nullopt;
    return BatchProgress{reply.finished(), reply.begun(), reply.limit()};
  }

  void OpenRoutes(const Routes& routes, const CancellationPoint& cancellation) override {
    internal::Routes request;
    request.set_version(routes.version);
    request.mutable_peers()->insert(routes.peers.begin(), routes.peers.end());
    for (const Relay& relay : routes.relays) {
      auto& added = *request.add_relays();
      *added.mutable_block() = ToProto(relay.block);
      added.set_bytes(relay.bytes);
      added.set_number(relay.number);
      added.set_source(relay.source);
      added.set_from_holder(relay.from_holder);
      added.set_takers(relay.takers);
    }
    Unary(&Stub::AsyncOpenRoutes, request, cancellation);
  }

  int64_t CloseRoutes(VersionId version, const CancellationPoint& cancellation) override {
    internal::Routes request;
    request.set_version(version);
    return Unary(&Stub::AsyncCloseRoutes, request, cancellation).received_bytes();
  }

  ImportReport Import(const ImportStep& step, const CancellationPoint& cancellation) override {
    return FromProto(Unary(&Stub::AsyncImport, ToProto(step), cancellation));
  }

  void Put(const ObjectId& id, std::span<const std::byte> bytes,
           const CancellationPoint& cancellation) override {
    Call call(name_, epoch_, Either(cancellation));
    Nothing nothing;
    const auto stream = stub_.AsyncPut(call.context(), &nothing, call.queue(), &call);
    Waiting<decltype(*stream)> writer{*stream, call};
    internal::Chunk first;
    *first.mutable_id() = ToProto(id);
    if (writer.open) WriteChunks(writer, std::move(first), bytes);

    stream->Finish(call.status(), &call);
    call.AwaitEnd();
  }

  Buffer Get(const ObjectId& id, Range rows, MemoryPool& pool,
             const CancellationPoint& cancellation) override {
    internal::GetRequest request;
    *request.mutable_id() = ToProto(id);
    request.set_first_row(rows.begin);
    request.set_end_row(rows.end);
    Call call(name_, epoch_, Either(cancellation));
    const auto stream = stub_.AsyncGet(call.context(), request, call.queue(), &call);
    Waiting<decltype(*stream)> reader{*stream, call};
    std::optional<Buffer> object;
    if (internal::Chunk first; reader.open && reader.Read(&first)) {
      object = ReadChunks(reader, std::move(first), pool);
      if (!object) call.context()->TryCancel();
    }
    stream->Finish(call.status(), &call);
    call.AwaitEnd();
    if (!object) throw Error(ErrorCode::kUnavailable, name_ + " sent part of a block").Transient();
    return *object;
  }

  void Replicate(const ReplicateRequest& wanted, const CancellationPoint& cancellation) override {
    internal::ReplicateRequest request;
    for (const auto& [object, bytes] : wanted.items) {
      *request.add_objects() = ToProto(object);
      request.add_bytes(bytes);
    }
    request.mutable_peers()->insert(wanted.peers.begin(), wanted.peers.end());
    request.set_durably(wanted.durably);
    request.set_sequence(wanted.sequence);
    Unary(&Stub::AsyncReplicate, request, cancellation);
  }

  void Confirm(SequenceNumber commit, const CancellationPoint& cancellation) override {
    internal::ConfirmRequest request;
    request.set_sequence(commit);
    Unary(&Stub::AsyncConfirm, request, cancellation);
  }

  void Drop(std::span<const VersionId> versions, const CancellationPoint& cancellation) override {
    Unary(&Stub::AsyncDrop, ToMessage(versions), cancellation);
  }

  void Retain(std::span<const VersionId> versions, VersionId next) override {
    internal::Versions request = ToMessage(versions);
    request.set_next(next);
    Unary(&Stub::AsyncRetain, request);
  }

  Inventory List() override {
    const internal::Inventory listed = Unary(&Stub::AsyncList, Nothing());
    Inventory inventory;
    for (const auto& id : listed.stored()) inventory.stored.push_back(FromProto(id));
    for (const auto& id : listed.ephemeral()) inventory.ephemeral.push_back(FromProto(id));
    return inventory;
  }

  void Discard(std::span<const ObjectId> objects, SequenceNumber sequence) override {
    internal::DiscardRequest request;
    for (const ObjectId& id : objects) *request.add_objects() = ToProto(id);
    request.set_sequence(sequence);
    Unary(&Stub::AsyncDiscard, request);
  }

  CheckReport Check(const CheckRequest& wanted, const CancellationPoint& cancellation) override {
    internal::CheckRequest request;
    for (const ObjectId& id : wanted.objects) *request.add_objects() = ToProto(id);
    request.set_index(wanted.index);
    const internal::CheckReport reply = Unary(&Stub::AsyncCheck, request, cancellation);
    CheckReport report{{}, reply.bytes(), reply.index_fault(), reply.index_repaired()};
    for (const auto& copy : reply.bad_copies())
      report.bad_copies.push_back({FromProto(copy.id()), copy.fault()});
    return report;
  }

  void OpenGpus(const CancellationPoint& cancellation) override {
    Unary(&Stub::AsyncOpenGpus, Nothing(), cancellation);
  }

  WorkerStatus Status(const CancellationPoint& cancellation) override {
    const internal::WorkerStatus status = Unary(&Stub::AsyncStatus, Nothing(), cancellation);
    GpuStatus gpus{{},
                   status.why_no_cards(),
                   {status.versions_on_cards().begin(), status.versions_on_cards().end()},
                   status.pcie_bytes(),
                   status.gpu_fallbacks(),
                   status.has_unopened_cards()};
    for (const auto& card : status.cards()) {
      gpus.cards.push_back({card.index(), card.name(), card.memory_bytes(), card.float64_flops(),
                            card.float32_flops(), card.pcie_bytes_per_second(),
                            card.memory_bytes_per_second()});
    }
    return {status.threads(),
            status.memory_bytes(),
            status.used_bytes(),
            status.tasks(),
            status.received_bytes(),
            status.spilled_bytes(),
            status.spill_room_bytes(),
            FromProto(status.identity()),
            status.flops_per_second(),
            {status.resident_bytes().begin(), status.resident_bytes().end()},
            std::move(gpus),
            status.processor(),
            status.stored_bytes(),
            status.incarnation(),
            status.sent_bytes(),
            status.core_share(),
            {status.watermark().written(), status.watermark().committed()}};
  }

 private:
  static internal::Versions ToMessage(std::span<const VersionId> versions) {
    internal::Versions message;
    message.mutable_versions()->Assign(versions.begin(), versions.end());
    return message;
  }

  CancellationPoint Either(const CancellationPoint& cancellation) const {
    return [this, &cancellation] {
      given_up_();
      cancellation();
    };
  }

  template <typename Request, typename Response>
  using Method = std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> (Stub::*)(
      grpc::ClientContext*, const Request&, grpc::CompletionQueue*);

  template <typename Request, typename Response>
  Response Unary(
      Method<Request, Response> method, const Request& request,
      const CancellationPoint& cancellation = [] {}) {
    Call call(name_, epoch_, Either(cancellation));
    Response response;
    const auto reader = (stub_.*method)(call.context(), request, call.queue());
    reader->Finish(&response, call.status(), &call);
    call.AwaitEnd();
    return response;
  }

  std::string name_;
  std::optional<uint64_t> epoch_;
  CancellationPoint given_up_;
  Stub stub_;
};

}  // namespace

std::shared_ptr<WorkerLink> ConnectToWorker(const std::string& address,
                                            const Credentials& credentials,
                                            std::optional<uint64_t> epoch,
                                            CancellationPoint given_up) {
  return std::make_shared<RemoteWorker>(address, credentials, epoch, std::move(given_up));
}

}  // namespace cuboid
