#include "optimizer/lower/stage_layout.h"

#include <algorithm>
#include <map>
#include <vector>

#include "optimizer/layout/blocking.h"
#include "optimizer/layout/tile_fit.h"

namespace cuboid {
namespace {

// Blocks this many times too small are still not worth copying into larger ones.
constexpr double kSparsestBlocksKept = 8;

// The input that a step reads tile by tile, or null.
const View* TileInput(const Stage& stage, const Step& step) {
  const auto* read = std::get_if<ReadStep>(&step);
  if (read == nullptr) return nullptr;
  const auto& [view, role, band, windows] = stage.inputs[read->input];
  return role == StageInput::Role::kTile && view.shape == stage.shape ? &view : nullptr;
}

// The largest of those inputs, which the stage should suit.
struct Anchor {
  const View* view = nullptr;
  double bytes = 0;
  double cells = 0;
  double blocks = 0;
  double fullest_block_bytes = 0;
};

Anchor AnchorOf(const Stage& stage, Slots slots) {
  Anchor largest;
  for (const Step& step : stage.program.steps) {
    Anchor anchor{TileInput(stage, step)};
    if (anchor.view == nullptr) continue;
    for (const LocatedSlice& located : anchor.view->Locate(slots)) {
      anchor.bytes += located.bytes();
      anchor.cells += located.share * static_cast<double>(located.block->cells);
      anchor.blocks += located.share;
      anchor.fullest_block_bytes =
          std::max(anchor.fullest_block_bytes, static_cast<double>(located.plain_bytes));
    }
    if (anchor.bytes > largest.bytes) largest = anchor;
  }
  return largest;
}

// Whether sparse tiles had better be the anchor's own blocks. They are read in place, and no tile
// then needs a sliver of each of many blocks, as those of a transpose would.
bool KeepsBlocks(const Stage& stage, const Anchor& anchor, double cells, Slots slots,
                 const Cluster& cluster) {
  if (anchor.view == nullptr || anchor.view->parts.size() > 1 || anchor.cells * 2 < cells)
    return false;
  const Region first_tile = stage.tile.Cells(0, 0, stage.shape);
  const double touched = anchor.view->CoarsestBlocking(slots).Covering(first_tile).shape().area();
  if (std::min(anchor.bytes, touched * anchor.fullest_block_bytes) >
      cluster.tile_memory_bytes() / 2)
    return true;
  const double cells_per_tile = cells * first_tile.shape().area() / stage.shape.area();
  return anchor.view->IsWhole(slots) && !anchor.view->is_transposed() &&
         anchor.cells / anchor.blocks * kSparsestBlocksKept >= cells_per_tile;
}

// The blocks of one part of an input, as the stage sees them.
struct Grain {
  Blocking blocking;
  double fullest_cells = 0;
  double cells = 0;
};

std::vector<Grain> GrainsOf(const Stage& stage, Slots slots) {
  std::vector<Grain> grains;
  for (const Step& step : stage.program.steps) {
    const View* view = TileInput(stage, step);
    if (view == nullptr) continue;
    for (const View::Part& part : view->parts) {
      const View alone{view->shape, {part}};
      Grain& grain = grains.emplace_back(alone.CoarsestBlocking(slots));
      for (const LocatedSlice& located : alone.Locate(slots)) {
        grain.cells += static_cast<double>(located.block->cells);
        grain.fullest_cells =
            std::max(grain.fullest_cells, static_cast<double>(located.block->cells));
      }
    }
  }
  return grains;
}

// Where inputs are blocked unlike each other, as A and A.T are, all cells of the blocks that a tile
// crosses may lie in it. This is the largest tile within `wanted` that could hold them.
Blocking SafeTile(Blocking wanted, std::span<const Grain> grains, const Cluster& cluster) {
  const auto most_cells = [&](Blocking tile) {
    double most = 0;
    for (const Grain& grain : grains) {
      const double crossed =
          grain.blocking.Covering(Region::Of({tile.rows, tile.cols})).shape().area();
      most = std::max(most, std::min(grain.cells, crossed * grain.fullest_cells));
    }
    return most;
  };
  Blocking tile = wanted;
  for (const Grain& grain : grains)
    tile = {std::min(tile.rows, grain.blocking.rows), std::min(tile.cols, grain.blocking.cols)};
  const double limit =
      std::max(most_cells(tile), cluster.tile_memory_bytes() / kBytesPerSparseCell);
  for (Blocking before{0, 0}; tile != before;) {
    before = tile;
    for (const auto side : {&Blocking::rows, &Blocking::cols}) {
      Blocking larger = tile;
      larger.*side *= 2;
      if (larger.*side <= wanted.*side && most_cells(larger) <= limit) tile = larger;
    }
  }
  return tile;
}

// So that the blocks which a tile reads fit in memory together.
void FitToInputs(Stage& stage, Slots slots, const PlanContext& context) {
  if (context.settings.block_size) return;
  for (const auto& [view, role, band, windows] : stage.inputs) {
    if (role == StageInput::Role::kTile)
      stage.tile = FitTile(stage.tile, view, slots, context.cluster.tile_memory_bytes() / 2);
  }
}

// The cells in a row, where the inputs' rows are fullest on average over a row of their blocks.
double FullestRowCells(const Stage& stage, double cells, Slots slots) {
  double most = cells / static_cast<double>(stage.shape.rows);
  for (const Step& step : stage.program.steps) {
    const View* view = TileInput(stage, step);
    if (view == nullptr) continue;
    std::map<int64_t, double> by_first_row;
    for (const LocatedSlice& located : view->Locate(slots)) {
      const Range rows = located.mapping.target().rows;
      by_first_row[rows.begin] += located.share * static_cast<double>(located.block->cells) /
                                  static_cast<double>(rows.size());
      most = std::max(most, by_first_row[rows.begin]);
    }
  }
  return most;
}

// So that the best cells of a row of tiles do, which a ranking holds twice as it merges.
void FitToRanking(Stage& stage, double cells, Slots slots, const PlanContext& context) {
  if (context.settings.block_size || stage.shape.empty()) return;
  const auto fit = [&](double per_row, int64_t fewest_rows) {
    const double most_cells = context.cluster.tile_memory_bytes() / (2 * kBytesPerSparseCell);
    while (stage.tile.rows > fewest_rows &&
           static_cast<double>(stage.tile.rows) * per_row > most_cells)
      stage.tile.rows /= 2;
  };
  if (const auto* top = std::get_if<TopSink>(&stage.program.sink)) {
    const auto count = static_cast<double>(top->ranking.count);
    const Blocking before = stage.tile;
    fit(std::min(count, FullestRowCells(stage, cells, slots)), 1);
    // Wider instead, so that there are no more tiles than before.
    for (int64_t rows = stage.tile.rows; rows < before.rows; rows *= 2) {
      if (stage.tile.cols < std::min(stage.shape.cols, kMaxBlockSide)) stage.tile.cols *= 2;
    }
  }
  for (const Step& step : stage.program.steps) {
    // Where the candidates crowd is not known yet, but their own blocks have fitted.
    if (const auto* top = std::get_if<TopStep>(&step)) {
      const auto per_row = static_cast<double>(std::min(top->ranking.count, stage.shape.cols));
      const int64_t fewest_rows = stage.inputs[top->input].view.CoarsestBlocking(slots).rows;
      fit(per_row, fewest_rows);
      // A cell takes far longer to rank than to store, so smaller blocks than usual pay.
      constexpr double kFewestRanked = 1 << 14;
      while (stage.tile.rows > fewest_rows &&
             CeilDiv(stage.shape.rows, stage.tile.rows) < context.cluster.threads() / 2 &&
             Real(stage.tile.rows) * per_row > kFewestRanked)
        stage.tile.rows /= 2;
    }
  }
}

// A tile finds the best cells of its own part of each row, which costs more than to read a few
// hundred times as many.
void WidenForRanking(Stage& stage, const PlanContext& context) {
  constexpr int64_t kCellsPerKept = 256;
  constexpr int kMostDoublings = 3;
  const auto* top = std::get_if<TopSink>(&stage.program.sink);
  if (top == nullptr || context.settings.block_size) return;
  Blocking& tile = stage.tile;
  for (int n = 0; n < kMostDoublings && tile.rows > 1 && tile.cols < stage.shape.cols &&
                  tile.cols / kCellsPerKept < top->ranking.count;
       ++n)
    tile = {tile.rows / 2, tile.cols * 2};
}

// A tile's state has numbers for all its columns, which are cleared and merged even if few have a
// cell. It costs less to join the tile's blocks with those below.
void DeepenForReducing(Stage& stage, double cells, const Cluster& cluster) {
  const auto* sink = std::get_if<ReduceSink>(&stage.program.sink);
  if (sink == nullptr || sink->reduction.lanes != ReduceAxis::kColumns || stage.shape.empty())
    return;
  const double cells_per_row = cells / Real(stage.shape.rows);
  const double state_cells = Shape{sink->reduction.state_rows(), stage.shape.cols}.area();
  for (Blocking deeper = stage.tile; Real(deeper.rows) * cells_per_row < 2 * state_cells;
       stage.tile = deeper) {
    deeper.rows *= 2;
    if (deeper.rows > kMaxBlockSide || stage.tile.rows >= stage.shape.rows ||
        deeper.Covering(Region::Of(stage.shape)).shape().area() < Real(cluster.threads()))
      return;
  }
}

void ChooseHome(Stage& stage, const Anchor& anchor, double bytes, Slots slots,
                const PlanContext& context) {
  if (const auto* scan = std::get_if<ScanSink>(&stage.program.sink)) {
    // Running sums must not be cut along their lanes.
    Blocking whole_lanes = stage.tile;
    (scan->lanes == ReduceAxis::kRows ? whole_lanes.cols : whole_lanes.rows) = kMaxAxisLength;
    stage.home = PlaceNew({stage.shape, whole_lanes}, {.cluster = context.cluster});
    return;
  }
  const bool follows = anchor.view != nullptr && context.cluster.size() > 1;
  stage.home = follows ? anchor.view->Where(slots, context.cluster)
                       : PlaceNew({stage.shape, stage.tile, bytes}, context);
  if (!context.settings.block_size) stage.tile = stage.home.Align(stage.tile);
}

}  // namespace

void LayOutDense(Stage& stage, Slots slots, const PlanContext& context) {
  stage.tile = DenseBlocking(stage.shape, context);
  WidenForRanking(stage, context);
  FitToRanking(stage, stage.shape.area(), slots, context);
  FitToInputs(stage, slots, context);
  ChooseHome(stage, AnchorOf(stage, slots), stage.shape.area() * sizeof(double), slots, context);
}

void LayOutSparse(Stage& stage, double cells, Slots slots, const PlanContext& context) {
  stage.tile = SparseBlocking(stage.shape, cells, context);
  const Anchor anchor = AnchorOf(stage, slots);
  if (!context.settings.block_size && KeepsBlocks(stage, anchor, cells, slots, context.cluster)) {
    stage.tile = anchor.view->CoarsestBlocking(slots);
  }
  if (!context.settings.block_size) {
    DeepenForReducing(stage, cells, context.cluster);
    stage.tile = SafeTile(stage.tile, GrainsOf(stage, slots), context.cluster);
  }
  FitToRanking(stage, cells, slots, context);
  FitToInputs(stage, slots, context);
  ChooseHome(stage, anchor, cells * sizeof(double), slots, context);
}

bool CanRunAnywhere(const Stage& stage) {
  return stage.products.empty() && std::holds_alternative<EmitSink>(stage.program.sink) &&
         std::ranges::none_of(stage.inputs,
                              [](const StageInput& input) { return input.windows != nullptr; }) &&
         std::ranges::none_of(stage.program.steps, [&](const Step& step) {
           return TileInput(stage, step) != nullptr || std::holds_alternative<FinishStep>(step) ||
                  std::holds_alternative<TopStep>(step) ||
                  std::holds_alternative<RankProductStep>(step) ||
                  std::holds_alternative<RoutineStep>(step);
         });
}

}  // namespace cuboid
