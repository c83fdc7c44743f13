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
  DirectoryPtr blocks;

  // Notes where its copies are. That is only safe while none can be given up.
  StoredPtr Adopt(const VersionStamp& stamp, VersionId revision, Membership& membership) const;
};

// Puts one matrix on the workers' disks, with one request to each. It sends only what is not there.
class MatrixWriter {
 public:
  // `attempt` must outlive it. If not `to_disk`, the objects stay where they are.
  MatrixWriter(std::string name, int64_t replicas, bool to_disk, const Attempt& attempt);

  // If the blocks are those of `previous`, which may be null, the two share their directory.
  WrittenMatrix Write(Matrix matrix, const StoredPtr& previous) &&;

  // The steps of that. The first two give the holders that the object will have after the third.
  Holders Place(const PlacedObject& object, int64_t bytes);
  std::pair<PlacedObject, VersionPin> PutDirectory(const Matrix& placed);
  void Flush();

 private:
  // A new object, on a worker that has the first block if it can be.
  std::pair<PlacedObject, VersionPin> Put(const std::string& bytes, const Matrix& beside) const;
  void PutRuns(Matrix& matrix) const;
  bool CanShareDirectory(const Matrix& placed, const StoredMatrix& previous) const;
  PlacedObject PlaceDirectory(const PlacedObject& directory);

  std::string name_;
  int64_t replicas_;
  bool to_disk_;
  const Attempt& attempt_;
  Holders targets_;
  Replicator replicator_;
};

// What the catalog would say of the matrix, but for where it is.
CatalogEntry Summarize(const Matrix& matrix);
// Has the entry name the matrix's labels and delta.
void CopyListing(const Matrix& matrix, CatalogEntry& entry);
// The matrix as a version that is not written yet. No worker has its directory.
StoredPtr Draft(const MatrixPtr& matrix, const VersionStamp& stamp, Membership& membership);

}  // namespace cuboid
