#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/base/cancellation.h"
#include "core/base/memory_pool.h"
#include "core/device/card_info.h"
#include "core/exchange/import.h"
#include "core/task/relay.h"
#include "core/task/task.h"
#include "net/credentials.h"
#include "proto/records.h"

namespace cuboid {

struct GpuStatus {
  std::vector<CardInfo> cards;  // each with its budget as its memory
  std::string why_none;
  std::set<VersionId> versions;  // of which they hold blocks
  int64_t pcie_bytes = 0;        // since the worker started
  int64_t fallbacks = 0;         // likewise, the tasks that they left to the CPU
  bool unopened = false;         // there may be cards, and `OpenGpus` would tell

  // The cards' names and budgets, or why there are none.
  std::string Describe() const;
};

struct WorkerStatus {
  int threads = 0;
  int64_t memory_bytes = 0;
  int64_t used_bytes = 0;
  int64_t tasks = 0;           // run since it started
  int64_t received_bytes = 0;  // from other workers, since it started
  int64_t spilled_bytes = 0;
  int64_t spill_room_bytes = 0;  // how much more its disk can take
  WorkerIdentity identity;
  double flops_per_second = 0;  // of one thread in a dense product, as measured when it started
  std::map<VersionId, int64_t> resident_bytes;  // what is in memory, of each version
  GpuStatus gpus;
  std::string processor;
  int64_t stored_bytes = 0;  // on its disk
  uint64_t incarnation = 0;  // another each time that it starts
  int64_t sent_bytes = 0;    // to workers and to the coordinator, since it started
  double core_share = 1;     // that a quota leaves each thread
  Watermark watermark;
};

struct ReplicateRequest {
  struct Item {
    ObjectRef object;
    int64_t bytes = 0;  // 0 if unknown

    WorkerId holder() const { return object.holder; }
  };

  std::vector<Item> items;
  Peers peers;
  bool durably = false;
  SequenceNumber sequence = 0;
};

struct Inventory {
  std::vector<ObjectId> stored;
  std::vector<ObjectId> ephemeral;  // only in memory, or spilled
};

struct CheckRequest {
  std::vector<ObjectId> objects;
  bool index = false;  // whether to check the files of its key-value store too
};

struct CheckReport {
  struct BadCopy {
    ObjectId id;
    std::string fault;
  };

  std::vector<BadCopy> bad_copies;
  int64_t bytes = 0;        // of the sound ones
  std::string index_fault;  // empty if there is none
  bool index_repaired = false;
};

// All that can be asked of a worker, in this process or in another. Failures throw an `Error`.
// A request that is carried out twice, or late, does no harm. Thread-safe.
class WorkerLink {
 public:
  virtual ~WorkerLink() = default;

  // Runs the tasks, and keeps what they write, though not durably. A failure leaves none of it
  // behind.
  virtual BatchReport Run(const TaskBatch& batch, const CancellationPoint& cancellation) = 0;
  // Has the `stealable` batch that is writing this version stop after so many tiles, or after those
  // that it has begun. Empty if there is none.
  virtual std::optional<BatchProgress> TruncateBatch(VersionId output, int64_t tiles,
                                                     const CancellationPoint& cancellation) = 0;

  // In between, the worker receives each of these blocks when it is first asked for, and keeps it
  // for its other takers. Closing gives the bytes that it received.
  virtual void OpenRoutes(const Routes& routes, const CancellationPoint& cancellation) = 0;
  virtual int64_t CloseRoutes(VersionId version, const CancellationPoint& cancellation) = 0;

  // Does its part in one round of reading a data set, and keeps what that writes as `Run` does.
  virtual ImportReport Import(const ImportStep& step, const CancellationPoint& cancellation) = 0;

  // Keeps a copy of the bytes, likewise.
  virtual void Put(const ObjectId& id, std::span<const std::byte> bytes,
                   const CancellationPoint& cancellation) = 0;
  // An object, or unless `rows` is empty those rows of a block as a block of their own. The bytes
  // land in `pool`, without a copy if that is the worker's own.
  virtual Buffer Get(const ObjectId& id, Range rows, MemoryPool& pool,
                     const CancellationPoint& cancellation) = 0;

  // Fetches the objects of other holders, and keeps them. If `durably`, it returns once all of them
  // would survive a crash of this worker.
  virtual void Replicate(const ReplicateRequest& request,
                         const CancellationPoint& cancellation) = 0;

  // Tells it of a commit that lists objects of its own. It returns once it would remember that
  // after a crash.
  virtual void Confirm(SequenceNumber commit, const CancellationPoint& cancellation) = 0;

  // Deletes the objects of these versions, in memory and on disk.
  virtual void Drop(std::span<const VersionId> versions, const CancellationPoint& cancellation) = 0;
  // Deletes the objects of all other versions before `next`.
  virtual void Retain(std::span<const VersionId> versions, VersionId next) = 0;

  virtual Inventory List() = 0;
  // Deletes single objects. Throws instead if a `Replicate` with a later sequence number has begun.
  virtual void Discard(std::span<const ObjectId> objects, SequenceNumber sequence) = 0;
  // Reads objects from its disk, past the buffer pool, and tells which are missing or damaged.
  virtual CheckReport Check(const CheckRequest& request, const CancellationPoint& cancellation) = 0;

  // Opens its cards, unless it has. That takes about a second.
  virtual void OpenGpus(const CancellationPoint& cancellation) = 0;

  virtual WorkerStatus Status(const CancellationPoint& cancellation) = 0;
};

// The worker that listens at `address`. It connects on first use. A coordinator gives its epoch,
// and a worker none. Every call ends soon after `given_up` begins to throw.
std::shared_ptr<WorkerLink> ConnectToWorker(
    const std::string& address, const Credentials& credentials, std::optional<uint64_t> epoch = {},
    CancellationPoint given_up = [] {});

}  // namespace cuboid
