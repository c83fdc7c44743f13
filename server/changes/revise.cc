#include <algorithm>
#include <set>
#include <utility>

#include "core/data/cell_walk.h"
#include "optimizer/expr/algebra.h"
#include "server/changes/changes.h"

namespace cuboid {
namespace {

// A larger patch is not worth looking through.
constexpr double kMostPatchCells = 1 << 20;
// They are listed in the catalog entry.
constexpr size_t kMostAncestors = 256;

// The blocks that differ, by their cells in the new shape.
std::set<Region> TouchedBlocks(const Matrix& original, Shape shape, MatrixSource& patch) {
  std::set<Region> touched;
  const auto touch = [&](const Region& cells) {
    const Region grid = original.blocking.Covering(cells);
    for (int64_t i = grid.rows.begin; i < grid.rows.end; ++i) {
      for (int64_t j = grid.cols.begin; j < grid.cols.end; ++j)
        touched.insert(original.blocking.Cells(i, j, shape));
    }
  };
  WalkCells(patch,
            [&](const Cell& cell) { touch(Region::Of({1, 1}).Shifted(cell.row, cell.col)); });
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

MatrixPtr NextVersion(const Matrix& original, const NodePtr& changed, const NodePtr& patch,
                      StatementContext& context) {
  const Shape shape = changed->shape();
  // A matrix that has outgrown its blocking gets a new one.
  if (patch->cells > kMostPatchCells || original.ancestors.size() >= kMostAncestors ||
      shape.area() > 2 * original.type.shape.area()) {
    return context.Materialize(changed);
  }
  const std::set<Region> touched = TouchedBlocks(original, shape, *context.Download(patch));
  Matrix next{.type = changed->type,
              .blocking = original.blocking,
              .superseded_bytes = original.superseded_bytes};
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
  if (next.superseded_bytes >= original.bytes()) return context.Materialize(changed);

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

Changed Revise(const MatrixPtr& original, const NodePtr& changed, const NodePtr& patch,
               const TripletSchema& schema, StatementContext& context) {
  // Only the rewrites keep these expressions sparse, and they are none of the user's.
  bool& optimize = context.state().settings.planning.optimize;
  const bool chosen = std::exchange(optimize, true);
  const MatrixPtr next = NextVersion(*context.EnsureReplicated(original), changed, patch, context);
  optimize = chosen;
  return {context.WithSchema(next, schema), static_cast<int64_t>(patch->cells)};
}

}  // namespace cuboid
