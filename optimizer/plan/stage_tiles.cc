#include "optimizer/plan/stage_tiles.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "optimizer/layout/blocking.h"

namespace cuboid {
namespace {

// Collects rectangles of a stage's grid of tiles.
class TileSet {
 public:
  TileSet(const Stage& stage, const Region& cells) : stage_(stage), cells_(cells) {}

  void Add(const Region& cells) {
    const Region grid = stage_.tile.Covering(cells.Intersect(cells_));
    CheckPieceCount(stage_.description, stage_.shape,
                    static_cast<double>(tiles_.size()) + grid.shape().area());
    for (int64_t i = grid.rows.begin; i < grid.rows.end; ++i) {
      for (int64_t j = grid.cols.begin; j < grid.cols.end; ++j) tiles_.emplace(i, j);
    }
  }

  void AddDiagonal() {
    const Range diagonal = cells_.rows.Intersect(cells_.cols);
    const int64_t step = std::min(stage_.tile.rows, stage_.tile.cols);
    for (int64_t at = diagonal.begin; at < diagonal.end; at += step)
      Add({{at, at + 1}, {at, at + 1}});
  }

  std::vector<Region> Sorted() const {
    std::vector<Region> regions;
    regions.reserve(tiles_.size());
    for (const auto& [i, j] : tiles_) regions.push_back(stage_.tile.Cells(i, j, stage_.shape));
    return regions;
  }

 private:
  const Stage& stage_;
  Region cells_;
  std::set<std::pair<int64_t, int64_t>> tiles_;
};

// The rows of the view's blocks under `region`, by their columns. For a `dense` product, where
// nearly all blocks meet, the columns are not told apart.
std::map<Range, std::set<Range>> Occupied(const View& view, bool dense, const Region& region,
                                          Slots slots) {
  std::map<Range, std::set<Range>> rows_by_inner;
  for (const LocatedSlice& located : view.Locate(region, slots)) {
    const Region cells = located.mapping.target().Shifted(region.rows.begin, region.cols.begin);
    rows_by_inner[dense ? region.cols : cells.cols].insert(cells.rows);
  }
  return rows_by_inner;
}

// The tiles in which a block of the left operand meets one of the right.
void AddMeetings(TileSet& tiles, const Stage& stage, const Region& cells, Range inner,
                 Slots slots) {
  const bool dense = !stage.products.front().node->sparse();
  const auto left = Occupied(stage.inputs[0].view, dense, {cells.rows, inner}, slots);
  const auto right = Occupied(stage.inputs[1].view.Transposed(), dense, {cells.cols, inner}, slots);
  int64_t longest = 0;
  for (const auto& [depth, cols] : right) longest = std::max(longest, depth.size());
  for (const auto& [depth, all_rows] : left) {
    auto partner = right.lower_bound({depth.begin - longest, 0});
    for (; partner != right.end() && partner->first.begin < depth.end; ++partner) {
      if (partner->first.Intersect(depth).empty()) continue;
      for (const Range rows : all_rows) {
        for (const Range cols : partner->second) tiles.Add({rows, cols});
      }
    }
  }
}

}  // namespace

std::vector<Region> TilesOf(const Stage& stage, const Region& cells, Range inner, Slots slots) {
  TileSet tiles(stage, cells);
  const auto* emit = std::get_if<EmitSink>(&stage.program.sink);
  if (emit != nullptr && stage.program.steps.size() == 1 && !stage.products.empty()) {
    AddMeetings(tiles, stage, cells, inner, slots);
  } else if (stage.support.everywhere) {
    tiles.Add(cells);
  } else {
    if (stage.support.diagonal) tiles.AddDiagonal();
    for (const Region& region : stage.support.regions) tiles.Add(region);
    for (const int32_t input : stage.support.inputs) {
      for (const LocatedSlice& located : stage.inputs[input].view.Locate(cells, slots)) {
        tiles.Add(located.mapping.target().Shifted(cells.rows.begin, cells.cols.begin));
      }
    }
  }
  std::vector<Region> sorted = tiles.Sorted();
  if (Mirrors(stage.program)) {
    std::erase_if(sorted, [](const Region& tile) { return tile.rows > tile.cols; });
  }
  return sorted;
}

}  // namespace cuboid
