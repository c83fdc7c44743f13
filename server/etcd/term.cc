#include "server/etcd/term.h"

#include <utility>

#include "core/error.h"
#include "core/format.h"
#include "core/log.h"
#include "core/pause.h"

namespace cuboid::etcd {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kLease = 5s;
constexpr auto kRenewalInterval = 500ms;
constexpr auto kRetryInterval = 100ms;
constexpr auto kLongestRetrying = 15s;
// For clocks that run at slightly different rates.
constexpr auto kMargin = 100ms;

constexpr const char* kLeaderKey = "/leader";
constexpr const char* kWritesKey = "/writes";

// Such that etcd, which compares bytes, orders them as numbers.
std::string Sortable(int64_t number) {
  constexpr size_t kDigits = 19;
  const std::string digits = std::to_string(number);
  return std::string(kDigits - digits.size(), '0') + digits;
}

const Outcome::Item* FirstItem(const Outcome& outcome) {
  for (const Outcome::Result& result : outcome.results()) {
    if (!result.page().items().empty()) return &result.page().items(0);
  }
  return nullptr;
}

Outcome Look(Client& client, const std::string& key) {
  Transaction transaction;
  *transaction.add_if_met() = Get(key);
  return client.Run(transaction);
}

}  // namespace

std::unique_ptr<Term> Term::Stand(Client& client, const std::string& prefix,
                                  const std::string& candidate, std::string& leader) {
  const std::string key = prefix + kLeaderKey;
  // Looking first costs etcd no write.
  Outcome outcome = Look(client, key);
  if (const auto* sitting = FirstItem(outcome)) {
    leader = sitting->value();
    return nullptr;
  }

  const Clock::time_point asked = Clock::now();
  const auto [lease, length] = client.Grant(kLease);
  Transaction bid;
  *bid.add_conditions() = CreatedAt(key, 0);
  *bid.add_if_met() = Put(key, candidate, lease);
  *bid.add_if_met() = Put(prefix + kWritesKey, Sortable(0));
  *bid.add_if_met() = Get(key);
  *bid.add_otherwise() = Get(key);
  outcome = client.Run(bid);
  const Outcome::Item* winner = FirstItem(outcome);
  leader = winner != nullptr ? winner->value() : "";
  if (!outcome.met() || winner == nullptr) return nullptr;
  return std::make_unique<Term>(client, prefix, lease, winner->create_revision(),
                                asked + length - kMargin);
}

Term::Term(Client& client, std::string prefix, LeaseId lease, int64_t revision,
           Clock::time_point until)
    : client_(client),
      prefix_(std::move(prefix)),
      lease_(lease),
      revision_(revision),
      until_(until),
      renewer_([this](const std::stop_token& stop) { KeepRenewing(stop); }) {}

Term::~Term() {
  renewer_ = {};
  try {
    client_.Revoke(lease_);
  } catch (const Error& error) {
    if (lasts()) Log(LogLevel::kWarning, Format("the lease is left to expire: {}", error.what()));
  }
}

void Term::RequireLasting() const {
  if (lasts()) return;
  throw Error(ErrorCode::kUnavailable,
              "this coordinator has lost its lease in etcd, and no longer leads",
              "connect again. If this statement was storing something, look whether it is there");
}

// A renewal counts from when it was sent, so the term ends here before it does in etcd.
void Term::KeepRenewing(const std::stop_token& stop) {
  for (bool failing = false; Pause(failing ? kRetryInterval : kRenewalInterval, stop);) {
    try {
      const Clock::time_point asked = Clock::now();
      const std::chrono::seconds length = client_.Renew(lease_);
      // The key may have been deleted under the lease, and only a read needs etcd's majority.
      const Outcome outcome = Look(client_, prefix_ + kLeaderKey);
      const Outcome::Item* leader = FirstItem(outcome);
      if (length == 0s || leader == nullptr || leader->create_revision() != revision_) {
        until_ = Clock::time_point::min();
        return;
      }
      until_ = asked + length - kMargin;
      failing = false;
    } catch (const Error& error) {
      if (!std::exchange(failing, true)) Log(LogLevel::kWarning, error.what());
    }
  }
}

Outcome Term::RunFenced(Transaction transaction) {
  *transaction.add_conditions() = CreatedAt(prefix_ + kLeaderKey, revision_);
  for (const auto deadline = Clock::now() + kLongestRetrying;;) {
    RequireLasting();
    try {
      Outcome outcome = client_.Run(transaction);
      if (outcome.met()) return outcome;
      until_ = Clock::time_point::min();
    } catch (const Error& error) {
      if (!error.transient()) throw;
      if (Clock::now() > deadline) throw Error(error.code(), error.what());
      std::this_thread::sleep_for(kRetryInterval);
    }
  }
}

std::map<std::string, std::string> Term::Read(const std::string& start) {
  constexpr int64_t kPageItems = 128;
  std::map<std::string, std::string> items;
  for (std::string from = start;;) {
    Transaction transaction;
    *transaction.add_if_met() = Get(from, EndOf(start), kPageItems);
    const Outcome outcome = RunFenced(std::move(transaction));
    const Outcome::Page& page = outcome.results(0).page();
    for (const Outcome::Item& item : page.items())
      items[item.key().substr(start.size())] = item.value();
    if (!page.more()) return items;
    from = page.items().rbegin()->key() + '\0';
  }
}

// A request that timed out may still be on its way. Numbering the writes keeps it from undoing the
// next.
void Term::Write(std::span<const Operation> operations) {
  const std::scoped_lock lock(write_mutex_);
  ++writes_;
  Transaction transaction;
  *transaction.add_conditions() = ValueBelow(prefix_ + kWritesKey, Sortable(writes_ + 1));
  transaction.mutable_if_met()->Add(operations.begin(), operations.end());
  *transaction.add_if_met() = Put(prefix_ + kWritesKey, Sortable(writes_));
  RunFenced(std::move(transaction));
}

}  // namespace cuboid::etcd
