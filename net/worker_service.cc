#include "net/worker_service.h"

#include <grpcpp/server_context.h>

#include <vector>

#include "core/base/text.h"
#include "cuboid/internal/cluster.grpc.pb.h"
#include "net/channel.h"
#include "net/rpc.h"
#include "proto/convert.h"
#include "proto/convert_import.h"

namespace cuboid {
namespace {

using grpc::ServerContext;
using internal::Nothing;

void Fill(internal::WorkerStatus& out, const GpuStatus& gpus) {
  for (const CardInfo& card : gpus.cards) {
    auto& added = *out.add_cards();
    added.set_index(card.index);
    added.set_name(card.name);
    added.set_memory_bytes(card.memory_bytes);
    added.set_float64_flops(card.float64_flops);
    added.set_float32_flops(card.float32_flops);
    added.set_pcie_bytes_per_second(card.pcie_bytes_per_second);
    added.set_memory_bytes_per_second(card.memory_bytes_per_second);
  }
  out.set_why_no_cards(gpus.why_none);
  out.mutable_versions_on_cards()->Assign(gpus.versions.begin(), gpus.versions.end());
  out.set_pcie_bytes(gpus.pcie_bytes);
  out.set_gpu_fallbacks(gpus.fallbacks);
  out.set_has_unopened_cards(gpus.unopened);
}

std::optional<uint64_t> EpochOf(const ServerContext& context) {
  const auto found = context.client_metadata().find(kEpochHeader);
  if (found == context.client_metadata().end()) return std::nullopt;
  return ParseNumber<uint64_t>({found->second.data(), found->second.size()});
}

class WorkerService final : public internal::Worker::Service {
 public:
  WorkerService(WorkerLink& worker, MemoryPool& pool, Credentials credentials, const Fence& fence)
      : worker_(worker), pool_(pool), fence_(fence), credentials_(std::move(credentials)) {}

  grpc::Status Run(ServerContext* context, const internal::TaskBatch* batch,
                   internal::BatchReport* report) override {
    return Handle(*context, [&] {
      *report = ToProto(worker_.Run(FromProto(*batch), CancellationOf(*context)));
    });
  }

  grpc::Status TruncateBatch(ServerContext* context, const internal::TruncateRequest* request,
                             internal::BatchProgress* reply) override {
    return Handle(*context, [&] {
      const auto progress =
          worker_.TruncateBatch(request->output(), request->tiles(), CancellationOf(*context));
      if (!progress) return;
      reply->set_running(true);
      reply->set_finished(progress->finished);
      reply->set_begun(progress->begun);
      reply->set_limit(progress->limit);
    });
  }

  grpc::Status OpenRoutes(ServerContext* context, const internal::Routes* request,
                          Nothing* /*reply*/) override {
    return Handle(*context, [&] {
      Routes routes{request->version(), {request->peers().begin(), request->peers().end()}};
      for (const auto& relay : request->relays()) {
        routes.relays.push_back({FromProto(relay.block()), relay.bytes(), relay.number(),
                                 relay.source(), relay.from_holder(), relay.takers()});
      }
      worker_.OpenRoutes(routes, CancellationOf(*context));
    });
  }

  grpc::Status CloseRoutes(ServerContext* context, const internal::Routes* request,
                           internal::Traffic* reply) override {
    return Handle(*context, [&] {
      reply->set_received_bytes(worker_.CloseRoutes(request->version(), CancellationOf(*context)));
    });
  }

  grpc::Status Import(ServerContext* context, const internal::ImportStep* step,
                      internal::ImportReport* report) override {
    return Handle(*context, [&] {
      *report = ToProto(worker_.Import(FromProto(*step), CancellationOf(*context)));
      if (report->ByteSizeLong() <= kMaxMessageBytes) return;
      throw Error(ErrorCode::kLimit, "the labels in one worker's share of the parts exceed 1 GiB",
                  "add workers; or, if the ids are positions, say so with the option index_base");
    });
  }

  grpc::Status Put(ServerContext* context, grpc::ServerReader<internal::Chunk>* stream,
                   Nothing* /*reply*/) override {
    return Handle(*context, [&] {
      internal::Chunk first;
      const auto object = stream->Read(&first) ? ReadChunks(*stream, first, pool_) : std::nullopt;
      if (!object) throw Error(ErrorCode::kUnavailable, "only part of a block arrived").Transient();
      worker_.Put(FromProto(first.id()), object->bytes(), CancellationOf(*context));
    });
  }

  grpc::Status Get(ServerContext* context, const internal::GetRequest* request,
                   grpc::ServerWriter<internal::Chunk>* stream) override {
    return Handle(*context, [&] {
      const ObjectId id = FromProto(request->id());
      const Range rows{request->first_row(), request->end_row()};
      const Buffer object = worker_.Get(id, rows, pool_, CancellationOf(*context));
      WriteChunks(*stream, {}, object.bytes());
    });
  }

