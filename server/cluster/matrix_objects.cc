#include "server/cluster/matrix_objects.h"

#include <memory>
#include <utility>

#include "core/data/delta.h"

namespace cuboid {

void ForEachObject(const Matrix& matrix,
                   const std::function<void(const PlacedObject&, int64_t)>& visit) {
  for (const BlockEntry& block : matrix.blocks) visit(block.object, block.bytes);
  for (const LabelSetPtr& labels : {matrix.type.row_labels, matrix.type.col_labels}) {
    if (labels) labels->ForEachObject([&](const PlacedObject& object) { visit(object, 0); });
  }
  if (!matrix.delta) return;
  for (const DeltaRun& run : matrix.delta->runs) {
    if (run.pin) visit(run.object, 0);
  }
}

Matrix WithHolders(Matrix matrix,
                   const std::function<Holders(const PlacedObject&, int64_t)>& holders_of) {
  for (BlockEntry& block : matrix.blocks)
    block.object.holders = holders_of(block.object, block.bytes);
  for (LabelSetPtr* labels : {&matrix.type.row_labels, &matrix.type.col_labels}) {
    if (!*labels) continue;
    *labels = std::make_shared<const LabelSet>(
        (*labels)->WithHolders([&](const PlacedObject& object) { return holders_of(object, 0); }));
  }
  if (!matrix.delta) return matrix;
  Delta delta = *matrix.delta;
  for (DeltaRun& run : delta.runs) {
    if (run.pin) run.object.holders = holders_of(run.object, 0);
  }
  matrix.delta = std::make_shared<const Delta>(std::move(delta));
  return matrix;
}

std::vector<VersionId> VersionsOf(const CatalogEntry& entry) {
  std::vector<VersionId> versions = entry.ancestors;
  versions.insert(versions.end(), {entry.version, entry.directory.id.version});
  for (const LabelSetPtr& labels : {entry.type.row_labels, entry.type.col_labels}) {
    if (!labels) continue;
    for (const LabelSegment& segment : labels->segments) {
      if (segment.objects() > 0) versions.push_back(segment.version);
    }
  }
  if (entry.delta) {
    for (const PlacedObject& run : entry.delta->runs) versions.push_back(run.id.version);
  }
  return versions;
}

}  // namespace cuboid
