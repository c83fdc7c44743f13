#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "storage/key_value_store.h"

namespace cuboid {

// A disk for one thread at a time, which keeps only what `KeyValueStore` promises.
class MemoryDisk {
 public:
  // The disk must outlive the store.
  std::unique_ptr<KeyValueStore> Open();
  // What was not committed is lost, and the stores that are open write no more.
  void Crash() {
    ++crashes_;
    next_failure_.reset();
  }
  // The next commit fails, whether or not it was written.
  void FailNextCommit(bool written) { next_failure_ = written; }

 private:
  class Store;

  std::map<std::string, std::string, std::less<>> durable_;
  int64_t crashes_ = 0;
  std::optional<bool> next_failure_;
};

}  // namespace cuboid
