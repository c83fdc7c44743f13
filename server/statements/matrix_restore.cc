#include "server/statements/matrix_restore.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/data/block_check.h"
#include "server/cluster/rebalance.h"
#include "server/cluster/replicator.h"
#include "server/transfer/block_uploader.h"

namespace cuboid {
namespace {

Block BlockIn(const Buffer& record) {
  CheckBlock(record);
  return Block::FromBuffer(record);
}

bool HaveBlocksAlike(const CatalogEntry& a, const Matrix& b) {
  return a.type.shape == b.type.shape && a.type.kind == b.type.kind &&
         a.type.element == b.type.element && a.blocking == b.blocking &&
         (a.table && b.table ? a.table->columns == b.table->columns : a.table == b.table);
}

// The number of an earlier label set, and any labels that follow it.
std::pair<uint64_t, std::optional<Labels>> MoreLabelsIn(std::span<const std::byte> bytes) {
  uint64_t number = 0;
  if (bytes.size() < sizeof number) throw Error(ErrorCode::kStorage, "a label set is cut short");
  std::memcpy(&number, bytes.data(), sizeof number);
  if (bytes.size() == sizeof number) return {number, std::nullopt};
  return {number, DecodeLabels(bytes.subspan(sizeof number))};
}

}  // namespace

MatrixRestore::Contents MatrixRestore::Contents::Of(const Matrix& base, const BlockEntry& listed) {
  if (!base.table) return {base.CellsOf(listed).shape(), base.type.kind, base.type.element};
  return {.shape = {listed.cells, 1}, .column = base.table->columns[listed.object.id.col].type};
}

Timeline MatrixRestore::Read() {
  directories_.clear();
  if (in_.format() == 1) blocks_.clear();  // it has each matrix's, shared or not
  Timeline timeline;
  if (in_.Peek() == BackupRecord::kHistory)
    timeline.history.entry.retention = Decode(BackupRecord::kHistory, DecodeHistoryEntry).retention;
  timeline.present = ReadVersion();
  while (in_.Peek() == BackupRecord::kEntry) {
    context_.CheckCancelled();
    const StoredPtr old = std::exchange(timeline.present, ReadVersion());
    if (!timeline.history.entry.retention.any() ||
        !timeline.present->stamp().Follows(old->stamp()) ||
        !timeline.present->entry().table != !old->entry().table)
      throw in_.Damaged("the versions of a matrix do not follow each other");
    timeline.history.old.Set(old->stamp().number, old->Retired());
  }
  return timeline;
}

StoredPtr MatrixRestore::ReadVersion() {
  Membership& membership = context_.database().membership();
  const CatalogEntry listed = Decode(BackupRecord::kEntry, DecodeCatalogEntry);
  const Shape shape = listed.type.shape;
  Matrix base{.type = {listed.delta ? listed.delta->base_shape : shape, listed.type.kind,
                       listed.type.element},
              .blocking = listed.blocking,
              .table = listed.table};
  const auto [found, is_new] = directories_.try_emplace(listed.directory.id);
  KnownDirectory& directory = found->second;
  if (is_new) directory.listed = Decode(BackupRecord::kDirectory, DecodeDirectory);
  Matrix outline{.type = listed.type};
  if (listed.type.row_labels) outline.type.row_labels = ReadLabels(shape.rows);
  if (listed.type.col_labels) outline.type.col_labels = ReadLabels(shape.cols);
  // Matrices of different shapes can have the same blocks.
  if (is_new || !HaveBlocksAlike(directory.draft->entry(), base)) {
    base.blocks = directory.listed;
    directory.draft = Draft(ReadBlocks(base), {}, membership)->Retired();
  }

  CatalogEntry entry = directory.draft->entry();
  if (base.type.kind == Kind::kDense) entry.cells = shape.area();
  if (listed.delta) {
    outline.delta = std::make_shared<const Delta>(ReadDelta(listed, entry.cells));
    entry.cells = listed.cells;
  }
  CopyListing(outline, entry);
  entry.schema = listed.schema;
  entry.stamp = listed.stamp;
  return std::make_shared<const StoredMatrix>(std::move(entry),
                                              membership.versions().NextSequenceNumber(),
                                              membership, directory.draft->directory(), nullptr);
}

void MatrixRestore::CheckDirectory(const Matrix& base) const {
  if (base.table) {
    try {
      RowGroupsOf(base);
    } catch (const Error& error) {
      throw in_.Damaged(error.what());
    }
    return;
  }
  const Region grid = base.blocking.Covering(Region::Of(base.type.shape));
  for (std::pair<int64_t, int64_t> last(-1, -1); const BlockEntry& block : base.blocks) {
    const std::pair place(block.object.id.row, block.object.id.col);
    if (!grid.rows.Contains(place.first) || !grid.cols.Contains(place.second) ||
        place <= std::exchange(last, place))
      throw in_.Damaged("a block is listed out of place");
  }
}

void MatrixRestore::CheckFit(const Contents& block, const Matrix& base,
                             const BlockEntry& listed) const {
  if (block != Contents::Of(base, listed)) throw in_.Damaged("a block does not fit its matrix");
}

MatrixPtr MatrixRestore::ReadBlocks(const Matrix& base) {
  CheckDirectory(base);
  const MatrixPtr matrix = context_.Receive(
      [&, start = in_.position()](const PlanContext& resources, const Attempt& attempt) {
        in_.Seek(start);
        return UploadBlocks(base, resources, attempt);
      });
  for (size_t n = 0; n < base.blocks.size(); ++n) {
    const BlockEntry& block = matrix->blocks[n];
    if (block.object.id.version != *matrix->pin) continue;
    blocks_[base.blocks[n].object.id] = {block, matrix->pin, Contents::Of(base, block)};
    uploaded_bytes_[*matrix->pin] += block.bytes;
    bytes_ += block.bytes;
  }
  return matrix;
}

// As after an update, the new blocks have a version of their own, and the others are its
// ancestors'.
MatrixPtr MatrixRestore::UploadBlocks(const Matrix& base, const PlanContext& resources,
                                      const Attempt& attempt) {
  Matrix matrix{.type = base.type,
                .blocking = base.blocking,
                .pin = attempt.membership().versions().Create(),
                .table = base.table};
  std::set<VersionId> ancestors;
  const std::vector<WorkerId> homes = HomesFor(base, resources);
  BlockUploader uploader(attempt, static_cast<double>(base.bytes()));
  for (size_t n = 0; n < base.blocks.size(); ++n) {
    const ObjectId& id = base.blocks[n].object.id;
    if (const auto known = blocks_.find(id); known != blocks_.end()) {
      const auto& [entry, pin, contents] = known->second;
      CheckFit(contents, base, base.blocks[n]);
      matrix.blocks.push_back(entry);
      matrix.superseded_bytes -= entry.bytes;
      if (!ancestors.insert(*pin).second) continue;
      matrix.ancestors.push_back(pin);
      matrix.superseded_bytes += uploaded_bytes_.at(*pin);
    } else if (base.table) {
      matrix.blocks.push_back(UploadColumn(base, base.blocks[n], *matrix.pin, homes[n], attempt));
    } else {
      const Block block = in_.Decode(BackupRecord::kBlock, pool_, BlockIn);
      CheckFit({block.shape(), block.kind(), block.type()}, base, base.blocks[n]);
      uploader.Send({*matrix.pin, id.row, id.col}, block, homes[n]);
    }
  }
  std::ranges::move(std::move(uploader).Finish(), std::back_inserter(matrix.blocks));
  SortBlocks(matrix.blocks);
  return std::make_shared<const Matrix>(std::move(matrix));
}

BlockEntry MatrixRestore::UploadColumn(const Matrix& base, const BlockEntry& listed,
                                       VersionId version, WorkerId home, const Attempt& attempt) {
  const ObjectId id{version, listed.object.id.row, listed.object.id.col};
  const Buffer block = in_.Decode(BackupRecord::kBlock, pool_, [&](const Buffer& record) {
    const std::string_view bytes(reinterpret_cast<const char*>(record.data()), record.size());
    ColumnBlock(bytes, nullptr, base.table->columns[id.col].type, listed.cells).Decode();
    return record;
  });
  return {attempt.Put(id, block.bytes(), home), listed.cells, std::ssize(block)};
}

LabelSetPtr MatrixRestore::ReadLabels(int64_t length) {
  std::pair<LabelSetPtr, int64_t> set;
  if (in_.Peek() != BackupRecord::kMoreLabels) {
    const Labels labels = Decode(BackupRecord::kLabels, DecodeLabels);
    if (!labels.Repeated())
      set = label_sets_.emplace_back(context_.StoreLabels(labels), labels.size());
  } else if (const auto [number, more] = Decode(BackupRecord::kMoreLabels, MoreLabelsIn);
             number < label_sets_.size()) {
    set = label_sets_[number];
    if (more) set = label_sets_.emplace_back(Extended(set.first, *more), set.second + more->size());
  }
  if (!set.first || set.second != length) throw in_.Damaged("labels do not fit their axis");
  return set.first;
}

LabelSetPtr MatrixRestore::Extended(const LabelSetPtr& labels, const Labels& more) {
  if (more.size() == 0 || more.Repeated() || more.are_strings() != labels->are_strings)
    return nullptr;
  const std::vector<int64_t> places = context_.OpenLabels(labels).FindAll(more);
  return std::ranges::max(places) == Labels::kNotFound ? context_.AppendLabels(labels, more)
                                                       : nullptr;
}

Delta MatrixRestore::ReadDelta(const CatalogEntry& entry, double base_cells) {
  const Shape shape = entry.type.shape;
  Delta delta{entry.delta->base_shape, entry.cells};
  double edits = 0;
  for (const PlacedObject& listed : entry.delta->runs) {
    if (!runs_.contains(listed.id)) runs_.emplace(listed.id, ReadRun(shape));
    const KnownRun& known = runs_.at(listed.id);
    if (known.extent.rows > shape.rows || known.extent.cols > shape.cols)
      throw in_.Damaged("a delta does not fit its matrix");
    delta.runs.push_back(known.run);
    edits += static_cast<double>(known.edits);
  }
  const double most_change = entry.type.kind == Kind::kSparse ? edits : 0;
  if (std::abs(entry.cells - base_cells) > most_change || entry.cells != std::floor(entry.cells))
    throw in_.Damaged("a delta does not fit its matrix");
  return delta;
}

MatrixRestore::KnownRun MatrixRestore::ReadRun(Shape shape) {
  const Edits edits = in_.Decode(BackupRecord::kRun, pool_, [&](const Buffer& record) {
    return DecodeEdits(record.bytes(), shape);
  });
  if (edits.empty()) throw in_.Damaged("a delta is empty");
  const std::string bytes = Encode(edits);
  const DeltaRun run = context_.driver().retry_runner().Retry([&](const Attempt& attempt) {
    const VersionPin pin = attempt.membership().versions().Create();
    const Holders workers = attempt.view()->cluster.ids();
    const PlacedObject object{
        {*pin},
        ChooseReplicaTargets({workers[runs_.size() % workers.size()]}, workers,
                             context_.database().matrices().replicas())};
    for (const WorkerId worker : object.holders) attempt.Put(object.id, BytesOf(bytes), worker);
    attempt.membership().locations().AddEphemeral(object, {});
    attempt.cancellation()();
    return DeltaRun{nullptr, object, pin};
  });
  return {run,
          std::ssize(edits),
          {edits.back().row + 1, std::ranges::max(edits, {}, &Edit::col).col + 1}};
}

}  // namespace cuboid
