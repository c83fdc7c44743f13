#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "server/etcd/etcd.pb.h"
#include "server/etcd/options.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace cuboid::etcd {

using etcdserverpb::Condition;
using etcdserverpb::KeyRange;
using etcdserverpb::Operation;
using etcdserverpb::Outcome;
using etcdserverpb::Transaction;
using LeaseId = int64_t;

// Without an `end`, these are about one key.
KeyRange Keys(const std::string& key, const std::string& end = "", int64_t limit = 0);
Operation Get(const std::string& key);
Operation Erase(const std::string& key, const std::string& end = "");
Operation Put(const std::string& key, const std::string& value, LeaseId lease = 0);
// The first key after all that start with `prefix`.
std::string EndOf(std::string prefix);

// Revision 0 stands for a key that is not there.
Condition CreatedAt(const std::string& key, int64_t revision);
Condition ValueBelow(const std::string& key, const std::string& bound);

// A request that is beyond one of etcd's limits. It has had no effect.
struct TooLarge : Error {
  using Error::Error;
};

// Each call asks one member of an etcd cluster, and ends within two seconds. After a failure the
// next asks another. If the member gave no answer, the `Error` is transient, and the request may
// yet take effect. Thread-safe.
class Client {
 public:
  explicit Client(const Options& options);

  // As current as a transaction. An etcd that is over its quota answers this, but refuses every
  // transaction, even one that only reads.
  Outcome::Page Range(const KeyRange& keys);
  Outcome Run(const Transaction& transaction);

  // The first two give how long the lease lasts from now, which is 0 if it has expired.
  std::pair<LeaseId, std::chrono::seconds> Grant(std::chrono::seconds wanted);
  std::chrono::seconds Renew(LeaseId lease);
  void Revoke(LeaseId lease);

 private:
  struct Member {
    std::string address;
    std::shared_ptr<grpc::Channel> channel;
  };

  template <typename Request>
  void Ask(const Request& request);

  std::vector<Member> members_;
  std::atomic<size_t> current_ = 0;
};

}  // namespace cuboid::etcd
