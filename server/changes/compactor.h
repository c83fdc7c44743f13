#pragma once

#include <map>
#include <stop_token>
#include <string>

#include "core/base/cancellation.h"
#include "server/changes/upgrader.h"
#include "server/session/database.h"

namespace cuboid {

// Merges the deltas of stored matrices into their blocks, in the background. It also has those of
// format 1 rewritten, on the same thread, so that neither makes the other start again.
class Compactor {
 public:
  // `database` must outlive it.
  explicit Compactor(Database& database) : database_(database), upgrader_(database) {}

  void Serve(const std::stop_token& stop);
  // Merges those that are due, and tells whether none failed. A failure changes nothing.
  bool Round(const CancellationPoint& cancellation);

 private:
  bool IsDue(const std::string& name, const StoredMatrix& stored, bool has_history) const;
  void Merge(const std::string& name, const MatrixPtr& matrix,
             const CancellationPoint& cancellation);

  Database& database_;
  Upgrader upgrader_;
  std::map<std::string, VersionId> last_seen_;  // the revisions that had deltas in the last round
  std::string last_complaint_;
};

}  // namespace cuboid
