#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "server/catalog/stored_matrix.h"
#include "server/cluster/replicator.h"

namespace cuboid {

// A matrix whose objects are durable, and which waits for the catalog to name it.
struct WrittenMatrix {
  MatrixPtr matrix;  // with the holders that its objects have on disk
  CatalogEntry entry;
  VersionPin directory;

  // Notes where its copies are. That is only safe while none can be given up.
  StoredPtr Adopt(VersionId revision, Membership& membership) const;
};

// Puts one matrix on the workers' disks, with one request to each. It sends only what is not there.
class MatrixWriter {
 public:
  // `attempt` must outlive it. If not `to_disk`, the objects stay where they are.
  MatrixWriter(std::string name, int64_t replicas, bool to_disk, const Attempt& attempt);

  // If the blocks are those of `previous`, which may be null, the two share their directory.
  WrittenMatrix Write(Matrix matrix, const StoredPtr& previous) &&;
  // For a matrix whose objects are durable at the holders that it lists.
  WrittenMatrix WriteDirectory(Matrix placed) &&;

 private:
  Holders Place(const PlacedObject& object, int64_t bytes);
  // A new object, on a worker that has the first block if it can be.
  std::pair<PlacedObject, VersionPin> Put(const std::string& bytes, const Matrix& beside) const;
  void PutRuns(Matrix& matrix) const;
  WrittenMatrix Finish(Matrix placed, const std::pair<PlacedObject, VersionPin>& directory);

  std::string name_;
  int64_t replicas_;
  bool to_disk_;
  const Attempt& attempt_;
  Holders targets_;
  Replicator replicator_;
};

// What the catalog would say of the matrix, but for where it is.
CatalogEntry Summarize(const Matrix& matrix);

}  // namespace cuboid
