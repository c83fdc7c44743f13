#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "server/transfer/table_reader.h"

namespace cuboid {

// A row group is full when it has reached either. It may grow to twice that by absorbing others.
struct RowGroupLimits {
  int64_t rows = ColumnBlock::kMostRows / 2;
  int64_t bytes = 8 << 20;  // decoded
};

// Makes the next version of a table from top to bottom, out of its row groups and new rows. It
// holds one group at a time, and sends each block to as many workers as there are `copies`.
//
// New rows absorb the groups before them that are less than half full and less than twice as full
// as they are. So a table that grows row by row has few groups, and writes each row a logarithmic
// number of times.
class TableWriter {
 public:
  TableWriter(TableReaderPtr original, RowGroupLimits limits, int copies, RetryRunner retry_runner);

  const RowGroupLimits& limits() const { return limits_; }

  // Shares the blocks of one of the original's groups. No more rows came before it than there.
  void Keep(const RowGroup& group);
  // Some of the rows of such a group, with other values in these columns. If they are all of its
  // rows, it shares the other columns.
  void Keep(const RowGroup& group, Range rows, std::span<const size_t> columns,
            std::vector<ColumnEncoder> values);
  void Add(const Batch& batch, Range rows);

  // All rows so far, if no worker has any. Then it is done.
  std::optional<Batch> TakeIfUnsent();
  MatrixPtr Finish() &&;

 private:
  using BytesByVersion = std::map<VersionId, int64_t>;

  double Fullness(int64_t rows, int64_t bytes) const;
  // Makes a group of the rows that have been added.
  void Flush();
  // Takes the groups that those absorb off the end.
  std::vector<BlockEntry> TakeAbsorbed();
  // Lists a group at the end, and gives its first block.
  size_t AddGroup(int64_t rows);
  void ForEach(size_t count, const std::function<void(size_t)>& transfer);
  // The block at that place in the list is to be a new one.
  void Put(size_t place, std::string_view bytes);
  // Keeps the versions that it shares blocks with few, and their dead blocks smaller than itself.
  void ChooseAncestors();
  void CopyBlocksOf(const BytesByVersion& versions);

  TableReaderPtr original_;
  RowGroupLimits limits_;
  int copies_;
  RetryRunner retry_runner_;
  size_t width_;
  Matrix next_;
  RowGroupBuilder added_;
};

}  // namespace cuboid
