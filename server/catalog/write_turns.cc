#include "server/catalog/write_turns.h"

namespace cuboid {

WriteTurns::Turn WriteTurns::Await(const std::string& name, const CancellationPoint& cancellation) {
  std::unique_lock lock(mutex_);
  auto& [key, line] = *lines_.try_emplace(name).first;
  ++line.members;
  lock.unlock();
  try {
    AwaitLock(line.head, runtime_, cancellation);
  } catch (const std::exception&) {
    Leave(name);
    throw;
  }
  return {&key, [this, head = &line.head](const std::string* ended) {
            head->unlock();
            Leave(*ended);
          }};
}

void WriteTurns::Leave(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto line = lines_.find(name);
  if (--line->second.members == 0) lines_.erase(line);
}

}  // namespace cuboid
