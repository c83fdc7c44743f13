#include "server/catalog/stored_matrix.h"

#include <utility>

#include "core/data/delta.h"
#include "server/cluster/matrix_objects.h"

namespace cuboid {

StoredMatrix::StoredMatrix(CatalogEntry entry, VersionId revision, Membership& membership,
                           MatrixPtr loaded)
    : entry_(std::move(entry)),
      revision_(revision),
      membership_(membership),
      loaded_(std::move(loaded)) {
  Versions& versions = membership.versions();
  BlockLocations& locations = membership.locations();
  for (const VersionId version : VersionsOf(entry_)) pins_.push_back(versions.Adopt(version));
  locations.AddListed(entry_.directory);
  for (LabelSetPtr* labels : {&entry_.type.row_labels, &entry_.type.col_labels}) {
    if (!*labels) continue;
    LabelSet pinned = **labels;
    for (LabelSegment& segment : pinned.segments) {
      if (segment.objects() > 0) segment.pin = versions.Adopt(segment.version);
    }
    pinned.ForEachObject([&](const PlacedObject& object) { locations.AddListed(object); });
    *labels = std::make_shared<const LabelSet>(std::move(pinned));
  }
  if (!entry_.delta) return;
  for (const PlacedObject& run : entry_.delta->runs) locations.AddListed(run);
}

std::shared_ptr<const Delta> StoredMatrix::LoadDelta(const ObjectReader& read) const {
  if (!entry_.delta) return nullptr;
  Delta delta{entry_.delta->base_shape, entry_.cells};
  MemoryPool pool;
  for (const PlacedObject& run : entry_.delta->runs) {
    Edits edits = DecodeEdits(read(run, {}, pool).bytes(), entry_.type.shape);
    delta.runs.push_back({std::make_shared<const Edits>(std::move(edits)), run,
                          membership_.versions().Adopt(run.id.version)});
  }
  return std::make_shared<const Delta>(std::move(delta));
}

MatrixPtr StoredMatrix::Load(const ObjectReader& read) const {
  if (MatrixPtr matrix = loaded()) return matrix;
  Versions& versions = membership_.versions();
  MemoryPool pool;
  Matrix matrix{.type = entry_.type,
                .blocking = entry_.blocking,
                .blocks = DecodeDirectory(read(entry_.directory, {}, pool).bytes()),
                .pin = versions.Adopt(entry_.version),
                .superseded_bytes = entry_.superseded_bytes,
                .schema = entry_.schema,
                .delta = LoadDelta(read),
                .has_format1_blocks = entry_.has_format1_blocks};
  for (const VersionId version : entry_.ancestors)
    matrix.ancestors.push_back(versions.Adopt(version));
  for (const BlockEntry& block : matrix.blocks) membership_.locations().AddListed(block.object);
  const std::scoped_lock lock(mutex_);
  if (!loaded_) loaded_ = std::make_shared<const Matrix>(std::move(matrix));
  return loaded_;
}

MatrixPtr StoredMatrix::loaded() const {
  const std::scoped_lock lock(mutex_);
  return loaded_;
}

}  // namespace cuboid
