#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/catalog/matrix_store.h"
#include "server/cluster/retry_runner.h"
#include "storage/catalog.h"

namespace cuboid {

// Of all checks since the database was opened.
struct CheckTotals {
  std::atomic<int64_t> bytes = 0;
  std::atomic<int64_t> repaired = 0;
  std::atomic<int64_t> unrepaired = 0;
  std::atomic<int64_t> background_passes = 0;
};

// Has the workers read their copies of stored matrices from disk. A bad copy is written again, in
// its place, from one that was just found sound. Damage is logged and counted. For one thread.
class IntegrityCheck {
 public:
  struct Problem {
    std::optional<std::string> matrix;
    std::string object;
    std::optional<WorkerId> worker;
    std::string description;  // with what the user can do, unless it is repaired
    bool repaired = false;
  };

  // An object of a matrix. It does not keep that from being dropped.
  struct Subject {
    std::shared_ptr<const std::string> matrix;
    std::string_view kind;
    PlacedObject object;
    int64_t bytes = 0;  // 0 if unknown
    int64_t replicas = 0;
  };

  // The references must outlive it.
  IntegrityCheck(const RetryRunner& retry_runner, CheckTotals& totals)
      : retry_runner_(retry_runner), membership_(retry_runner.membership()), totals_(totals) {}

  // Checks the objects that opening these matrices reads, and gives all their others.
  std::vector<Subject> Open(const MatrixStore::Contents& contents,
                            std::span<const std::string> names);
  // All workers at once. It passes over objects that have been dropped since.
  void Check(std::span<const Subject> subjects);
  // The key-value stores of the catalog and of the workers that are up.
  void CheckStores(const Catalog& catalog);

  const std::vector<Problem>& problems() const { return problems_; }
  int64_t copies_read() const { return copies_read_; }
  int64_t bytes_read() const { return bytes_read_; }

 private:
  struct BadCopy {
    std::string fault;
    bool repaired = false;
    std::string advice;
  };
  // What one worker has found.
  struct Reading {
    std::vector<ObjectId> objects;
    std::map<ObjectId, BadCopy> bad;
    int64_t bytes = 0;
    std::string failure;  // why it could not tell
  };
  using Readings = std::map<WorkerId, Reading>;
  using Placements = std::map<ObjectId, Holders>;

  void Read(WorkerLink& link, Reading& reading) const;
  void Repair(WorkerId worker, const Placements& placements, Readings& readings,
              const Attempt& attempt) const;
  void ListBadCopies(std::span<const Subject> subjects, const Placements& placements,
                     const Readings& readings);
  void AwaitReplacements(std::span<const Subject> subjects, const Placements& placements);
  void NoteDamage(Problem problem);

  const RetryRunner& retry_runner_;
  Membership& membership_;
  CheckTotals& totals_;
  std::vector<Problem> problems_;
  int64_t copies_read_ = 0;
  int64_t bytes_read_ = 0;
};

}  // namespace cuboid
