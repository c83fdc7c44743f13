#include "server/etcd/election.h"

#include <utility>

#include "core/base/finally.h"
#include "server/etcd/leadership.h"
#include "server/etcd/records.h"

namespace cuboid::etcd {

namespace {

constexpr std::chrono::seconds kLease(5);

}  // namespace

Election::Election(const Options& options)
    : prefix_(options.prefix), client_(std::make_unique<Client>(options)) {}

Election::~Election() = default;

std::shared_ptr<Catalog> Election::Stand(const std::string& address) {
  std::string leader;
  const Finally note([&] {
    const std::scoped_lock lock(mutex_);
    leader_ = leader;
  });
  std::optional<Leader> sitting = LookUpLeader(*client_, prefix_);
  // The answer to a bid was lost, or a resignation did not get through.
  if (sitting && sitting->lease == latest_lease_)
    client_->Revoke(std::exchange(sitting, {})->lease);
  if (sitting) {
    leader = sitting->address;
    return nullptr;
  }

  const std::chrono::nanoseconds asked = Uptime();
  const auto [lease, length] = client_->Grant(kLease);
  latest_lease_ = lease;
  const Leader winner = Bid(*client_, prefix_, address, lease);
  if (winner.lease != lease) {
    leader = winner.address;
    return nullptr;
  }
  auto term = std::make_unique<Leadership>(*client_, prefix_, winner, asked + length);
  auto catalog = std::make_shared<Catalog>(OpenRecords(*term));
  leadership_ = std::move(term);
  return catalog;
}

bool Election::leads() const { return leadership_ && leadership_->lasts(); }

void Election::Resign() { leadership_.reset(); }

std::string Election::leader() const {
  const std::scoped_lock lock(mutex_);
  return leader_;
}

}  // namespace cuboid::etcd
