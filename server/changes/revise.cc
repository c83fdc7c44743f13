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
                      Workspace& workspace) {
  const Shape shape = changed->shape();
  // A matrix that has outgrown its blocking gets a new one.
  if (patch->cells > kMostPatchCells || original.ancestors.size() >= kMostAncestors ||
      shape.area() > 2 * original.type.shape.area()) {
    return workspace.Materialize(changed);
  }
  const std::set<Region> touched = TouchedBlocks(original, shape, *workspace.Download(patch));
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
  if (next.superseded_bytes >= original.bytes()) return workspace.Materialize(changed);

  const MatrixPtr fresh = workspace.Secure(workspace.Materialize(
      Seal({.op = op::Blocks{original.blocking, {touched.begin(), touched.end()}},
            .operands = {changed},
            .type = changed->type,
            .cells = changed->cells})));
  next.blocks.insert(next.blocks.end(), fresh->blocks.begin(), fresh->blocks.end());
  SortBlocks(next.blocks);
  next.lease = fresh->lease;
  next.ancestors = original.ancestors;
  next.ancestors.push_back(original.lease);
  std::erase_if(next.ancestors, [&](const Lease& lease) { return !shared.contains(*lease); });
  return workspace.Secure(std::make_shared<const Matrix>(std::move(next)));
}

}  // namespace

Changed Revise(const MatrixPtr& original, const NodePtr& changed, const NodePtr& patch,
               const TripletSchema& schema, Workspace& workspace) {
  // Only the rewrites keep these expressions sparse, and they are none of the user's.
  bool& optimize = workspace.state().settings.planning.optimize;
  const bool chosen = std::exchange(optimize, true);
  const MatrixPtr next = NextVersion(*workspace.Secure(original), changed, patch, workspace);
  optimize = chosen;
  return {workspace.WithSchema(next, schema), static_cast<int64_t>(patch->cells)};
}

}  // namespace cuboid
