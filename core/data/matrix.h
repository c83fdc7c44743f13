#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/base/geometry.h"
#include "core/base/object.h"
#include "core/data/element.h"
#include "core/data/label_set.h"
#include "core/data/triplet_schema.h"

// What the coordinator knows of a matrix. The cells and the labels themselves are on the workers.
namespace cuboid {

struct MatrixType {
  Shape shape;
  Kind kind = Kind::kDense;
  ElementType element = ElementType::kFloat64;
  LabelSetPtr row_labels;  // null on an axis without labels
  LabelSetPtr col_labels;
};

struct BlockEntry {
  PlacedObject object;
  int64_t cells = 0;
  int64_t bytes = 0;  // as it is stored
};

struct Delta;
struct TableSchema;

// One immutable version of a matrix, or of a table.
struct Matrix {
  MatrixType type;
  Blocking blocking;
  // The block directory, in the order of `SortBlocks`. A block that is not listed is all zeros.
  std::vector<BlockEntry> blocks;
  VersionPin pin;
  // After an update: the earlier versions whose blocks it shares, and at most how many of their
  // bytes it has replaced. Those are freed only with their version.
  std::vector<VersionPin> ancestors;
  int64_t superseded_bytes = 0;
  TripletSchema schema;
  // Usually null. With one, `type` and `cells` tell of the changed matrix, and the blocks are still
  // those from before. No plan reads such a matrix.
  std::shared_ptr<const Delta> delta;
  bool has_format1_blocks = false;  // sparse ones, which are still to be rewritten
  // It is a result whose blocks are as the kernels left them.
  bool is_unpacked = false;
  // Null unless it is a table (core/data/row_group.h). No expression ever reads one.
  std::shared_ptr<const TableSchema> table;

  // The blocks that `cells` touches, in time that grows with the block rows that are not empty.
  std::vector<const BlockEntry*> BlocksIn(const Region& cells) const;
  Region CellsOf(const BlockEntry& block) const {
    return blocking.Cells(block.object.id.row, block.object.id.col, type.shape);
  }
  // Every cell of a dense matrix; the stored ones of a sparse matrix.
  double cells() const;
  int64_t bytes() const;
  // The same once they are widened, by which the planner sizes tiles and tasks.
  int64_t plain_bytes() const;
  int64_t PlainBytesOf(const BlockEntry& block) const;
};
using MatrixPtr = std::shared_ptr<const Matrix>;

// Row-major, and the partial results for one block by their part.
void SortBlocks(std::span<BlockEntry> blocks);

}  // namespace cuboid
