#include "server/membership.h"

#include <algorithm>

#include "core/error.h"
#include "core/format.h"
#include "core/log.h"

namespace cuboid {
namespace {

constexpr std::chrono::seconds kGraceAfterStart(3);

std::shared_ptr<Roster> Without(const Roster& roster, WorkerId worker) {
  auto rest = std::make_shared<Roster>(roster);
  std::erase_if(rest->cluster.workers, [&](const auto& member) { return member.id == worker; });
  rest->addresses.erase(worker);
  rest->links.erase(worker);
  return rest;
}

}  // namespace

Membership::Membership(Catalog& catalog, Versions& versions)
    : catalog_(catalog),
      versions_(versions),
      end_of_grace_(std::chrono::steady_clock::now() + kGraceAfterStart),
      expected_(catalog.worker_count()) {}

WorkerIdentity Membership::Enroll() { return {catalog_.database_id(), catalog_.EnrollWorker()}; }

void Membership::Admit(const WorkerIdentity& identity, const std::string& address,
                       const std::shared_ptr<WorkerLink>& link) {
  if (identity.database != catalog_.database_id()) {
    throw Error(ErrorCode::kStorage, "this worker's folder belongs to another database",
                "join the coordinator that it was made for, or use a new folder");
  }
  const WorkerStatus status = link->Status();
  if (status.identity != identity) {
    throw Error(ErrorCode::kArgument, Format("the coordinator finds another worker at {}", address),
                "give --listen an address by which the coordinator reaches this machine");
  }
  const auto [live, next] = versions_.Live();
  link->Retain(live, next);

  const std::scoped_lock lock(mutex_);
  const auto roster = Without(*roster_, identity.worker);
  // A brief measurement errs only on the slow side, so one kind of processor has its best one.
  double& speed = speeds_[status.processor];
  speed = std::max(speed, status.flops_per_second);
  processors_[identity.worker] = status.processor;
  roster->cluster.workers.push_back({.id = identity.worker,
                                     .threads = status.threads,
                                     .memory_bytes = status.memory_bytes,
                                     .cards = status.gpus.cards});
  for (Cluster::Member& worker : roster->cluster.workers)
    worker.flops_per_second = speeds_[processors_[worker.id]];
  std::ranges::sort(roster->cluster.workers, {}, &Cluster::Member::id);
  roster->addresses[identity.worker] = address;
  roster->links[identity.worker] = link;
  roster_ = roster;
  changed_.notify_all();
}

void Membership::Dismiss(WorkerId worker, const std::shared_ptr<WorkerLink>& link) {
  const std::scoped_lock lock(mutex_);
  const auto current = roster_->links.find(worker);
  if (current != roster_->links.end() && current->second == link)
    roster_ = Without(*roster_, worker);
}

RosterPtr Membership::Current() const {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, end_of_grace_, [this] { return roster_->cluster.size() >= expected_; });
  return roster_;
}

RosterPtr Membership::SoFar() const {
  const std::scoped_lock lock(mutex_);
  return roster_;
}

void Membership::CollectGarbage() {
  const std::vector<VersionId> released = versions_.TakeReleased();
  if (released.empty()) return;
  const RosterPtr roster = Current();
  try {
    roster->OnEach(roster->cluster.ids(), [&](WorkerId, WorkerLink& link) { link.Drop(released); });
  } catch (const std::exception& error) {
    Log(LogLevel::kWarning, Format("unused blocks are left for later: {}", error.what()));
  }
}

}  // namespace cuboid
