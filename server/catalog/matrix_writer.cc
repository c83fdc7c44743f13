#include "server/catalog/matrix_writer.h"

#include <algorithm>
#include <memory>
#include <tuple>

#include "core/data/delta.h"
#include "server/cluster/matrix_objects.h"

namespace cuboid {
namespace {

bool ListSameBlocks(const Matrix& a, const Matrix& b) {
  const auto listing = [](const BlockEntry& block) {
    return std::tie(block.object.id, block.object.holders);
  };
  return std::ranges::equal(a.blocks, b.blocks, {}, listing, listing);
}

}  // namespace

CatalogEntry Summarize(const Matrix& matrix) {
  return {.type = matrix.type,
          .blocking = matrix.blocking,
          .cells = matrix.cells(),
          .bytes = matrix.bytes(),
          .schema = matrix.schema,
          .has_format1_blocks = matrix.has_format1_blocks};
}

StoredPtr WrittenMatrix::Adopt(VersionId revision, Membership& membership) const {
  const auto note = [&](const PlacedObject& object, int64_t /*bytes*/) {
    membership.locations().AddStored(object, object.holders);
  };
  ForEachObject(*matrix, note);
  note(entry.directory, 0);
  return std::make_shared<const StoredMatrix>(entry, revision, membership, matrix);
}

MatrixWriter::MatrixWriter(std::string name, int64_t replicas, bool to_disk, const Attempt& attempt)
    : name_(std::move(name)),
      replicas_(replicas),
      to_disk_(to_disk),
      attempt_(attempt),
      targets_(attempt.view()->ReplicaTargets()),
      replicator_(attempt, /*durably=*/true) {}

WrittenMatrix MatrixWriter::Write(Matrix matrix, const StoredPtr& previous) && {
  PutRuns(matrix);
  matrix = WithHolders(std::move(matrix), std::bind_front(&MatrixWriter::Place, this));
  const MatrixPtr before = previous ? previous->loaded() : nullptr;
  if (!before || !ListSameBlocks(matrix, *before) || previous->replicas() != replicas_)
    return std::move(*this).WriteDirectory(std::move(matrix));
  const PlacedObject& directory = previous->entry().directory;
  const Holders present = attempt_.membership().locations().Of(directory).stored;
  if (std::ranges::none_of(present, [&](WorkerId worker) { return Has(targets_, worker); }))
    return std::move(*this).WriteDirectory(std::move(matrix));
  return Finish(std::move(matrix),
                {directory, attempt_.membership().versions().Adopt(directory.id.version)});
}

WrittenMatrix MatrixWriter::WriteDirectory(Matrix placed) && {
  const auto directory = Put(Encode(placed.blocks), placed);
  return Finish(std::move(placed), directory);
}

Holders MatrixWriter::Place(const PlacedObject& object, int64_t bytes) {
  BlockLocations& locations = attempt_.membership().locations();
  locations.AddEphemeral(object, {});  // or on disk it could pass for a stray
  const Copies copies = locations.Of(object);
  Holders holders =
      ChooseReplicaTargets(copies.all(), targets_, std::max(replicas_, std::ssize(copies.stored)));
  if (holders != copies.stored) replicator_.Add(object, bytes, holders, name_);
  return holders;
}

std::pair<PlacedObject, VersionPin> MatrixWriter::Put(const std::string& bytes,
                                                      const Matrix& beside) const {
  const Holders near = beside.blocks.empty() ? Holders() : beside.blocks.front().object.holders;
  VersionPin pin = attempt_.membership().versions().Create();
  PlacedObject object =
      attempt_.Put({*pin}, BytesOf(bytes), ChooseReplicaTargets(near, targets_, 1).front());
  return {std::move(object), std::move(pin)};
}

void MatrixWriter::PutRuns(Matrix& matrix) const {
  if (!matrix.delta) return;
  Delta delta = *matrix.delta;
  for (DeltaRun& run : delta.runs) {
    if (!run.pin) std::tie(run.object, run.pin) = Put(Encode(*run.edits), matrix);
  }
  matrix.delta = std::make_shared<const Delta>(std::move(delta));
}

WrittenMatrix MatrixWriter::Finish(Matrix placed,
                                   const std::pair<PlacedObject, VersionPin>& directory) {
  CatalogEntry entry = Summarize(placed);
  entry.version = *placed.pin;
  entry.directory = {directory.first.id, Place(directory.first, 0)};
  // Their number is how the entry tells its replicas.
  entry.directory.holders.resize(std::min<size_t>(entry.directory.holders.size(), replicas_));
  entry.superseded_bytes = placed.superseded_bytes;
  for (const VersionPin& ancestor : placed.ancestors) entry.ancestors.push_back(*ancestor);
  if (placed.delta) {
    entry.delta = {placed.delta->base_shape};
    for (const DeltaRun& run : placed.delta->runs) entry.delta->runs.push_back(run.object);
  }
  if (to_disk_) replicator_.Write();
  return {std::make_shared<const Matrix>(std::move(placed)), std::move(entry), directory.second};
}

}  // namespace cuboid
