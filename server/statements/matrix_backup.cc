#include "server/statements/matrix_backup.h"

#include <algorithm>
#include <memory>

#include "core/data/delta.h"

namespace cuboid {
namespace {

constexpr int64_t kLabelsAtOnce = 1 << 17;

// A part at a time: protobuf reads messages that follow one another as one.
std::string RecordOf(LabelReader labels) {
  std::string record;
  for (int64_t first = 0; first == 0 || first < labels.size(); first += kLabelsAtOnce)
    record += Encode(labels.Read({first, std::min(first + kLabelsAtOnce, labels.size())}));
  return record;
}

// How many labels two sets start with that lie in the very same objects.
int64_t SharedLabels(const LabelSet& a, const LabelSet& b) {
  int64_t count = 0;
  for (size_t n = 0; n < std::min(a.segments.size(), b.segments.size()); ++n) {
    const LabelSegment& segment = a.segments[n];
    if (segment.objects() == 0 || segment.version != b.segments[n].version) break;
    count += segment.size;
  }
  return count;
}

}  // namespace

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
    const uint64_t number = label_sets_.at(earlier.digest.hash);
    std::string record(reinterpret_cast<const char*>(&number), sizeof number);
    out_.Write(BackupRecord::kMoreLabels, BytesOf(record += more));
  };
  if (!label_sets_.try_emplace(labels->digest.hash, label_sets_.size()).second) {
    refer_to(*labels, "");
  } else if (const std::optional<Labels> more = before ? Appended(labels, before) : std::nullopt) {
    refer_to(*before, Encode(*more));
  } else {
    out_.Write(BackupRecord::kLabels, BytesOf(RecordOf(context_.OpenLabels(labels))));
  }
}

std::optional<Labels> MatrixBackup::Appended(const LabelSetPtr& labels, const LabelSetPtr& before) {
  LabelReader start = context_.OpenLabels(before);
  LabelReader all = context_.OpenLabels(labels);
  if (all.size() <= start.size() || all.are_strings() != start.are_strings()) return std::nullopt;
  for (int64_t at = SharedLabels(*labels, *before); at < start.size(); at += kLabelsAtOnce) {
    const Range part{at, std::min(at + kLabelsAtOnce, start.size())};
    if (all.Read(part) != start.Read(part)) return std::nullopt;
  }
  return all.Read({start.size(), all.size()});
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
