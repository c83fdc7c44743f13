#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>

#include "server/etcd/client.h"

namespace cuboid::etcd {

// Since the machine started. Unlike `steady_clock`, it goes on while the machine is suspended.
std::chrono::nanoseconds Uptime();

struct Leader {
  std::string address;
  LeaseId lease = 0;
  int64_t revision = 0;  // at which it created the leader's key
};

std::optional<Leader> LookUpLeader(Client& client, const std::string& prefix);
// Makes the holder of the lease the leader, unless there is one. Gives the leader either way.
Leader Bid(Client& client, const std::string& prefix, const std::string& address, LeaseId lease);

// One coordinator's time as the leader, and its only way to the database's keys: etcd carries out
// nothing of a term that has ended. It renews itself until it is destroyed, which resigns.
// Thread-safe.
class Leadership {
 public:
  // For the winner of a bid, whose lease lasts at least to that `Uptime`.
  Leadership(Client& client, std::string prefix, Leader self, std::chrono::nanoseconds expiry);
  Leadership(const Leadership&) = delete;
  Leadership& operator=(const Leadership&) = delete;
  ~Leadership();

  // Once false, it stays so. It asks nobody: while it is true, no other term can have begun, unless
  // somebody has deleted the leader's key.
  bool lasts() const;
  void RequireLasting() const;

  // The whole key, for a name that is the database's own.
  std::string Key(std::string_view name) const { return prefix_ + "/" + std::string(name); }
  // The keys that start with `start`, without it, and their values.
  std::map<std::string, std::string> Read(const std::string& start);
  // One transaction of puts and erasures. If it throws, it may yet take effect, but not once a
  // later one has.
  void Write(std::span<const Operation> operations);

 private:
  // Repeats `request` until etcd answers, so it must do no harm twice. It tells whether etcd still
  // knew this term, which otherwise ends.
  template <typename Request>
  void AskFenced(const Request& request);
  bool HoldsLeaderKey();
  void KeepRenewing(const std::stop_token& stop);

  Client& client_;
  const std::string prefix_;
  const Leader self_;
  std::atomic<std::chrono::nanoseconds> expiry_;
  std::mutex write_mutex_;
  int64_t writes_ = 0;
  std::jthread renewer_;
};

}  // namespace cuboid::etcd
