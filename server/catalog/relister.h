#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "server/catalog/matrix_writer.h"
#include "server/catalog/stored_matrix.h"

namespace cuboid {

// Makes the entries of one matrix's versions list other holders. Versions that shared a block
// directory share the new one. Their blocks must have been loaded.
class Relister {
 public:
  // It is asked once about each object but the directories, and its copies must be on those disks
  // when the writer has flushed.
  using HoldersOf = std::function<Holders(const PlacedObject&, int64_t bytes)>;

  // The references must outlive it.
  Relister(MatrixWriter& writer, Membership& membership, HoldersOf holders_of);

  bool Differs(const StoredMatrix& stored);
  // The writer gets any new directory.
  StoredPtr Relisted(const StoredMatrix& stored);

 private:
  struct Directory {
    bool blocks_differ = false;
    StoredPtr replacement;  // a version that has the new one
  };

  const Holders& Of(const PlacedObject& object, int64_t bytes);
  Directory& DirectoryOf(const StoredMatrix& stored);
  bool NeedsNewDirectory(const StoredMatrix& stored);

  MatrixWriter& writer_;
  Membership& membership_;
  HoldersOf holders_of_;
  std::map<ObjectId, Holders> holders_;
  std::map<ObjectId, Directory> directories_;
};

}  // namespace cuboid