  grpc::Status Replicate(ServerContext* context, const internal::ReplicateRequest* request,
                         Nothing* /*reply*/) override {
    return Handle(*context, [&] {
      ReplicateRequest wanted{{},
                              {request->peers().begin(), request->peers().end()},
                              request->durably(),
                              request->sequence()};
      for (int n = 0; n < request->objects_size(); ++n)
        wanted.items.push_back(
            {FromProto(request->objects(n)), n < request->bytes_size() ? request->bytes(n) : 0});
      worker_.Replicate(wanted, CancellationOf(*context));
    });
  }

  grpc::Status Confirm(ServerContext* context, const internal::ConfirmRequest* request,
                       Nothing* /*reply*/) override {
    return Handle(*context,
                  [&] { worker_.Confirm(request->sequence(), CancellationOf(*context)); });
  }

  grpc::Status List(ServerContext* context, const Nothing* /*request*/,
                    internal::Inventory* reply) override {
    return Handle(*context, [&] {
      const auto [stored, ephemeral] = worker_.List();
      for (const ObjectId& id : stored) *reply->add_stored() = ToProto(id);
      for (const ObjectId& id : ephemeral) *reply->add_ephemeral() = ToProto(id);
    });
  }

  grpc::Status Discard(ServerContext* context, const internal::DiscardRequest* request,
                       Nothing* /*reply*/) override {
    return Handle(*context, [&] {
      std::vector<ObjectId> objects;
      for (const auto& id : request->objects()) objects.push_back(FromProto(id));
      worker_.Discard(objects, request->sequence());
    });
  }

  grpc::Status Check(ServerContext* context, const internal::CheckRequest* request,
                     internal::CheckReport* reply) override {
    return Handle(*context, [&] {
      CheckRequest wanted{.index = request->index()};
      for (const auto& id : request->objects()) wanted.objects.push_back(FromProto(id));
      const CheckReport report = worker_.Check(wanted, CancellationOf(*context));
      for (const auto& [id, fault] : report.bad_copies) {
        auto& added = *reply->add_bad_copies();
        *added.mutable_id() = ToProto(id);
        added.set_fault(fault);
      }
      reply->set_bytes(report.bytes);
      reply->set_index_fault(report.index_fault);
      reply->set_index_repaired(report.index_repaired);
    });
  }

  grpc::Status Drop(ServerContext* context, const internal::Versions* request,
                    Nothing* /*reply*/) override {
    return Handle(*context, [&] { worker_.Drop(request->versions(), CancellationOf(*context)); });
  }

  grpc::Status Retain(ServerContext* context, const internal::Versions* request,
                      Nothing* /*reply*/) override {
    return Handle(*context, [&] { worker_.Retain(request->versions(), request->next()); });
  }

  grpc::Status OpenGpus(ServerContext* context, const Nothing* /*request*/,
                        Nothing* /*reply*/) override {
    return Handle(*context, [&] { worker_.OpenGpus(CancellationOf(*context)); });
  }

  grpc::Status Status(ServerContext* context, const Nothing* /*request*/,
                      internal::WorkerStatus* reply) override {
    return Handle(*context, [&] {
      const WorkerStatus status = worker_.Status(CancellationOf(*context));
      reply->set_threads(status.threads);
      reply->set_memory_bytes(status.memory_bytes);
      reply->set_used_bytes(status.used_bytes);
      reply->set_tasks(status.tasks);
      reply->set_received_bytes(status.received_bytes);
      reply->set_spilled_bytes(status.spilled_bytes);
      reply->set_spill_room_bytes(status.spill_room_bytes);
      *reply->mutable_identity() = ToProto(status.identity);
      reply->set_flops_per_second(status.flops_per_second);
      reply->mutable_resident_bytes()->insert(status.resident_bytes.begin(),
                                              status.resident_bytes.end());
      reply->set_processor(status.processor);
      reply->set_stored_bytes(status.stored_bytes);
      reply->set_incarnation(status.incarnation);
      reply->set_sent_bytes(status.sent_bytes);
      reply->set_core_share(status.core_share);
      reply->mutable_watermark()->set_written(status.watermark.written);
      reply->mutable_watermark()->set_committed(status.watermark.committed);
      Fill(*reply, status.gpus);
    });
  }

 private:
  CancellationPoint CancellationOf(const ServerContext& context) const {
    return [this, &context, epoch = EpochOf(context)] {
      if (context.IsCancelled())
        throw Error(ErrorCode::kUnavailable, "the call was broken off").Transient();
      if (epoch) fence_.Check(*epoch);
    };
  }

  template <typename Handler>
  grpc::Status Handle(const ServerContext& context, const Handler& handler) const {
    return ForMembers(context, credentials_, [&] {
      if (const auto epoch = EpochOf(context)) fence_.Check(*epoch);
      handler();
    });
  }

  WorkerLink& worker_;
  MemoryPool& pool_;
  const Fence& fence_;
  const Credentials credentials_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeWorkerService(WorkerLink& worker, MemoryPool& pool,
                                                 const Credentials& credentials,
                                                 const Fence& fence) {
  return std::make_shared<WorkerService>(worker, pool, credentials, fence);
}

}  // namespace cuboid
