// The stages whose tiles need whole rows of their operand: those that order and that reshape.

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/ops/reshaping.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/tile_fit.h"
#include "optimizer/lower/lowering.h"

namespace cuboid {
namespace {

// As many whole rows as have the cells of a usual block, or else that much of one row.
Blocking StripOf(const Node& node, const PlanContext& context, double most_area = HUGE_VAL) {
  const Shape shape = node.shape();
  const int64_t whole_row = PowerOfTwoAtLeast(shape.cols);
  if (const auto side = context.settings.block_size)
    return whole_row <= kMaxBlockSide ? Blocking{*side, whole_row} : Blocking{1, kMaxBlockSide};
  const Blocking usual =
      node.sparse() ? SparseBlocking(shape, node.cells, context) : DenseBlocking(shape, context);
  const double area =
      std::min(Shape{usual.rows, std::min(usual.cols, shape.cols)}.area(), most_area);
  if (Real(shape.cols) > std::min(area, Real(kMaxBlockSide))) return {1, PowerOfTwoBelow(area)};
  return {PowerOfTwoBelow(area / Real(shape.cols)), whole_row};
}

// How many rows a tile can hold where they are fullest, on average over a row of their blocks.
double RowsThatFit(const View& view, Slots slots, const Cluster& cluster) {
  std::map<int64_t, double> row_bytes;  // by the first row of their blocks
  double most = 0;
  for (const LocatedSlice& located : view.Locate(slots)) {
    const Range rows = located.mapping.target().rows;
    most = std::max(most, row_bytes[rows.begin] += located.bytes() / Real(rows.size()));
  }
  return most > 0 ? cluster.tile_memory_bytes() / 4 / most : HUGE_VAL;
}

}  // namespace

View Lowering::PlainViewOf(const NodePtr& node, bool may_be_transposed) {
  View view = ViewOf(node);
  const auto is_plain = [&](const View::Part& part) {
    const MatrixType& stored = plan_.slots()[part.slot].type;
    return stored.kind == node->type.kind && stored.element == node->type.element &&
           (may_be_transposed || !part.mapping.transposed);
  };
  return std::ranges::all_of(view.parts, is_plain) ? view : plan_.Whole(Materialize(node));
}

View Lowering::FlatViewOf(const NodePtr& node, int64_t rows, double room_bytes) {
  const View view = ViewOf(node);
  const int64_t height = view.CoarsestBlocking(plan_.slots()).rows;
  const double band_bytes = FullestTileBytes(view.Locate(plan_.slots()), {height, kMaxAxisLength});
  // Tiles that follow each other share a band, and two bands are in use where they meet.
  if (height <= rows || band_bytes <= room_bytes / 4)
    return PlainViewOf(node, /*may_be_transposed=*/!node->sparse());
  StageBuilder builder(node->shape());
  builder.Read(node, view, node->type.kind);
  Stage stage = Finish(std::move(builder), EmitSink{});
  stage.description = Describe(*node) + " in flatter blocks";
  const Blocking flatter{std::min(rows, stage.tile.rows), stage.tile.cols};
  return plan_.Whole(plan_.AddStage(std::move(stage), {Describe(*node), node->type, flatter}));
}

SlotId Lowering::AddStripStage(const Node& node, Step step, Blocking tile, StageInput input) {
  Stage stage{.shape = node.shape(),
              .tile = tile,
              .program = {{std::move(step)}},
              .inputs = {std::move(input)},
              .home = PlaceNew({node.shape(), tile, node.bytes()}, context_)};
  const Blocking strip = StripOf(node, context_);
  const Blocking blocking{tile.rows, tile.rows > 1 ? tile.cols : std::min(tile.cols, strip.cols)};
  return plan_.AddStage(std::move(stage), {Describe(node), node.type, blocking});
}

SlotId Lowering::AddOrderStage(const NodePtr& order) {
  const Ordering& ordering = order->As<op::Order>()->ordering;
  const NodePtr& operand = order->operands[0];
  const int64_t width = operand->shape().cols;
  const View own = ViewOf(operand);
  const int64_t rows =
      ordering.merges()
          ? 1
          : std::min({StripOf(*operand, context_).rows, StripOf(*order, context_).rows,
                      PowerOfTwoBelow(RowsThatFit(own, plan_.slots(), context_.cluster))});
  View view = FlatViewOf(operand, rows, context_.cluster.stage_memory_bytes());
  TileWindows windows = [width, partner_bits = ordering.partner_bits](const Region& tile) {
    std::vector<Region> rows{{tile.rows, {0, width}}};
    const int64_t partner = tile.rows.begin ^ partner_bits;
    if (partner_bits != 0) rows.push_back({{partner, partner + 1}, {0, width}});
    return rows;
  };
  // Where all workers have a part of each row, their homes share out the tiles.
  const bool is_shared =
      view.Where(plan_.slots(), context_.cluster).cols.size() > 1 || ordering.merges();
  using enum StageInput::Role;
  return AddStripStage(*order, OrderStep{0, operand->type.kind, operand->type.element, ordering},
                       {rows, PowerOfTwoAtLeast(order->shape().cols)},
                       {.view = std::move(view),
                        .role = is_shared ? kSharedWindows : kWindows,
                        .windows = std::move(windows)});
}

SlotId Lowering::AddReshapeStage(const NodePtr& reshape) {
  const NodePtr& operand = reshape->operands[0];
  const int64_t width = reshape->shape().cols;
  const int64_t old_width = operand->shape().cols;
  const View own = ViewOf(operand);
  const double rows = RowsThatFit(own, plan_.slots(), context_.cluster);
  View view = FlatViewOf(operand, std::min(StripOf(*operand, context_).rows, PowerOfTwoBelow(rows)),
                         context_.cluster.stage_memory_bytes());
  TileWindows windows = [width, old_width](const Region& tile) {
    return WindowsReshapedTo(tile, width, old_width);
  };
  return AddStripStage(
      *reshape, ReshapeStep{0, reshape->type.kind, reshape->type.element, width},
      StripOf(*reshape, context_, rows * Real(old_width)),
      {.view = std::move(view), .role = StageInput::Role::kWindows, .windows = std::move(windows)});
}

}  // namespace cuboid
