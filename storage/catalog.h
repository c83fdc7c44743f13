#pragma once

#include <cstdint>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include <set>
#include "proto/records.h"
#include "storage/key_value_store.h"

namespace cuboid {

// What a database must remember beside its objects. Every change is on disk before its call
// returns. Thread-safe.
class Catalog {
 public:
  // A name without an entry is removed.
  struct Changes {
    std::map<std::string, std::optional<CatalogEntry>> matrices;
    std::map<std::string, std::optional<std::string>> procedures;
  };

  virtual ~Catalog() = default;

  // Random, and fixed when the database is created.
  virtual uint64_t database_id() const = 0;
  // How often the database has been opened, this time included.
  virtual uint64_t epoch() const = 0;

  // Workers are numbered from 0, in the order that they were enrolled.
  virtual WorkerId worker_count() const = 0;
  virtual WorkerId EnrollWorker() = 0;
  // Those that were drained, and have not joined again.
  virtual std::set<WorkerId> Retired() const = 0;
  virtual void SetRetired(WorkerId worker, bool retired) = 0;

  virtual std::map<std::string, CatalogEntry> Entries() const = 0;
  // The text of the statement that created each.
  virtual std::map<std::string, std::string> Procedures() const = 0;
  // All of the changes or none. If it throws, the next opening shows which.
  virtual void Commit(const Changes& changes) = 0;
};

// The catalog in `store`, created if there is none.
std::unique_ptr<Catalog> OpenLocalCatalog(std::unique_ptr<KeyValueStore> store);

}  // namespace cuboid
