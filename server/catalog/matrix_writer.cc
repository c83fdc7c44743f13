#include "server/catalog/matrix_writer.h"

#include <algorithm>
#include <memory>
#include <span>
#include <tuple>

#include "core/data/delta.h"
#include "server/cluster/matrix_objects.h"

namespace cuboid {
namespace {

bool ListSameBlocks(std::span<const BlockEntry> a, std::span<const BlockEntry> b) {
  const auto listing = [](const BlockEntry& block) {
    return std::tie(block.object.id, block.object.holders);
  };
  return std::ranges::equal(a, b, {}, listing, listing);
}

CatalogEntry EntryOf(const Matrix& matrix, const PlacedObject& directory) {
  CatalogEntry entry = Summarize(matrix);
  entry.version = *matrix.pin;
  entry.directory = directory;
  entry.superseded_bytes = matrix.superseded_bytes;
  for (const VersionPin& ancestor : matrix.ancestors) entry.ancestors.push_back(*ancestor);
  CopyListing(matrix, entry);
  return entry;
}

}  // namespace

CatalogEntry Summarize(const Matrix& matrix) {
  return {.type = matrix.type,
          .blocking = matrix.blocking,
          .cells = matrix.cells(),
          .bytes = matrix.bytes(),
          .schema = matrix.schema,
          .has_format1_blocks = matrix.has_format1_blocks,
          .table = matrix.table};
}

void CopyListing(const Matrix& matrix, CatalogEntry& entry) {
  entry.type = matrix.type;
  entry.delta.reset();
  if (!matrix.delta) return;
  entry.delta = {matrix.delta->base_shape};
  for (const DeltaRun& run : matrix.delta->runs) entry.delta->runs.push_back(run.object);
}

StoredPtr Draft(const MatrixPtr& matrix, const VersionStamp& stamp, Membership& membership) {
  Versions& versions = membership.versions();
  CatalogEntry entry = EntryOf(*matrix, {{versions.NextSequenceNumber()}});
  entry.stamp = stamp;
  for (size_t n = 0; entry.delta && n < entry.delta->runs.size(); ++n) {
    if (!matrix->delta->runs[n].pin) entry.delta->runs[n].id = {versions.NextSequenceNumber()};
  }
  return std::make_shared<const StoredMatrix>(
      std::move(entry), versions.NextSequenceNumber(), membership,
      std::make_shared<BlockDirectory>(matrix->blocks), matrix);
}

StoredPtr WrittenMatrix::Adopt(const VersionStamp& stamp, VersionId revision,
                               Membership& membership) const {
  const auto note = [&](const PlacedObject& object, int64_t /*bytes*/) {
    membership.locations().AddStored(object, object.holders);
  };
  ForEachObject(*matrix, note);
  note(entry.directory, 0);
  CatalogEntry stamped = entry;
  stamped.stamp = stamp;
  return std::make_shared<const StoredMatrix>(std::move(stamped), revision, membership, blocks,
                                              matrix);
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
  const auto [directory, pin] =
      previous && CanShareDirectory(matrix, *previous)
          ? std::pair(
                PlaceDirectory(previous->entry().directory),
                attempt_.membership().versions().Adopt(previous->entry().directory.id.version))
          : PutDirectory(matrix);
  Flush();
  CatalogEntry entry = EntryOf(matrix, directory);
  DirectoryPtr blocks = DirectoryFor(entry, previous.get(), &matrix);
  return {std::make_shared<const Matrix>(std::move(matrix)), std::move(entry), pin,
          std::move(blocks)};
}

bool MatrixWriter::CanShareDirectory(const Matrix& placed, const StoredMatrix& previous) const {
  const auto* blocks = previous.blocks();
  return blocks != nullptr && ListSameBlocks(placed.blocks, *blocks) &&
         previous.replicas() == replicas_ &&
         std::ranges::any_of(
             attempt_.membership().locations().Of(previous.entry().directory).stored,
             [&](WorkerId worker) { return Has(targets_, worker); });
}

std::pair<PlacedObject, VersionPin> MatrixWriter::PutDirectory(const Matrix& placed) {
  auto [directory, pin] = Put(Encode(placed.blocks), placed);
  return {PlaceDirectory(directory), std::move(pin)};
}

PlacedObject MatrixWriter::PlaceDirectory(const PlacedObject& directory) {
  Holders holders = Place(directory, 0);
  // Their number is how the entry tells its replicas.
  holders.resize(std::min<size_t>(holders.size(), replicas_));
  return {directory.id, std::move(holders)};
}

void MatrixWriter::Flush() {
  if (to_disk_) replicator_.Write();
}

Holders MatrixWriter::Place(const PlacedObject& object, int64_t bytes) {
  BlockLocations& locations = attempt_.membership().locations();
  locations.AddEphemeral(object, {});  // or on disk it could pass for a stray
  const Copies copies = locations.Of(object);
  const int64_t in_reach =
      std::ranges::count_if(copies.stored, [&](WorkerId worker) { return Has(targets_, worker); });
  Holders holders = ChooseReplicaTargets(copies.all(), targets_, std::max(replicas_, in_reach));
  if (!std::ranges::all_of(holders, [&](WorkerId worker) { return Has(copies.stored, worker); }))
    replicator_.Add(object, bytes, holders, name_);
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

}  // namespace cuboid
