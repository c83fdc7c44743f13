#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "server/session/statement_context.h"
#include "storage/backup_file.h"

namespace cuboid {

// Writes matrices with all their versions to one backup, and what those share only once.
class MatrixBackup {
 public:
  // The references must outlive it.
  MatrixBackup(BackupWriter& out, StatementContext& context) : out_(out), context_(context) {}

  void Write(const std::string& name, const Timeline& timeline);
  // Of the blocks so far.
  int64_t bytes() const { return bytes_; }

 private:
  void WriteVersion(const StoredMatrix& stored, const MatrixType& before, const ObjectReader& read);
  // `before` is what the version before had on that axis, or null.
  void WriteLabels(const LabelSetPtr& labels, const LabelSetPtr& before);
  // Those that follow `before`. Empty unless the labels start with those, and have more.
  std::optional<Labels> Appended(const LabelSetPtr& labels, const LabelSetPtr& before);
  void WriteRuns(const StoredMatrix& stored, const ObjectReader& read);

  BackupWriter& out_;
  StatementContext& context_;
  MemoryPool pool_;
  std::set<ObjectId> directories_;  // of the present matrix
  std::set<ObjectId> objects_;      // blocks and runs
  std::map<LabelHash, uint64_t> label_sets_;
  int64_t bytes_ = 0;
};

}  // namespace cuboid
