#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "core/base/cancellation.h"
#include "core/task/relay.h"
#include "storage/buffer_pool.h"

namespace cuboid {

// The blocks that pass through a worker. Whoever asks for one first, a task or another worker, has
// it fetched from its source; so no worker waits for another's arithmetic. It then stays in the
// buffer pool, where it can be spilled, until its last taker has had it. Thread-safe.
class RelayStation {
 public:
  using Fetcher = std::function<Buffer(const ObjectRef&, const Peers&, const CancellationPoint&)>;

  // A taker that waits for another looks for a reason to stop after each `patience`.
  RelayStation(BufferPool& objects, Fetcher fetch, std::chrono::milliseconds patience)
      : objects_(objects), fetch_(std::move(fetch)), patience_(patience) {}

  void Open(const Routes& routes);
  // Gives the bytes that came by these routes.
  int64_t Close(VersionId version);
  std::set<VersionId> Versions() const;

  // For a task, and for another worker. Empty unless open routes lead it through this one.
  std::optional<Buffer> Take(VersionId routes, const ObjectId& block,
                             const CancellationPoint& cancellation);
  std::optional<Buffer> Forward(const ObjectId& relayed, const CancellationPoint& cancellation);

 private:
  struct Entry {
    Relay relay;
    bool busy = false;  // with one taker
  };
  struct Table {
    VersionId version = 0;
    Peers peers;
    std::map<int64_t, Entry> entries;
    std::map<ObjectId, int64_t> numbers;
    int64_t received_bytes = 0;
  };

  std::shared_ptr<Table> Find(VersionId version) const;
  Buffer Hand(Table& table, Entry& entry, const CancellationPoint& cancellation);

  BufferPool& objects_;
  const Fetcher fetch_;
  const std::chrono::milliseconds patience_;
  mutable std::mutex mutex_;
  std::condition_variable freed_;
  std::map<VersionId, std::shared_ptr<Table>> tables_;
};

}  // namespace cuboid
