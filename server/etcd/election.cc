#include "server/etcd/election.h"

#include "core/finally.h"
#include "server/etcd/records.h"
#include "server/etcd/term.h"

namespace cuboid::etcd {

Election::Election(const Options& options)
    : prefix_(options.prefix), client_(std::make_unique<Client>(options)) {}

Election::~Election() = default;

std::shared_ptr<Catalog> Election::Stand(const std::string& address) {
  std::string leader;
  const Finally note([&] {
    const std::scoped_lock lock(mutex_);
    leader_ = leader == address ? "" : leader;
  });
  std::unique_ptr<Term> term = Term::Stand(*client_, prefix_, address, leader);
  if (!term) return nullptr;
  auto catalog = std::make_shared<Catalog>(OpenRecords(*term));
  term_ = std::move(term);
  return catalog;
}

bool Election::leads() const { return term_ && term_->lasts(); }

void Election::Resign() { term_.reset(); }

std::string Election::leader() const {
  const std::scoped_lock lock(mutex_);
  return leader_;
}

}  // namespace cuboid::etcd
