#include "worker/relay_station.h"

#include <ranges>

#include "core/base/finally.h"

namespace cuboid {

void RelayStation::Open(const Routes& routes) {
  const auto table = std::make_shared<Table>(routes.version, routes.peers);
  for (const Relay& relay : routes.relays) {
    table->entries[relay.number] = {relay};
    table->numbers[relay.block] = relay.number;
  }
  const std::scoped_lock lock(mutex_);
  tables_.try_emplace(routes.version, table);
}

int64_t RelayStation::Close(VersionId version) {
  const std::scoped_lock lock(mutex_);
  const auto closed = tables_.extract(version);
  if (!closed) return 0;
  objects_.Erase(version);
  return closed.mapped()->received_bytes;
}

std::set<VersionId> RelayStation::Versions() const {
  const std::scoped_lock lock(mutex_);
  const auto versions = std::views::keys(tables_);
  return {versions.begin(), versions.end()};
}

std::shared_ptr<RelayStation::Table> RelayStation::Find(VersionId version) const {
  const std::scoped_lock lock(mutex_);
  const auto found = tables_.find(version);
  return found != tables_.end() ? found->second : nullptr;
}

std::optional<Buffer> RelayStation::Take(VersionId routes, const ObjectId& block,
                                         const CancellationPoint& cancellation) {
  const std::shared_ptr<Table> table = Find(routes);
  if (!table || !table->numbers.contains(block)) return std::nullopt;
  return Hand(*table, table->entries.at(table->numbers.at(block)), cancellation);
}

std::optional<Buffer> RelayStation::Forward(const ObjectId& relayed,
                                            const CancellationPoint& cancellation) {
  const std::shared_ptr<Table> table = Find(relayed.version);
  if (!table || !table->entries.contains(relayed.row)) return std::nullopt;
  return Hand(*table, table->entries.at(relayed.row), cancellation);
}

Buffer RelayStation::Hand(Table& table, Entry& entry, const CancellationPoint& cancellation) {
  std::unique_lock lock(mutex_);
  while (!freed_.wait_for(lock, patience_, [&] { return !entry.busy; })) {
    lock.unlock();
    cancellation();
    lock.lock();
  }
  entry.busy = true;
  const Finally free([&] {
    if (!lock) lock.lock();
    entry.busy = false;
    freed_.notify_all();
  });
  lock.unlock();

  Relay& relay = entry.relay;
  const ObjectId id{table.version, relay.number};
  const std::optional<Buffer> kept = objects_.Find(id);
  Buffer block = kept ? *kept
                      : fetch_({relay.from_holder ? relay.block : id, relay.source}, table.peers,
                               cancellation);
  lock.lock();
  if (!kept) table.received_bytes += std::ssize(block);
  if (--relay.takers > 0 && tables_.contains(table.version)) {
    objects_.Insert(id, block);
  } else {
    objects_.Release(id);
  }
  return block;
}

}  // namespace cuboid
