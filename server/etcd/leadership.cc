#include "server/etcd/leadership.h"

#include <ctime>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"

namespace cuboid::etcd {
namespace {

using namespace std::chrono_literals;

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

// From a reading of the leader's key.
std::optional<Leader> LeaderIn(const Outcome::Page& page) {
  if (page.items().empty()) return std::nullopt;
  const Outcome::Item& item = page.items(0);
  return Leader{item.value(), item.lease(), item.create_revision()};
}

}  // namespace

std::chrono::nanoseconds Uptime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

std::optional<Leader> LookUpLeader(Client& client, const std::string& prefix) {
  return LeaderIn(client.Range(Keys(prefix + kLeaderKey)));
}

Leader Bid(Client& client, const std::string& prefix, const std::string& address, LeaseId lease) {
  const std::string key = prefix + kLeaderKey;
  Transaction bid;
  *bid.add_conditions() = CreatedAt(key, 0);
  *bid.add_if_met() = Put(key, address, lease);
  *bid.add_if_met() = Put(prefix + kWritesKey, Sortable(0));
  *bid.add_if_met() = Get(key);
  *bid.add_otherwise() = Get(key);
  const Outcome outcome = client.Run(bid);
  if (outcome.results().empty()) return {};
  return LeaderIn(outcome.results().rbegin()->page()).value_or(Leader());
}

Leadership::Leadership(Client& client, std::string prefix, Leader self,
                       std::chrono::nanoseconds expiry)
    : client_(client),
      prefix_(std::move(prefix)),
      self_(std::move(self)),
      expiry_(expiry),
      renewer_([this](const std::stop_token& stop) { KeepRenewing(stop); }) {}

Leadership::~Leadership() {
  renewer_ = {};
  try {
    client_.Revoke(self_.lease);
  } catch (const Error& error) {
    if (lasts()) Log(LogLevel::kWarning, Format("the lease is left to expire: {}", error.what()));
  }
}

bool Leadership::lasts() const { return Uptime() + kMargin < expiry_.load(); }

void Leadership::RequireLasting() const {
  if (lasts()) return;
  throw Error(ErrorCode::kUnavailable,
              "this coordinator has lost its lease in etcd, and no longer leads",
              "connect again. If this statement was storing something, look whether it is there");
}

bool Leadership::HoldsLeaderKey() {
  return LookUpLeader(client_, prefix_).value_or(Leader()).revision == self_.revision;
}

// A renewal counts from when it was sent, so the term ends here before it does in etcd.
void Leadership::KeepRenewing(const std::stop_token& stop) {
  for (bool failing = false; Pause(failing ? kRetryInterval : kRenewalInterval, stop) && lasts();) {
    try {
      std::chrono::nanoseconds expiry = expiry_;
      const std::chrono::nanoseconds asked = Uptime();
      const std::chrono::seconds length = client_.Renew(self_.lease);
      // The key may have been deleted under the lease, and only a read needs etcd's majority.
      const bool leads = HoldsLeaderKey();
      if (lasts()) expiry_.compare_exchange_strong(expiry, leads ? asked + length : 0s);
      failing = false;
    } catch (const Error& error) {
      if (!std::exchange(failing, true)) Log(LogLevel::kWarning, error.what());
    }
  }
}

template <typename Request>
void Leadership::AskFenced(const Request& request) {
  for (const auto deadline = Uptime() + kLongestRetrying;;) {
    RequireLasting();
    try {
      if (request()) return;
      expiry_ = 0s;
    } catch (const Error& error) {
      if (!error.transient()) throw;
      if (Uptime() > deadline) throw Error(error.code(), error.what());
      std::this_thread::sleep_for(kRetryInterval);
    }
  }
}

std::map<std::string, std::string> Leadership::Read(const std::string& start) {
  constexpr int64_t kPageItems = 128;
  std::map<std::string, std::string> items;
  for (std::string from = start;;) {
    Outcome::Page page;
    // A term that holds the key after the reading held it during the reading.
    AskFenced([&] {
      page = client_.Range(Keys(from, EndOf(start), kPageItems));
      return HoldsLeaderKey();
    });
    for (const Outcome::Item& item : page.items())
      items[item.key().substr(start.size())] = item.value();
    if (!page.more()) return items;
    from = page.items().rbegin()->key() + '\0';
  }
}

// A request that timed out may still be on its way. Numbering the writes keeps it from undoing the
// next.
void Leadership::Write(std::span<const Operation> operations) {
  const std::scoped_lock lock(write_mutex_);
  ++writes_;
  Transaction transaction;
  *transaction.add_conditions() = ValueBelow(prefix_ + kWritesKey, Sortable(writes_ + 1));
  *transaction.add_conditions() = CreatedAt(prefix_ + kLeaderKey, self_.revision);
  transaction.mutable_if_met()->Add(operations.begin(), operations.end());
  *transaction.add_if_met() = Put(prefix_ + kWritesKey, Sortable(writes_));
  AskFenced([&] { return client_.Run(transaction).met(); });
}

}  // namespace cuboid::etcd
