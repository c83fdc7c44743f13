// Values pass along the links within bands of a graph's nodes. The taller the bands, the fewer
// rounds an algorithm needs, so they are as tall as memory allows, even if threads are left idle.

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "optimizer/layout/blocking.h"
#include "optimizer/lower/lowering.h"

namespace cuboid {
namespace {

// Its value as read, computed and stored, and the kernel's scratch.
constexpr double kBytesPerGraphNode = 3 * sizeof(double) + PropagateStep::kScratchBytesPerNode;

// What a tile holds for the band that has the most in its square on the diagonal.
double FullestSquareBytes(std::span<const LocatedSlice> blocks, int64_t band) {
  std::map<int64_t, double> bytes;  // by band
  double most = 0;
  for (const LocatedSlice& located : blocks) {
    const auto [down, across] = Blocking{band, band}.Covering(located.mapping.target());
    const Range bands = down.Intersect(across);
    for (int64_t n = bands.begin; n < bands.end; ++n)
      most = std::max(most, bytes[n] += Real(located.plain_bytes));
  }
  return most;
}

int64_t TallestBand(const View& links, Slots slots, const PlanContext& context) {
  if (const auto side = context.settings.block_size) return *side;
  const int64_t nodes = links.shape.rows;
  const std::vector<LocatedSlice> blocks = links.Locate(slots);
  const auto fits = [&](int64_t band, double room) {
    return FullestSquareBytes(blocks, band) + Real(std::min(band, nodes)) * kBytesPerGraphNode <=
           room;
  };
  int64_t band = std::min(PowerOfTwoAtLeast(nodes), kMaxBlockSide);
  if (fits(band, context.cluster.stage_memory_bytes())) return band;
  // A tile holds whole blocks, so to cut those saves nothing.
  const double room = context.cluster.tile_memory_bytes();
  const Blocking grain = links.CoarsestBlocking(slots);
  const int64_t least =
      std::min({grain.rows, grain.cols, PowerOfTwoBelow(room / 2 / kBytesPerGraphNode)});
  while (band > least && !fits(band, room)) band /= 2;
  return band;
}

}  // namespace

SlotId Lowering::AddPropagationStage(const Node& node) {
  const NodePtr& graph = node.operands[0];
  View links = PlainViewOf(graph);
  View values = CompactViewOf(node.operands[1]);
  const Blocking tile{TallestBand(links, plan_.slots(), context_), 1};
  const PropagateStep step{0, 1, node.As<op::Propagate>()->rule, graph->type.element,
                           node.type.element};
  const auto square = [](const Region& band) { return std::vector{Region{band.rows, band.rows}}; };
  using enum StageInput::Role;
  Stage stage{.shape = node.shape(),
              .tile = tile,
              .program = {{step}},
              .inputs = {{.view = std::move(links), .role = kWindows, .windows = square},
                         {std::move(values), kTile}},
              .home = PlaceNew({node.shape(), tile, node.bytes()}, context_)};
  const Blocking blocking{std::min(tile.rows, DenseBlocking(node.shape(), context_).rows), 1};
  return plan_.AddStage(std::move(stage), {Describe(node), node.type, blocking});
}

}  // namespace cuboid
