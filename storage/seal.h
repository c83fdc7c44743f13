#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>

namespace cuboid {

// How many times a store has made its writes durable, in either way.
struct WriteCounts {
  uint64_t commits = 0;
  uint64_t flushes = 0;
};

// A file that remembers a store's counts. RocksDB takes a log or a manifest that has lost its end
// for one that was being written in a crash; a store that counts less than its seal has lost more.
// The seal follows the store and is never synced, so it may lag, but never leads. Thread-safe.
class Seal {
 public:
  // It creates nothing. A seal that is missing or damaged counts zero, and so accuses no store.
  explicit Seal(const std::filesystem::path& folder);
  // Leaves the folder without one.
  static void Break(const std::filesystem::path& folder);

  WriteCounts counts() const;
  // A failure only leaves the file behind, until the next call.
  void Raise(WriteCounts counts);

 private:
  const std::filesystem::path path_;
  mutable std::mutex mutex_;
  WriteCounts counts_;
};

}  // namespace cuboid
