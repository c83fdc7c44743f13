#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/data/delta.h"
#include "optimizer/expr/node.h"
#include "server/session/database.h"

namespace cuboid {

class QueryDriver;

// Shows one statement the matrices that have deltas as plain blocks. No cell that it computes for
// that depends on the statement's settings, since other statements will use it too.
class DeltaReader {
 public:
  // The references must outlive it.
  DeltaReader(Database& database, QueryDriver& driver) : database_(database), driver_(driver) {}

  // The same expressions, over matrices without deltas.
  std::vector<NodePtr> Resolve(std::span<const NodePtr> expressions);
  // The blocks that the delta touches are made anew, in memory, unless that has been done.
  MatrixPtr Merged(const MatrixPtr& matrix, const std::string& name);

 private:
  // Null if it is too large to be patched by itself.
  NodePtr PatchedSlice(const Node& slice);
  MatrixPtr Merge(const Matrix& matrix, const std::string& name);
  MatrixPtr SafeBaseOf(const Matrix& matrix);
  // With that many copies of each block that is not stored.
  bool IsInReach(const Matrix& matrix, int64_t copies) const;

  Database& database_;
  QueryDriver& driver_;
  // So that a loop sees the same matrix in each iteration.
  std::map<std::weak_ptr<const Delta>, MatrixPtr, std::owner_less<>> merged_;
};

// Whether the first is at least as long as the second, on both axes.
inline bool Covers(Shape grown, Shape shape) {
  return grown.rows >= shape.rows && grown.cols >= shape.cols;
}

}  // namespace cuboid
