#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/data/delta.h"
#include "server/session/statement_context.h"
#include "storage/backup_file.h"

namespace cuboid {

// Takes the matrices and tables of one backup to the workers, where their versions share what they
// did before. Checksums catch accidents. Its checks keep a file that was put together wrongly from
// the kernels.
class MatrixRestore {
 public:
  // The references must outlive it.
  MatrixRestore(BackupReader& in, StatementContext& context) : in_(in), context_(context) {}

  // The records that follow a name, as drafts.
  Timeline Read();
  // Of the blocks so far.
  int64_t bytes() const { return bytes_; }

 private:
  struct KnownDirectory {
    std::vector<BlockEntry> listed;  // as the backup has them
    StoredPtr draft;                 // of those blocks alone
  };
  // What a block holds.
  struct Contents {
    Shape shape;
    Kind kind = Kind::kDense;
    ElementType element = ElementType::kFloat64;
    std::optional<Column::Type> column;  // of a table

    static Contents Of(const Matrix& base, const BlockEntry& listed);
    bool operator==(const Contents&) const = default;
  };
  struct KnownBlock {
    BlockEntry entry;
    VersionPin pin;
    Contents contents;
  };
  struct KnownRun {
    DeltaRun run;  // without its edits
    int64_t edits = 0;
    Shape extent;
  };

  StoredPtr ReadVersion();
  // `base` lists its blocks as the backup does. The result has them on the workers.
  MatrixPtr ReadBlocks(const Matrix& base);
  MatrixPtr UploadBlocks(const Matrix& base, const PlanContext& resources, const Attempt& attempt);
  void CheckDirectory(const Matrix& base) const;
  BlockEntry UploadColumn(const Matrix& base, const BlockEntry& listed, VersionId version,
                          WorkerId home, const Attempt& attempt);
  void CheckFit(const Contents& block, const Matrix& base, const BlockEntry& listed) const;
  LabelSetPtr ReadLabels(int64_t length);
  // Null unless they are of that set's type, and not in it.
  LabelSetPtr Extended(const LabelSetPtr& labels, const Labels& more);
  Delta ReadDelta(const CatalogEntry& entry, double base_cells);
  KnownRun ReadRun(Shape shape);

  template <typename T>
  T Decode(BackupRecord kind, T (*decode)(std::span<const std::byte>)) {
    return in_.Decode(kind, pool_, [&](const Buffer& record) { return decode(record.bytes()); });
  }

  BackupReader& in_;
  StatementContext& context_;
  MemoryPool pool_;
  // By their ids in the backup.
  std::map<ObjectId, KnownDirectory> directories_;  // of the present matrix
  std::map<ObjectId, KnownBlock> blocks_;
  std::map<ObjectId, KnownRun> runs_;
  std::vector<std::pair<LabelSetPtr, int64_t>> label_sets_;  // with their sizes
  std::map<VersionId, int64_t> uploaded_bytes_;
  int64_t bytes_ = 0;
};

}  // namespace cuboid
