#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.h"

namespace cuboid {

// The store's files fail a checksum or have lost writes, or the disk cannot give them.
struct DamagedValue : Error {
  DamagedValue(const std::filesystem::path& folder, std::string_view fault);
};

// A write has failed for want of space or descriptors, or the like. The next may succeed.
struct FailedWrite : Error {
  using Error::Error;
};

// The first failure may be an old one of the store's own threads, or may itself have made room.
inline void RetryFailedWrite(const std::function<void()>& write) {
  try {
    write();
  } catch (const FailedWrite&) {
    write();
  }
}

// An ordered store of checksummed values: the one seam to RocksDB. Thread-safe.
// Failures throw an `Error` that names the folder. Keys that start with ~ are the store's own.
class KeyValueStore {
 public:
  using Bytes = std::span<const std::byte>;
  // A key without a value is deleted.
  using Changes = std::map<std::string, std::optional<std::string>>;

  // Values this large that are flushed together share a file, which stays until all are deleted.
  static constexpr size_t kLargeValueBytes = 4 << 10;
  // That one store keeps open: a share of what the process may.
  static int MostOpenFiles();

  virtual ~KeyValueStore() = default;

  // Shows the value to `read`, if there is one. It has no particular alignment.
  virtual bool Get(std::string_view key, const std::function<void(Bytes)>& read) const = 0;
  // The first key at or after `key`. It reads no value.
  virtual std::optional<std::string> KeyFrom(std::string_view key) const = 0;

  // All of the changes or none, on disk by the time this returns.
  virtual void Commit(const Changes& changes) = 0;

  // For bulk data, which a log would write twice: a crash undoes these until the next `Flush`.
  virtual void PutUnlogged(std::string_view key, Bytes value) = 0;
  virtual void DeleteUnlogged(std::string_view key) = 0;
  virtual void Flush() = 0;
  // Grows with each failed write, of any thread, that has undone the puts that were not flushed.
  virtual int64_t failures() const = 0;
  // Gives back the space of what has been deleted from `first` up to `end`.
  virtual void Reclaim(std::string_view first, std::string_view end) = 0;
  // Files are deleted in the background. This waits for that, a few seconds at most.
  virtual void AwaitReclaimed() const = 0;

  virtual int64_t disk_bytes() const = 0;
};

using StoreOpener = std::function<std::unique_ptr<KeyValueStore>(const std::filesystem::path&)>;

// Creates it if there is none. Throws, having changed no file, if it has lost a durable write.
std::unique_ptr<KeyValueStore> OpenRocksDb(const std::filesystem::path& folder);
// Likewise, but it gives up the writes from the first damaged or missing one on.
std::unique_ptr<KeyValueStore> SalvageRocksDb(const std::filesystem::path& folder);
// Only to read, as it is now, a store that another process may have open.
std::unique_ptr<const KeyValueStore> PeekAtRocksDb(const std::filesystem::path& folder);

}  // namespace cuboid
