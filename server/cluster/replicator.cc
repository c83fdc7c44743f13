#include "server/cluster/replicator.h"

#include <algorithm>
#include <ranges>

namespace cuboid {

void Replicator::Add(const PlacedObject& object, int64_t bytes, const Holders& holders,
                     std::string_view owner) {
  const Holders present = attempt_.membership().locations().Of(object).all();
  if (present.empty()) throw LostWithWorker(owner, object);
  const WorkerId source = attempt_.SourceAmong(present, owner);
  for (const WorkerId worker : holders) {
    const bool has_it = Has(present, worker);
    if (attempt_.view()->links.contains(worker) && (durably_ || !has_it))
      items_[worker].push_back({{object.id, has_it ? worker : source}, bytes});
  }
}

void Replicator::Write() const {
  const ClusterView& view = *attempt_.view();
  const auto workers = std::views::keys(items_);
  const SequenceNumber sequence = attempt_.membership().versions().NextSequenceNumber();
  view.OnEach(std::vector(workers.begin(), workers.end()), [&](WorkerId worker, WorkerLink& link) {
    const auto& items = items_.at(worker);
    link.Replicate(
        {items, view.AddressesOf(items, &ReplicateRequest::Item::holder), durably_, sequence},
        attempt_.cancellation());
    if (durably_) attempt_.membership().NoteWritten(worker, view.links.at(worker), sequence);
  });
}

Holders ChooseReplicaTargets(const Holders& present, const Holders& targets, int64_t count) {
  Holders chosen;
  const auto offer = [&](WorkerId worker) {
    if (std::ssize(chosen) < count && Has(targets, worker) && !Has(chosen, worker))
      chosen.push_back(worker);
  };
  std::ranges::for_each(present, offer);
  const WorkerId first = !chosen.empty() ? chosen.front() : present.empty() ? 0 : present.front();
  const size_t next = std::ranges::upper_bound(targets, first) - targets.begin();
  for (size_t n = 0; n < targets.size(); ++n) offer(targets[(next + n) % targets.size()]);
  return chosen;
}

}  // namespace cuboid
