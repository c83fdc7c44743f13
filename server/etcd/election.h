#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/etcd/options.h"
#include "storage/catalog.h"

namespace cuboid::etcd {

class Client;
class Leadership;

// One coordinator's part in choosing the leader of a database whose catalog is in etcd.
class Election {
 public:
  explicit Election(const Options& options);
  ~Election();

  // Leads from now on, if nobody does, and tells others to find it at `address`. Gives the catalog,
  // which must not be used after `Resign`, or null. If etcd fails it, the `Error` is kUnavailable.
  std::shared_ptr<Catalog> Stand(const std::string& address);
  // False once another may have taken over.
  bool leads() const;
  void Resign();

  // Who else led at the last `Stand`, or empty. Any thread may ask.
  std::string leader() const;

 private:
  const std::string prefix_;
  const std::unique_ptr<Client> client_;
  std::unique_ptr<Leadership> leadership_;
  std::optional<int64_t> latest_lease_;
  mutable std::mutex mutex_;
  std::string leader_;
};

}  // namespace cuboid::etcd
