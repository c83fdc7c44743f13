#include "server/session/overlay.h"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>
#include <vector>

#include "core/data/cell_list.h"
#include "core/data/cell_walk.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"

namespace cuboid {
namespace {

// A larger patch is not worth looking through.
constexpr double kMostPatchCells = 1 << 20;
// They are listed in the catalog entry.
constexpr size_t kMostAncestors = 256;
constexpr const char* kPatchName = "the changed cells";

// With an axis extended by cells that are not observed.
NodePtr Padded(const NodePtr& matrix, bool rows, int64_t length, BindContext& context) {
  Generator filler{
      .formula = matrix->sparse() ? Generator::Formula::kZeros : Generator::Formula::kOnes,
      .shape = matrix->shape(),
      .type = matrix->type.element};
  int64_t& added = rows ? filler.shape.rows : filler.shape.cols;
  added = length - added;
  if (added == 0) return matrix;
  NodePtr blank = MakeGenerated(filler);
  if (!matrix->sparse()) {
    blank = RebuildCell(CellOp::kMultiply,
                        {blank, MakeConstant(std::numeric_limits<double>::quiet_NaN())});
  }
  return MakeStack(/*horizontal=*/!rows, {matrix, blank}, context);
}

// The blocks that differ, by their cells in the new shape.
std::set<Region> TouchedBlocks(const Matrix& original, Shape shape, const Patch& patch,
                               StatementContext& context) {
  std::set<Region> touched;
  const auto touch = [&](const Region& cells) {
    const Region grid = original.blocking.Covering(cells);
    for (int64_t i = grid.rows.begin; i < grid.rows.end; ++i) {
      for (int64_t j = grid.cols.begin; j < grid.cols.end; ++j)
        touched.insert(original.blocking.Cells(i, j, shape));
    }
  };
  for (const MatrixPtr& cells : {patch.written, patch.deleted}) {
    if (!cells) continue;
    WalkCells(*context.Download(MakeSource(cells, kPatchName)),
              [&](const Cell& cell) { touch(Region::Of({1, 1}).Shifted(cell.row, cell.col)); });
  }
  for (const BlockEntry& block : original.blocks) {
    const ObjectId& id = block.object.id;
    const Region cells = original.blocking.Cells(id.row, id.col, shape);
    if (cells != original.CellsOf(block)) touched.insert(cells);
  }
  if (original.type.kind == Kind::kDense) {
    touch({{original.type.shape.rows, shape.rows}, {0, shape.cols}});
    touch({{0, shape.rows}, {original.type.shape.cols, shape.cols}});
  }
  return touched;
}

MatrixPtr NextVersion(const Matrix& original, const NodePtr& changed, const Patch& patch,
                      StatementContext& context) {
  const Shape shape = changed->shape();
  const double cells =
      (patch.written ? patch.written->cells() : 0) + (patch.deleted ? patch.deleted->cells() : 0);
  // A matrix that has outgrown its blocking gets a new one.
  if (cells > kMostPatchCells || original.ancestors.size() >= kMostAncestors ||
      shape.area() > 2 * original.type.shape.area()) {
    return context.Packed(context.Materialize(changed));
  }
  const std::set<Region> touched = TouchedBlocks(original, shape, patch, context);
  Matrix next{.type = changed->type,
              .blocking = original.blocking,
              .superseded_bytes = original.superseded_bytes,
              .has_format1_blocks = original.has_format1_blocks,
              .is_unpacked = original.is_unpacked};
  std::set<VersionId> shared;
  for (const BlockEntry& block : original.blocks) {
    const ObjectId& id = block.object.id;
    if (touched.contains(original.blocking.Cells(id.row, id.col, shape))) {
      next.superseded_bytes += block.bytes;
    } else {
      next.blocks.push_back(block);
      shared.insert(id.version);
    }
  }
  // So a matrix never takes twice its size, and small changes cost two blocks each on average.
  if (next.superseded_bytes >= original.bytes())
    return context.Packed(context.Materialize(changed));

  const MatrixPtr fresh = context.EnsureReplicated(context.Materialize(
      FinishNode({.op = op::Blocks{original.blocking, {touched.begin(), touched.end()}},
                  .operands = {changed},
                  .type = changed->type,
                  .cells = changed->cells})));
  next.blocks.insert(next.blocks.end(), fresh->blocks.begin(), fresh->blocks.end());
  SortBlocks(next.blocks);
  next.pin = fresh->pin;
  next.ancestors = original.ancestors;
  next.ancestors.push_back(original.pin);
  std::erase_if(next.ancestors, [&](const VersionPin& pin) { return !shared.contains(*pin); });
  return context.EnsureReplicated(std::make_shared<const Matrix>(std::move(next)));
}

}  // namespace

Patch UploadPatch(std::span<const Edit> edits, const Region& window, StatementContext& context) {
  const auto upload = [&](bool written) -> MatrixPtr {
    std::vector<Cell> cells;
    for (const auto& [row, col, value] : edits) {
      if (value.has_value() == written)
        cells.push_back({row - window.rows.begin, col - window.cols.begin, value.value_or(1)});
    }
    if (cells.empty()) return nullptr;
    CellList list(window.shape(), std::move(cells));
    return context.Upload(list);
  };
  return {upload(/*written=*/true), upload(/*written=*/false)};
}

NodePtr Patched(const NodePtr& base, Shape shape, const Patch& patch, BindContext& context) {
  NodePtr cells = Padded(WithoutLabels(base), /*rows=*/true, shape.rows, context);
  cells = Padded(cells, /*rows=*/false, shape.cols, context);
  if (patch.deleted)
    cells = MakePatched(cells, MakeSource(patch.deleted, kPatchName), /*erases=*/true);
  if (patch.written)
    cells = MakePatched(cells, MakeSource(patch.written, kPatchName), /*erases=*/false);
  return cells;
}

MatrixPtr Overlay(const MatrixPtr& base, const std::string& name, const MatrixType& type,
                  const Patch& patch, StatementContext& context) {
  const MatrixPtr original = context.EnsureReplicated(base);
  const NodePtr changed = Patched(MakeSource(original, name), type.shape, patch, context);
  return NextVersion(*original, WithLabels(changed, type.row_labels, type.col_labels), patch,
                     context);
}

}  // namespace cuboid
