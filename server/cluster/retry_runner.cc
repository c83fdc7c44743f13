#include "server/cluster/retry_runner.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/string_format.h"
#include "optimizer/plan/stage_tasks.h"

namespace cuboid {

using namespace std::chrono_literals;

Attempt::Attempt(Membership& membership, ClusterViewPtr view, const CancellationPoint& cancellation)
    : membership_(membership),
      view_(std::move(view)),
      cancellation_([&cancellation, outdated = view_->outdated] {
        cancellation();
        if (*outdated) throw Error(ErrorCode::kUnavailable, "a worker has left").Transient();
      }) {}

PlacedObject Attempt::Put(const ObjectId& id, std::span<const std::byte> bytes,
                          WorkerId worker) const {
  view_->links.at(worker)->Put(id, bytes, cancellation_);
  return {id, {worker}};
}

Buffer Attempt::Get(const PlacedObject& object, Range rows, std::string_view owner,
                    MemoryPool& pool) const {
  const Holders holders = membership_.locations().Of(object).all();
  if (holders.empty()) throw LostWithWorker(owner, object);
  return view_->links.at(SourceAmong(holders, owner))->Get(object.id, rows, pool, cancellation_);
}

WorkerId Attempt::SourceAmong(const Holders& holders, std::string_view owner) const {
  const auto up =
      std::ranges::find_if(holders, [&](WorkerId worker) { return view_->links.contains(worker); });
  return up != holders.end() ? *up
                             : ChooseHolder({{}, holders}, std::nullopt, view_->cluster, owner);
}

Error LostWithWorker(std::string_view owner, const PlacedObject& block) {
  return {
      ErrorCode::kUnavailable,
      Format("part of {} was lost with worker {}, which restarted", owner, block.holders.front()),
      "compute it again; with --replicas 2, variables outlast a worker"};
}

void RetryRunner::RetryUntilDone(const std::function<void(const Attempt&)>& work) const {
  constexpr int kMostAttempts = 1000;
  constexpr int kFewestAttemptsAlike = 8;
  constexpr Runtime::Duration kLongestPause = 200ms;
  Runtime& runtime = membership_->runtime();
  // Since the workers last changed.
  int64_t generation = 0;
  int failures = 0;
  Runtime::Time first_failure;

  for (int attempts = 1;; ++attempts) {
    const Attempt attempt(*membership_, membership_->Current(), cancellation_);
    const ClusterViewPtr& view = attempt.view();
    if (std::exchange(generation, view->generation) != view->generation) failures = 0;
    try {
      view->RequireWorkers();
      work(attempt);
      return;
    } catch (const Error& error) {
      // What a worker holds is out of reach in the last moments of its draining.
      const bool settling = std::ssize(view->links) > view->cluster.size();
      const bool may_pass =
          error.code() == ErrorCode::kUnavailable && (*view->outdated || settling);
      if (attempts == kMostAttempts || !(error.transient() || may_pass)) throw;
      if (error.bad_copy() && !membership_->Lose(*error.bad_copy())) throw;
      if (failures == 0) Log(LogLevel::kWarning, Format("{}; trying again", error.what()));
      if (error.bad_copy() || *view->outdated) continue;
      if (failures++ == 0) first_failure = runtime.Now();
      const bool overdue = runtime.Now() > first_failure + membership_->timeout() + 2s;
      if (failures >= kFewestAttemptsAlike && overdue && !settling) throw;
    }
    runtime.Sleep(std::min<Runtime::Duration>(kLongestPause, 5ms * failures * failures));
    cancellation_();
  }
}

ObjectReader RetryRunner::ReaderFor(std::string owner) const {
  return [self = *this, owner = std::move(owner)](const PlacedObject& object, Range rows,
                                                  MemoryPool& pool) {
    return self.Retry(
        [&](const Attempt& attempt) { return attempt.Get(object, rows, owner, pool); });
  };
}

}  // namespace cuboid
