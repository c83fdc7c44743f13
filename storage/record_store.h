#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "storage/key_value_store.h"

namespace cuboid {

// Where a catalog keeps its records: in a folder, or in etcd. Keys are UTF-8. Thread-safe.
class RecordStore {
 public:
  using Changes = KeyValueStore::Changes;

  virtual ~RecordStore() = default;

  // Those whose keys start with `prefix`, by the rest of their keys.
  virtual std::map<std::string, std::string> Read(std::string_view prefix) const = 0;
  // All of the changes or none, durably. If it throws, the next opening shows which.
  virtual void Commit(const Changes& changes) = 0;
  // Throws if another process may have taken the records over.
  virtual void RequireOwnership() const = 0;
  // As `KeyValueStore::CheckFiles`. Etcd looks after its own.
  virtual std::optional<StoreFault> CheckFiles() { return std::nullopt; }
};

std::unique_ptr<RecordStore> LocalRecords(std::unique_ptr<KeyValueStore> store);

}  // namespace cuboid
