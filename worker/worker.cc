#include "worker/worker.h"

#include "core/base/entropy.h"
#include "core/base/error.h"
#include "core/base/finally.h"
#include "core/base/log.h"
#include "core/base/string_format.h"
#include "core/data/block_check.h"
#include "cpu/assemble.h"
#include "cpu/speed.h"
#include "net/address.h"
#include "worker/batch_check.h"
#include "worker/executor.h"
#include "worker/importer.h"

namespace cuboid {
namespace {

// As a plain block of their own.
Buffer RowsOf(const Block& block, Range rows, MemoryPool& pool) {
  const Region whole = Region::Of(block.shape());
  const Region window{rows.Intersect(whole.rows), whole.cols};
  if (block.kind() == Kind::kSparse)
    return block.PlainRows(window.rows.empty() ? Range() : window.rows, pool).buffer();
  return Assemble(Submatrix::Of(block).Window(window), block.kind(), block.type(), pool).buffer();
}

}  // namespace

Worker::Worker(const WorkerOptions& options)
    : credentials_(options.credentials),
      on_damage_(options.on_damage),
      connect_(options.connect),
      processor_(ProcessorModel()),
      flops_per_second_(MeasureFlopsPerSecond()),
      core_share_(options.core_share),
      memory_(options.memory_bytes),
      disk_(options.folder, options.open_store),
      objects_(memory_, disk_),
      relays_(objects_, std::bind_front(&Worker::Fetch, this), options.patience),
      gpus_(options.gpus, memory_, objects_),
      threads_(options.threads),
      fetch_threads_(options.fetch_threads),
      id_(identity().value_or(WorkerIdentity()).worker),
      incarnation_(FreshRandomBits()) {
  if (!identity() && !objects_.Versions().empty())
    throw DamagedValue(options.folder, "it has blocks, but has lost the worker's identity");
}

void Worker::Enroll(const WorkerIdentity& identity) {
  disk_.SetIdentity(identity);
  id_ = identity.worker;
}

void Worker::Follow(uint64_t epoch, const std::string& host) {
  const std::scoped_lock lock(links_mutex_);
  fence_.Raise(epoch);
  if (std::exchange(coordinator_host_, host) != host) links_.clear();
}

// Runs `body`, and names this worker in the errors that are about its memory or its disk.
template <typename Body>
decltype(auto) Worker::Signed(const Body& body) const {
  try {
    return body();
  } catch (const std::exception&) {
    const Error error = CurrentError();
    const bool own = error.code() == ErrorCode::kLimit || error.code() == ErrorCode::kStorage;
    if (!own || error.transient()) throw;
    throw Error(error.code(), Format("worker {}: {}", id_.load(), error.what()), error.hint());
  }
}

BatchReport Worker::Run(const TaskBatch& batch, const CancellationPoint& cancellation) {
  CheckBatch(batch, id_);
  DropGarbage(batch.garbage);
  BatchReport report;
  std::mutex report_mutex;
  const ExecutionContext context{
      .worker = id_,
      .compute_threads = threads_,
      .fetch_threads = fetch_threads_,
      .memory = memory_,
      .find_in_memory = [this](const ObjectId& id) { return objects_.FindBlockInMemory(id); },
      .fetch =
          [&](const ObjectRef& object) {
            cancellation();
            if (auto relayed = relays_.Take(batch.routes, object.id, cancellation))
              return *std::move(relayed);
            Buffer buffer = Fetch(object, batch.peers, cancellation);
            const std::scoped_lock lock(report_mutex);
            if (object.holder != id_) report.received_bytes += std::ssize(buffer);
            return buffer;
          },
      .keep =
          [&](const ObjectId& id, const Block& block) {
            objects_.Insert(id, block);
            const std::scoped_lock lock(report_mutex);
            report.blocks.push_back({id, block.cells(), block.bytes()});
          },
      .cancellation = cancellation,
  };
  const bool repeated = (batch.on_gpu && gpus_.Status().versions.contains(batch.output)) ||
                        objects_.Contains(batch.output);
  if (running_batches_++ == 0) memory_.ResetPeak();
  const Finally end([this] { --running_batches_; });
  const int64_t downloaded_before = gpus_.downloaded_bytes();
  try {
    Signed([&] {
      if (batch.on_gpu) gpus_.Open();  // it may have restarted since it was last asked
      if (batch.on_gpu && gpus_.any()) {
        Execute(gpus_.Run(batch, context, report), context, report);
      } else {
        Execute(batch, context, report);
        if (report.blocks.size() == 1 && report.blocks[0].bytes <= kSmallMatrixBytes) {
          const Buffer block = FindOwn(report.blocks[0].id);
          report.only_block.assign(block.bytes().begin(), block.bytes().end());
        }
      }
    });
    cancellation();
  } catch (const std::exception&) {
    // The coordinator's own `Drop` may have come and gone while the last tiles were still running.
    if (!repeated) Erase(batch.output);
    throw;
  }
  tasks_ += std::ssize(batch.tasks);
  report.peak_memory_bytes = memory_.peak_bytes();
  report.gpu.pcie_bytes += static_cast<double>(gpus_.downloaded_bytes() - downloaded_before);
  return report;
}

void Worker::Execute(const TaskBatch& batch, const ExecutionContext& context, BatchReport& report) {
  TileQuota quota(batch);
  std::unique_lock lock(quotas_mutex_);
  const bool listed = batch.stealable && quotas_.try_emplace(batch.output, &quota).second;
  lock.unlock();
  const Finally unlist([&] {
    lock.lock();
    if (listed) quotas_.erase(batch.output);
  });
  ExecuteBatch(batch, context, quota, report);
}

std::optional<BatchProgress> Worker::TruncateBatch(VersionId output, int64_t tiles,
                                                   const CancellationPoint& /*cancellation*/) {
  const std::scoped_lock lock(quotas_mutex_);
  const auto found = quotas_.find(output);
  return found != quotas_.end() ? std::optional(found->second->Truncate(tiles)) : std::nullopt;
}

void Worker::OpenRoutes(const Routes& routes, const CancellationPoint& /*cancellation*/) {
  CheckRoutes(routes, id_);
  relays_.Open(routes);
}

int64_t Worker::CloseRoutes(VersionId version, const CancellationPoint& /*cancellation*/) {
  return relays_.Close(version);
}

ImportReport Worker::Import(const ImportStep& step, const CancellationPoint& cancellation) {
  const ImportContext context{
      .worker = id_,
      .threads = threads_.size(),
      .scratch_folder = disk_.folder(),
      .fetch = [&](const ObjectRef& object,
                   const Peers& peers) { return FetchBytes(object, peers, cancellation); },
      .keep = [&](const ObjectId& id,
                  std::span<const std::byte> bytes) { objects_.Insert(id, memory_.Copy(bytes)); },
      .cancellation = cancellation,
  };
  const bool repeated = objects_.Contains(step.output);
  try {
    ImportReport report = Signed([&] { return RunImportStep(step, context); });
    cancellation();
    return report;
  } catch (const std::exception&) {
    if (!repeated) Erase(step.output);
    throw;
  }
}

void Worker::Put(const ObjectId& id, std::span<const std::byte> bytes,
                 const CancellationPoint& /*cancellation*/) {
  Signed([&] {
    const Buffer object = memory_.Copy(bytes);
    CheckIfBlock(object);
    objects_.Insert(id, object);
  });
}

Buffer Worker::Get(const ObjectId& id, Range rows, MemoryPool& pool,
                   const CancellationPoint& cancellation) {
  Buffer sent = Signed([&] {
    const std::optional<Buffer> relayed = relays_.Forward(id, cancellation);
    const Buffer object =
        rows.empty() ? (relayed ? *relayed : FindOwn(id))
                     : RowsOf(relayed ? Block::FromBuffer(*relayed) : FindOwnBlock(id), rows, pool);
    // A reader in this process must not pin this worker's memory for as long as it likes.
    return &object.pool() == &pool ? object : pool.Copy(object.bytes());
  });
  sent_bytes_ += std::ssize(sent);
  return sent;
}

void Worker::Replicate(const ReplicateRequest& request, const CancellationPoint& cancellation) {
  {
    const std::scoped_lock lock(discard_mutex_);
    latest_replication_ = std::max(latest_replication_, request.sequence);
  }
  Signed([&] {
    if (request.durably) {
      Store(request, cancellation);
      return;
    }
    for (const auto& [object, size] : request.items) {
      cancellation();
      if (object.holder != id_)
        objects_.Insert(object.id, Fetch(object, request.peers, cancellation));
    }
  });
}

void Worker::Store(const ReplicateRequest& request, const CancellationPoint& cancellation) {
  try {
    std::vector<ObjectRef> missing;
    int64_t bytes = 0;
    for (const auto& [object, size] : request.items) {
      // Another's object is written even if the disk has it, since that copy may be the damaged
      // one.
      if (object.holder == id_ && objects_.IsOnDisk(object.id)) continue;
      missing.push_back(object);
      bytes += size;
    }
    disk_.RequireRoom(bytes);
    std::ranges::stable_sort(missing, {},
                             [](const ObjectRef& object) { return object.id.version; });
    BlockStore::Batch batch(disk_);
    for (const ObjectRef& object : missing) {
      cancellation();
      const Buffer buffer = Fetch(object, request.peers, cancellation);
      disk_.RequireRoom(std::ssize(buffer));
      objects_.Write(object.id, buffer, batch);
    }
    batch.Commit(request.sequence);
  } catch (const DamagedValue& damage) {
    if (!on_damage_) throw;
    on_damage_(damage);
    throw damage.Transient();
  }
  for (const auto& [object, size] : request.items) objects_.NoteDurable(object.id);
}

void Worker::Confirm(SequenceNumber commit, const CancellationPoint& /*cancellation*/) {
  Signed([&] { disk_.Confirm(commit); });
}

void Worker::Drop(std::span<const VersionId> versions, const CancellationPoint& /*cancellation*/) {
  Signed([&] {
    bool stored = false;
    for (const VersionId version : versions) stored = Erase(version) || stored;
    if (stored) Reclaim();
  });
}

// What fails here is left to the next collection of orphans.
void Worker::DropGarbage(std::span<const VersionId> versions) {
  try {
    Drop(versions, [] {});
  } catch (const Error& error) {
    Log(LogLevel::kWarning, Format("unused blocks are left for later: {}", error.what()));
  }
}

Inventory Worker::List() {
  return Signed([&] {
    // The cards first, since what they evict meanwhile goes to the pool.
    const std::vector<ObjectId> on_cards = gpus_.Unsaved();
    std::set<ObjectId> ephemeral(on_cards.begin(), on_cards.end());
    for (const ObjectId& id : objects_.Ephemeral()) ephemeral.insert(id);
    Inventory inventory{disk_.Objects()};
    std::ranges::set_difference(ephemeral, inventory.stored,
                                std::back_inserter(inventory.ephemeral));
    return inventory;
  });
}

void Worker::Discard(std::span<const ObjectId> objects, SequenceNumber sequence) {
  Signed([&] {
    std::unique_lock lock(discard_mutex_);
    if (sequence < latest_replication_)
      throw Error(ErrorCode::kUnavailable, "a newer request came first").Transient();
    for (const ObjectId& id : objects) objects_.Erase(id);
    lock.unlock();
    Reclaim();
  });
}

CheckReport Worker::Check(const CheckRequest& request, const CancellationPoint& cancellation) {
  return Signed([&] {
    CheckReport report;
    disk_.EmptyCaches();
    for (const ObjectId& id : request.objects) {
      cancellation();
      try {
        const std::optional<int64_t> bytes = disk_.Check(id);
        report.bytes += bytes.value_or(0);
        if (!bytes) report.bad_copies.push_back({id, "the copy is missing"});
      } catch (const DamagedValue& damage) {
        report.bad_copies.push_back({id, damage.what()});
      }
    }
    if (const auto fault = request.index ? disk_.CheckFiles() : std::nullopt) {
      report.index_fault = fault->message;
      report.index_repaired = fault->repaired;
    }
    return report;
  });
}

void Worker::Reclaim() {
  try {
    disk_.Reclaim();
  } catch (const Error& error) {
    Log(LogLevel::kWarning, Format("disk space is not yet given back: {}", error.what()));
  }
}

void Worker::Retain(std::span<const VersionId> versions, VersionId next) {
  // A coordinator asks this of each worker that it has found to be its own, before it sends any
  // object. So the folder of one that is refused keeps its format.
  disk_.UpgradeFolder();
  std::set<VersionId> orphans = gpus_.Status().versions;
  orphans.merge(objects_.Versions());
  orphans.merge(relays_.Versions());
  for (const VersionId version : versions) orphans.erase(version);
  Drop(std::vector(orphans.begin(), orphans.lower_bound(next)), [] {});
  Reclaim();
}

WorkerStatus Worker::Status(const CancellationPoint& /*cancellation*/) {
  return {threads_.size(),
          memory_.limit_bytes(),
          memory_.used_bytes(),
          tasks_,
          received_bytes_,
          objects_.spill_file().used_bytes(),
          objects_.spill_file().available_bytes(),
          identity().value_or(WorkerIdentity()),
          flops_per_second_,
          objects_.ResidentBytes(),
          gpus_.Status(),
          processor_,
          disk_.disk_bytes(),
          incarnation_,
          sent_bytes_,
          core_share_,
          disk_.watermark()};
}

Buffer Worker::Fetch(const ObjectRef& object, const Peers& peers,
                     const CancellationPoint& cancellation) {
  Buffer buffer = FetchBytes(object, peers, cancellation);
  if (object.holder != id_) CheckIfBlock(buffer);
  return buffer;
}

Buffer Worker::FetchBytes(const ObjectRef& object, const Peers& peers,
                          const CancellationPoint& cancellation) {
  if (object.holder == id_) return FindOwn(object.id);
  Buffer buffer;
  try {
    buffer = LinkTo(object.holder, peers)->Get(object.id, {}, memory_, cancellation);
  } catch (const Error& error) {
    // Its name may stand for another machine by now, and a new link looks it up at once.
    if (error.transient() && !error.bad_copy()) ForgetLink(object.holder);
    throw;
  }
  received_bytes_ += std::ssize(buffer);
  return buffer;
}

// The cards first, since what they evict meanwhile goes to the pool.
bool Worker::Erase(VersionId version) {
  relays_.Close(version);
  gpus_.Erase(version);
  return objects_.Erase(version);
}

Block Worker::FindOwnBlock(const ObjectId& id) {
  const std::optional<Block> block = objects_.FindBlockInMemory(id);
  return block ? *block : Block::FromBuffer(FindOwn(id));
}

Buffer Worker::FindOwn(const ObjectId& id) {
  try {
    if (std::optional<Buffer> object = objects_.Find(id)) return *object;
  } catch (const DamagedValue& error) {
    throw Error(ErrorCode::kStorage,
                Format("a block on worker {} is damaged: {}", id_.load(), error.what()),
                "CHECK DATABASE tells which matrix it is in, and whether a copy is left; if "
                "none is, restore the matrix from a backup")
        .Transient(ObjectRef{id, id_});
  }
  if (std::optional<Buffer> object = gpus_.Download(id)) return *object;
  // A card may have evicted it since the first look.
  if (std::optional<Buffer> object = objects_.Find(id)) return *object;
  throw Error(ErrorCode::kUnavailable,
              Format("worker {} no longer has a block that this needs", id_.load()),
              "a worker that restarts loses its part of every variable: compute it again; a stored "
              "matrix that has lost a block can only be restored or dropped")
      .Transient(ObjectRef{id, id_});
}

std::shared_ptr<WorkerLink> Worker::LinkTo(WorkerId worker, const Peers& peers) {
  const std::string& address = peers.at(worker);
  const std::scoped_lock lock(links_mutex_);
  auto& [known_address, link] = links_[worker];
  if (std::exchange(known_address, address) != address) {
    Address reachable = Address::Parse(address).value();
    if (reachable.is_wildcard()) reachable.host = coordinator_host_;
    link = connect_ ? connect_(reachable.text()) : ConnectToWorker(reachable.text(), credentials_);
  }
  return link;
}

void Worker::ForgetLink(WorkerId worker) {
  const std::scoped_lock lock(links_mutex_);
  links_.erase(worker);
}

}  // namespace cuboid
