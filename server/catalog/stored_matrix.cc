#include "server/catalog/stored_matrix.h"

#include <utility>

#include "core/data/delta.h"
#include "server/cluster/matrix_objects.h"

namespace cuboid {

const std::vector<BlockEntry>& BlockDirectory::Load(const PlacedObject& object,
                                                    const ObjectReader& read,
                                                    BlockLocations& locations) {
  if (const auto* blocks = loaded()) return *blocks;
  MemoryPool pool;
  std::vector<BlockEntry> blocks = DecodeDirectory(read(object, {}, pool).bytes());
  for (const BlockEntry& block : blocks) locations.AddListed(block.object);
  const std::scoped_lock lock(mutex_);
  if (!blocks_) blocks_ = std::move(blocks);
  return *blocks_;
}

const std::vector<BlockEntry>* BlockDirectory::loaded() const {
  const std::scoped_lock lock(mutex_);
  return blocks_ ? &*blocks_ : nullptr;
}

StoredMatrix::StoredMatrix(CatalogEntry entry, VersionId revision, Membership& membership,
                           DirectoryPtr directory, MatrixPtr loaded)
    : entry_(std::move(entry)),
      revision_(revision),
      membership_(membership),
      directory_(std::move(directory)),
      loaded_(std::move(loaded)) {
  Versions& versions = membership.versions();
  for (const VersionId version : VersionsOf(entry_)) pins_.push_back(versions.Adopt(version));
  for (LabelSetPtr* labels : {&entry_.type.row_labels, &entry_.type.col_labels}) {
    if (!*labels) continue;
    LabelSet pinned = **labels;
    for (LabelSegment& segment : pinned.segments) {
      if (segment.objects() > 0) segment.pin = versions.Adopt(segment.version);
    }
    *labels = std::make_shared<const LabelSet>(std::move(pinned));
  }
}

Matrix StoredMatrix::Outline() const {
  Matrix matrix{.type = entry_.type,
                .blocking = entry_.blocking,
                .superseded_bytes = entry_.superseded_bytes,
                .schema = entry_.schema,
                .has_format1_blocks = entry_.has_format1_blocks,
                .table = entry_.table};
  if (!entry_.delta) return matrix;
  Delta delta{entry_.delta->base_shape, entry_.cells};
  for (const PlacedObject& run : entry_.delta->runs)
    delta.runs.push_back({nullptr, run, membership_.versions().Adopt(run.id.version)});
  matrix.delta = std::make_shared<const Delta>(std::move(delta));
  return matrix;
}

void StoredMatrix::ForEachOwnObject(const ObjectVisitor& visit) const {
  ForEachObject(Outline(), visit);
  visit(entry_.directory, 0);
}

const std::vector<BlockEntry>& StoredMatrix::LoadBlocks(const ObjectReader& read) const {
  return directory_->Load(entry_.directory, read, membership_.locations());
}

MatrixPtr StoredMatrix::Load(const ObjectReader& read) const {
  if (MatrixPtr matrix = loaded()) return matrix;
  Versions& versions = membership_.versions();
  const auto matrix = std::make_shared<Matrix>(Outline());
  matrix->blocks = LoadBlocks(read);
  matrix->pin = versions.Adopt(entry_.version);
  for (const VersionId version : entry_.ancestors)
    matrix->ancestors.push_back(versions.Adopt(version));
  if (matrix->delta) {
    Delta delta = *matrix->delta;
    MemoryPool pool;
    for (DeltaRun& run : delta.runs) {
      run.edits = std::make_shared<const Edits>(
          DecodeEdits(read(run.object, {}, pool).bytes(), entry_.type.shape));
    }
    matrix->delta = std::make_shared<const Delta>(std::move(delta));
  }
  if (revision_ == kRetired) return matrix;
  const std::scoped_lock lock(mutex_);
  if (!loaded_) loaded_ = matrix;
  return loaded_;
}

MatrixPtr StoredMatrix::loaded() const {
  const std::scoped_lock lock(mutex_);
  return loaded_;
}

StoredPtr StoredMatrix::Retired() const {
  return std::make_shared<const StoredMatrix>(entry_, kRetired, membership_, directory_, nullptr);
}

StoredPtr StoredMatrix::WithTime(Timestamp time) const {
  CatalogEntry entry = entry_;
  entry.stamp.time = time;
  return std::make_shared<const StoredMatrix>(std::move(entry), revision_, membership_, directory_,
                                              loaded());
}

DirectoryPtr DirectoryFor(const CatalogEntry& entry, const StoredMatrix* neighbour,
                          const Matrix* matrix) {
  if (neighbour != nullptr && neighbour->entry().directory.id == entry.directory.id)
    return neighbour->directory();
  return matrix != nullptr ? std::make_shared<BlockDirectory>(matrix->blocks)
                           : std::make_shared<BlockDirectory>();
}

}  // namespace cuboid
