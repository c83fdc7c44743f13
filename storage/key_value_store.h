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

// What a check has found wrong with a store's own files.
struct StoreFault {
  std::string message;
  bool repaired = false;
};

// An ordered store of small, checksummed values: the one seam to RocksDB. Thread-safe.
// Failures throw an `Error` that names the folder. Keys that start with ~ are the store's own.
class KeyValueStore {
 public:
  using Bytes = std::span<const std::byte>;
  // A key without a value is deleted.
  using Changes = std::map<std::string, std::optional<std::string>>;

  // That one store keeps open: a share of what the process may.
  static int MostOpenFiles();

  virtual ~KeyValueStore() = default;

  // Shows the value to `read`, if there is one. It has no particular alignment.
  virtual bool Get(std::string_view key, const std::function<void(Bytes)>& read) const = 0;
  // The first key at or after `key`. It reads no value.
  virtual std::optional<std::string> KeyFrom(std::string_view key) const = 0;
  // Shows the keys that start with `prefix`, in order. A large value of format 1 is shown as empty.
  virtual void Scan(std::string_view prefix,
                    const std::function<void(std::string_view key, Bytes)>& visit) const = 0;

  // All of the changes or none, on disk by the time this returns, as are all earlier deletions.
  virtual void Commit(const Changes& changes) = 0;
  // It does not wait for the disk, so a power cut may undo it.
  virtual void Delete(std::span<const std::string> keys) = 0;
  // Gives back the space of what `Delete` has deleted, once that is worth rewriting the rest.
  virtual void Reclaim() = 0;
  // Files are deleted in the background. This waits for that, a few seconds at most.
  virtual void AwaitReclaimed() const = 0;

  // The next reads go to the disk, but for the latest writes.
  virtual void EmptyCaches() const = 0;
  // Finds what would keep the store from opening again, or a small value from being read.
  virtual std::optional<StoreFault> CheckFiles() = 0;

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
