#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "proto/records.h"
#include "storage/record_store.h"

namespace cuboid {

// The ids of versions, and sequence numbers, start with the epoch in which they were drawn.
inline constexpr int kBitsBelowEpoch = 40;

// What a database must remember beside its objects. Every change is on disk before its call
// returns. Thread-safe.
class Catalog {
 public:
  // A name without an entry is removed.
  struct Changes {
    std::map<std::string, std::optional<CatalogEntry>> matrices;
    std::map<std::string, std::optional<std::string>> procedures;
    std::optional<Watermarks> watermarks;  // of all workers
    std::map<std::string, std::optional<HistoryEntry>> histories;
    // By the id of their history, and their number.
    std::map<std::pair<uint64_t, int64_t>, std::optional<CatalogEntry>> old_versions;
  };

  // Opens the catalog in `records`, or creates it.
  explicit Catalog(std::unique_ptr<RecordStore> records);

  // Random, and fixed when the database is created.
  uint64_t database_id() const { return database_id_; }
  // How often the database has been opened, this time included.
  uint64_t epoch() const { return epoch_; }
  // Throws if another coordinator may have opened it since.
  void RequireOwnership() const { records_->RequireOwnership(); }
  std::optional<StoreFault> CheckFiles() const { return records_->CheckFiles(); }

  // For one that was put back from an old copy: the next opening has a later epoch than this, and
  // the next worker a higher number.
  void CatchUp(uint64_t epoch, WorkerId worker);

  // How many copies new matrices get.
  int Replicas() const;
  void SetReplicas(int replicas);

  // Workers are numbered from 0, in the order that they were enrolled.
  WorkerId worker_count() const { return worker_count_; }
  WorkerId EnrollWorker();
  // Those that were drained, and have not joined again.
  std::set<WorkerId> Retired() const;
  void SetRetired(WorkerId worker, bool retired);

  // A worker that has stored nothing may be left out.
  Watermarks WorkerWatermarks() const;

  std::map<std::string, CatalogEntry> Entries() const;
  // Of the matrices that keep one.
  std::map<std::string, HistoryEntry> Histories() const;
  // The oldest first.
  std::vector<CatalogEntry> OldVersions(uint64_t history) const;
  // The text of the statement that created each.
  std::map<std::string, std::string> Procedures() const;
  // All of the changes or none. If it throws, the next opening shows which.
  void Commit(const Changes& changes);

 private:
  const std::unique_ptr<RecordStore> records_;
  const uint64_t database_id_;
  const uint64_t epoch_;
  std::atomic<WorkerId> worker_count_;
  std::mutex enrollment_;
};

}  // namespace cuboid
