#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>

#include "server/etcd/client.h"

namespace cuboid::etcd {

// One coordinator's time as the leader, and its only way to the database's keys: etcd carries out
// nothing of a term that has ended. It renews itself until it is destroyed, which resigns.
// Thread-safe.
class Term {
 public:
  using Clock = std::chrono::steady_clock;

  // Null if there is a leader. `leader` becomes its address, or the candidate's own.
  static std::unique_ptr<Term> Stand(Client& client, const std::string& prefix,
                                     const std::string& candidate, std::string& leader);

  Term(Client& client, std::string prefix, LeaseId lease, int64_t revision,
       Clock::time_point until);
  Term(const Term&) = delete;
  Term& operator=(const Term&) = delete;
  ~Term();

  // While it does, no other term has begun. This asks nobody.
  bool lasts() const { return Clock::now() < until_.load(); }
  void RequireLasting() const;

  // The whole key, for a name that is the database's own.
  std::string Key(std::string_view name) const { return prefix_ + "/" + std::string(name); }
  // The keys that start with `start`, without it, and their values.
  std::map<std::string, std::string> Read(const std::string& start);
  // One transaction of puts and erasures. If it throws, it may yet take effect, but not once a
  // later one has.
  void Write(std::span<const Operation> operations);

 private:
  // Repeats it until etcd answers, so it must do no harm twice.
  Outcome RunFenced(Transaction transaction);
  void KeepRenewing(const std::stop_token& stop);

  Client& client_;
  const std::string prefix_;
  const LeaseId lease_;
  const int64_t revision_;  // at which it created the leader's key
  std::atomic<Clock::time_point> until_;
  std::mutex write_mutex_;
  int64_t writes_ = 0;
  std::jthread renewer_;
};

}  // namespace cuboid::etcd
