#include "core/task/sink_rules.h"

#include <algorithm>

#include "core/task/malformed_task.h"
#include "core/task/product_model.h"

namespace cuboid {
namespace {

constexpr double kWorkPerRankedCell = 20'000;  // that is kept: several others led before it

SinkMode Mode(const EmitSink& /*sink*/) { return SinkMode::kStore; }
void Wire(const EmitSink& /*sink*/, Wiring& /*wiring*/) {}
SinkTarget Target(const EmitSink& /*sink*/, const Task& /*task*/, const Tile& tile) {
  return {tile.region, tile.region};
}
BlockEstimate Model(const EmitSink& /*sink*/, const BlockEstimate& tile, TileModel& /*model*/) {
  return tile;
}

SinkMode Mode(const ReduceSink& /*sink*/) { return SinkMode::kFold; }
void Wire(const ReduceSink& sink, Wiring& /*wiring*/) {
  const Shape shape = sink.reduction.shape;
  Require(IsPossible(shape), "it reduces a {}×{} matrix", shape.rows, shape.cols);
}
SinkTarget Target(const ReduceSink& sink, const Task& /*task*/, const Tile& tile) {
  const Region state{{0, sink.reduction.state_rows()}, sink.reduction.LanesOf(tile.region)};
  return {state, state};
}
BlockEstimate Model(const ReduceSink& sink, const BlockEstimate& tile, TileModel& model) {
  const Reduction& reduction = sink.reduction;
  const bool is_sum = reduction.state_rows() == 1;
  model.cost.work += tile.cells * kWorkPerInstruction * (is_sum ? 2 : 4);
  return model.Write({reduction.state_rows(), reduction.LanesOf(model.tile).size()}, Kind::kDense,
                     ElementType::kFloat64);
}

SinkMode Mode(const ScanSink& /*sink*/) { return SinkMode::kScan; }
void Wire(const ScanSink& sink, Wiring& /*wiring*/) {
  Require(sink.lanes != ReduceAxis::kWhole, "its running sums follow no axis");
}
SinkTarget Target(const ScanSink& sink, const Task& /*task*/, const Tile& tile) {
  const Region& cells = tile.region;
  return {cells, cells, {{0, 1}, sink.lanes == ReduceAxis::kColumns ? cells.cols : cells.rows}};
}
BlockEstimate Model(const ScanSink& /*sink*/, const BlockEstimate& tile, TileModel& /*model*/) {
  RequireKind("a tile of running sums", tile, Kind::kDense);
  return tile;
}

SinkMode Mode(const TransposeMultiplySink& /*sink*/) { return SinkMode::kFold; }
void Wire(const TransposeMultiplySink& sink, Wiring& wiring) {
  wiring.Reads(sink.input, InputUse::kCells);
}
SinkTarget Target(const TransposeMultiplySink& sink, const Task& task, const Tile& tile) {
  const Shape factor = task.inputs[tile.inputs[sink.input]].shape;
  const Region product = Region::Of({factor.cols, tile.region.cols.size()});
  return {product, product};
}
BlockEstimate Model(const TransposeMultiplySink& sink, const BlockEstimate& tile,
                    TileModel& model) {
  RequireKind("a projected tile", tile, Kind::kDense);
  InputSize left = model.input(sink.input);
  left.shape = left.shape.Transposed();
  left.is_transposed = !left.is_transposed;
  return ModelProduct({.left_kind = sink.kind, .type = tile.type}, left,
                      {tile.shape, tile.cells, tile.bytes()}, {left.shape.rows, tile.shape.cols},
                      model);
}

SinkMode Mode(const TopSink& /*sink*/) { return SinkMode::kFold; }
void Wire(const TopSink& sink, Wiring& wiring) {
  if (sink.exclude_input != kNoInput) wiring.Reads(sink.exclude_input, InputUse::kCells);
  RequireRanking(sink.ranking);
  Require(IsBetween(sink.width, 1, kMaxAxisLength), "it ranks rows of {} cells", sink.width);
}
SinkTarget Target(const TopSink& sink, const Task& /*task*/, const Tile& tile) {
  return {tile.region, sink.BlockAround(tile.region)};
}
BlockEstimate Model(const TopSink& sink, const BlockEstimate& tile, TileModel& model) {
  if (sink.exclude_input != kNoInput)
    RequireBroadcast(model.input(sink.exclude_input).shape, tile.shape);
  Require(model.tile.cols.end <= sink.BlockAround(model.tile).cols.end,
          "a tile lies beyond the ranked rows");
  model.cost.work += tile.cells * kWorkPerInstruction;
  const double cells = std::min(tile.cells, Shape{tile.shape.rows, sink.ranking.count}.area());
  BlockEstimate best = model.Write(tile.shape, Kind::kSparse, tile.type, cells, kWorkPerRankedCell);
  best.most_cells_per_row = static_cast<double>(sink.ranking.count);
  return best;
}

SinkMode Mode(const BinSink& /*sink*/) { return SinkMode::kFold; }
void Wire(const BinSink& sink, Wiring& /*wiring*/) {
  for (const auto [length, bins] : {sink.bins.rows, sink.bins.cols}) {
    Require(length <= kMaxAxisLength && IsBetween(bins, 1, length),
            "it cuts {} positions into {} bins", length, bins);
  }
}
SinkTarget Target(const BinSink& sink, const Task& /*task*/, const Tile& tile) {
  return {.cells = sink.bins.Covering(tile.region),
          .written = Region::Of(sink.bins.shape()),
          .in_place = true};
}
BlockEstimate Model(const BinSink& sink, const BlockEstimate& tile, TileModel& model) {
  Require(LiesIn(model.tile, {sink.bins.rows.length, sink.bins.cols.length}),
          "a tile lies outside the binned matrix");
  model.cost.work += tile.cells * kWorkPerInstruction;
  return model.Write(sink.bins.Covering(model.tile).shape(), Kind::kDense, ElementType::kFloat64);
}

SinkMode Mode(const DigitSink& /*sink*/) { return SinkMode::kFold; }
void Wire(const DigitSink& sink, Wiring& /*wiring*/) {
  const auto& [prefix_bits, prefixes] = sink.digits;
  Require(IsIndex(prefix_bits, 64) && !prefixes.empty() && std::ranges::is_sorted(prefixes),
          "it counts the digits after {} prefixes of {} bits", prefixes.size(), prefix_bits);
}
SinkTarget Target(const DigitSink& sink, const Task& /*task*/, const Tile& /*tile*/) {
  return {Region::Of(sink.digits.shape()), Region::Of(sink.digits.shape())};
}
BlockEstimate Model(const DigitSink& sink, const BlockEstimate& tile, TileModel& model) {
  model.cost.work += tile.cells * kWorkPerInstruction * 4;
  return model.Write(sink.digits.shape(), Kind::kDense, ElementType::kFloat64);
}

}  // namespace

SinkMode ModeOf(const Sink& sink) {
  return std::visit([](const auto& form) { return Mode(form); }, sink);
}

SinkTarget TargetOf(const Sink& sink, const Task& task, const Tile& tile) {
  return std::visit([&](const auto& form) { return Target(form, task, tile); }, sink);
}

void WireSink(const Sink& sink, Wiring& wiring) {
  std::visit([&](const auto& form) { Wire(form, wiring); }, sink);
}

BlockEstimate ModelSink(const Sink& sink, TileModel& model) {
  return std::visit([&](const auto& form) { return Model(form, model.made.back(), model); }, sink);
}

}  // namespace cuboid
