#include "server/statements/matrix_backup.h"

#include <memory>

#include "core/data/delta.h"

namespace cuboid {

void MatrixBackup::Write(const std::string& name, const Timeline& timeline) {
  out_.Write(BackupRecord::kName, BytesOf(name));
  if (const Retention& retention = timeline.history.entry.retention; retention.any())
    out_.Write(BackupRecord::kHistory, BytesOf(Encode(HistoryEntry{.retention = retention})));
  directories_.clear();
  const ObjectReader read = context_.driver().retry_runner().ReaderFor(name);
  MatrixType before;
  timeline.ForEach([&](const StoredPtr& stored) {
    context_.CheckCancelled();
    WriteVersion(*stored, before, read);
    before = stored->entry().type;
  });
}

void MatrixBackup::WriteVersion(const StoredMatrix& stored, const MatrixType& before,
                                const ObjectReader& read) {
  CatalogEntry entry = stored.entry();
  // Where anything was means nothing in a backup, and a draft's are nowhere yet.
  entry.directory.holders = {0};
  if (entry.delta) {
    for (PlacedObject& run : entry.delta->runs) run.holders = {0};
  }
  out_.Write(BackupRecord::kEntry, BytesOf(Encode(entry)));
  const std::vector<BlockEntry>& blocks = stored.LoadBlocks(read);
  const bool is_new = directories_.insert(entry.directory.id).second;
  if (is_new) out_.Write(BackupRecord::kDirectory, BytesOf(Encode(blocks)));
  if (entry.type.row_labels) WriteLabels(entry.type.row_labels, before.row_labels);
  if (entry.type.col_labels) WriteLabels(entry.type.col_labels, before.col_labels);
  for (size_t n = 0; is_new && n < blocks.size(); ++n) {
    if (!objects_.insert(blocks[n].object.id).second) continue;
    out_.Write(BackupRecord::kBlock, read(blocks[n].object, {}, pool_).bytes());
    bytes_ += blocks[n].bytes;
  }
  WriteRuns(stored, read);
}

void MatrixBackup::WriteLabels(const LabelSetPtr& labels, const LabelSetPtr& before) {
  const auto refer_to = [&](const LabelSet& earlier, const std::string& more) {
    const uint64_t number = label_sets_.at(earlier.hash);
    std::string record(reinterpret_cast<const char*>(&number), sizeof number);
    out_.Write(BackupRecord::kMoreLabels, BytesOf(record += more));
  };
  if (!label_sets_.try_emplace(labels->hash, label_sets_.size()).second) {
    refer_to(*labels, "");
  } else if (const std::optional<Labels> more = before ? Appended(labels, before) : std::nullopt) {
    refer_to(*before, Encode(*more));
  } else {
    out_.Write(BackupRecord::kLabels, BytesOf(Encode(*context_.FetchLabels(*labels))));
  }
}

std::optional<Labels> MatrixBackup::Appended(const LabelSetPtr& labels, const LabelSetPtr& before) {
  const std::shared_ptr<const Labels> start = context_.FetchLabels(*before);
  const std::shared_ptr<const Labels> all = context_.FetchLabels(*labels);
  if (all->size() <= start->size() || all->Slice({0, start->size()}) != *start) return std::nullopt;
  return all->Slice({start->size(), all->size()});
}

void MatrixBackup::WriteRuns(const StoredMatrix& stored, const ObjectReader& read) {
  const std::optional<DeltaEntry>& delta = stored.entry().delta;
  const MatrixPtr loaded = stored.loaded();
  for (size_t n = 0; delta && n < delta->runs.size(); ++n) {
    if (!objects_.insert(delta->runs[n].id).second) continue;
    if (loaded) {
      out_.Write(BackupRecord::kRun, BytesOf(Encode(*loaded->delta->runs[n].edits)));
    } else {
      out_.Write(BackupRecord::kRun, read(delta->runs[n], {}, pool_).bytes());
    }
  }
}

}  // namespace cuboid
