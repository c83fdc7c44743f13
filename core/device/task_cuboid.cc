#include "core/device/task_cuboid.h"

#include <algorithm>
#include <set>

namespace cuboid::gpu {
namespace {

// Extends `above` by a slice of the same block that continues it downwards, if `below` is one.
bool Join(WindowMap& above, const WindowMap& below) {
  const auto along = above.transposed ? &Region::cols : &Region::rows;
  WindowMap joined = above;
  (joined.window.*along).end = (below.window.*along).end;
  if ((above.window.*along).end != (below.window.*along).begin ||
      joined.Within(below.target()) != WindowMap{below.window, below.transposed}) {
    return false;
  }
  above = joined;
  return true;
}

// The tiles of a row share their left input, and those of a column their right one.
Operand Collect(const Task& task, const Axis& axis, Range Region::* side, int32_t input,
                Kind kind) {
  Operand operand{{{axis.Cells({0, axis.voxels()}).size(), 0}, {}}, kind};
  std::vector<SliceRef>& slices = operand.input.slices;
  const auto append = [&](const std::vector<Tile>& pass) {
    std::map<int64_t, int32_t> panels;
    for (const Tile& tile : pass)
      panels.emplace(axis.VoxelOf(tile.region.*side), tile.inputs[input]);
    std::map<std::pair<ObjectId, int64_t>, size_t> lowest;
    int64_t depth = 0;
    for (const auto& [voxel, index] : panels) {
      SubmatrixRef panel =
          side == &Region::rows ? task.inputs[index] : Transposed(task.inputs[index]);
      depth = panel.shape.cols;
      for (SliceRef& slice : panel.slices) {
        slice.mapping.row += axis.Cells({voxel, voxel}).begin;
        slice.mapping.col += operand.input.shape.cols;
        const auto [above, first] =
            lowest.try_emplace({slice.block.id, slice.mapping.col}, slices.size());
        if (!first && Join(slices[above->second].mapping, slice.mapping)) continue;
        above->second = slices.size();
        slices.push_back(slice);
      }
    }
    operand.input.shape.cols += depth;
  };
  if (task.rounds.empty()) append(task.tiles);
  for (const std::vector<Tile>& round : task.rounds) append(round);
  return operand;
}

// Follows the operand with the deeper blocks, so that no block is cut if the blockings nest.
// Where that one has no block, the product has no term.
std::vector<Range> InnerVoxels(const Operand& left, const Operand& right) {
  const auto depth = [](const Operand& operand) {
    int64_t deepest = 0;
    for (const SliceRef& slice : operand.input.slices) {
      deepest = std::max(deepest, slice.mapping.target().cols.size());
    }
    return deepest;
  };
  std::set<Range> ranges;
  for (const SliceRef& slice : (depth(left) >= depth(right) ? left : right).input.slices) {
    ranges.insert(slice.mapping.target().cols);
  }
  std::vector<Range> voxels;
  for (const Range range : ranges) {
    const int64_t covered = voxels.empty() ? 0 : voxels.back().end;
    if (range.end > covered) voxels.push_back({std::max(range.begin, covered), range.end});
  }
  return voxels;
}

}  // namespace

Axis::Axis(const std::vector<Tile>& tiles, Range Region::* side) : starts_{0} {
  std::set<Range> distinct;
  for (const Tile& tile : tiles) distinct.insert(tile.region.*side);
  ranges_.assign(distinct.begin(), distinct.end());
  for (const Range range : ranges_) starts_.push_back(starts_.back() + range.size());
}

int64_t Axis::VoxelOf(Range in_matrix) const {
  return std::ranges::lower_bound(ranges_, in_matrix) - ranges_.begin();
}

SubmatrixRef Operand::Window(Range outer, Range inner) const {
  SubmatrixRef part{{outer.size(), inner.size()}, {}};
  for (SliceRef slice : input.slices) {
    slice.mapping = slice.mapping.Within({outer, inner});
    if (!slice.mapping.window.empty()) part.slices.push_back(slice);
  }
  return part;
}

double Operand::Cells() const {
  double cells = 0;
  for (const SliceRef& slice : input.slices) {
    const double area = slice.mapping.window.shape().area();
    cells += kind == Kind::kDense ? area : std::min(area, static_cast<double>(slice.cells));
  }
  return cells;
}

double Operand::Bytes(ElementType type) const {
  constexpr double kIndexBytes = sizeof(int32_t);
  const auto element_bytes = static_cast<double>(SizeOf(type));
  if (kind == Kind::kDense) return input.shape.area() * element_bytes;
  double offsets = 0;
  for (const SliceRef& slice : input.slices) {
    offsets += static_cast<double>(slice.mapping.window.rows.size() + 1);
  }
  return Cells() * (element_bytes + kIndexBytes) + offsets * kIndexBytes;
}

TaskCuboid::TaskCuboid(const Program& program, const Task& task)
    : rows(task.tiles, &Region::rows), cols(task.tiles, &Region::cols) {
  for (const Tile& tile : task.tiles) {
    tiles[{rows.VoxelOf(tile.region.rows), cols.VoxelOf(tile.region.cols)}] = &tile;
  }
  for (const Step& any : program.steps) {
    const auto* step = std::get_if<MultiplyStep>(&any);
    if (step == nullptr) continue;
    TaskProduct product{step->type,
                        Collect(task, rows, &Region::rows, step->left_input, step->left_kind),
                        Collect(task, cols, &Region::cols, step->right_input, step->right_kind)};
    product.inner = InnerVoxels(product.left, product.right);
    products.push_back(std::move(product));
  }
}

const Tile* TaskCuboid::TileAt(int64_t i, int64_t j) const {
  const auto found = tiles.find({i, j});
  return found != tiles.end() ? found->second : nullptr;
}

ProductSize TaskCuboid::Size() const {
  ProductSize size{rows.voxels(), cols.voxels()};
  for (const auto& [type, left, right, inner] : products) {
    size.k = std::max<int64_t>(size.k, std::ssize(inner));
    size.a += left.Bytes(type);
    size.b += right.Bytes(type);
    size.c += Shape{left.input.shape.rows, right.input.shape.rows}.area() *
              static_cast<double>(SizeOf(type));
  }
  return size;
}

double TaskCuboid::Flops() const {
  double area = 0;
  for (const auto& [place, tile] : tiles) area += tile->region.shape().area();
  double flops = 0;
  for (const auto& [type, left, right, inner] : products) {
    if (inner.empty()) continue;
    const double share = area / Shape{left.input.shape.rows, right.input.shape.rows}.area();
    flops += share * 2 * left.Cells() * right.Cells() / static_cast<double>(left.input.shape.cols);
  }
  return flops;
}

SubmatrixRef Transposed(SubmatrixRef input) {
  input.shape = input.shape.Transposed();
  for (SliceRef& slice : input.slices) slice.mapping = slice.mapping.Transposed();
  return input;
}

}  // namespace cuboid::gpu
