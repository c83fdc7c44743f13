#include "proto/convert.h"

#include <utility>
#include <vector>

#include "core/base/overloaded.h"
#include "core/task/malformed_task.h"
#include "cuboid/internal/tasks.pb.h"

namespace cuboid {
namespace {

template <typename Enum>
uint32_t Number(Enum value) {
  return static_cast<uint32_t>(value);
}

// Each enum's last value, and what its values are.
constexpr auto LastOf(Kind) { return std::pair(Kind::kSparse, "kind of block"); }
constexpr auto LastOf(ElementType) { return std::pair(ElementType::kFloat32, "element type"); }
constexpr auto LastOf(CellOp) { return std::pair(CellOp::kSelect, "operator"); }
constexpr auto LastOf(ReduceOp) { return std::pair(ReduceOp::kCount, "reduction"); }
constexpr auto LastOf(ReduceAxis) { return std::pair(ReduceAxis::kRows, "axis"); }
constexpr auto LastOf(Propagation) { return std::pair(Propagation::kSpreadMin, "propagation"); }
constexpr auto LastOf(Generator::Formula) {
  return std::pair(Generator::Formula::kLiteral, "generator");
}
constexpr auto LastOf(Routine::Method) { return std::pair(Routine::Method::kSweep, "routine"); }

constexpr auto LastOf(Ordering::Method) {
  return std::pair(Ordering::Method::kMergePairs, "ordering");
}

template <typename Enum>
Enum Known(uint32_t number) {
  const auto [last, noun] = LastOf(Enum());
  Require(number <= Number(last), "this worker knows no {} with the number {}", noun, number);
  return static_cast<Enum>(number);
}

template <typename T>
void Fill(google::protobuf::RepeatedField<T>& out, const std::vector<T>& values) {
  out.Assign(values.begin(), values.end());
}

template <typename T>
std::vector<T> Read(const google::protobuf::RepeatedField<T>& values) {
  return {values.begin(), values.end()};
}

void Fill(internal::Shape& out, Shape shape) {
  out.set_rows(shape.rows);
  out.set_cols(shape.cols);
}

Shape Read(const internal::Shape& shape) { return {shape.rows(), shape.cols()}; }

void Fill(internal::Region& out, const Region& region) {
  out.set_first_row(region.rows.begin);
  out.set_end_row(region.rows.end);
  out.set_first_col(region.cols.begin);
  out.set_end_col(region.cols.end);
}

Region Read(const internal::Region& region) {
  return {{region.first_row(), region.end_row()}, {region.first_col(), region.end_col()}};
}

void Fill(internal::Reduction& out, const Reduction& reduction) {
  out.set_op(Number(reduction.op));
  out.set_lanes(Number(reduction.lanes));
  Fill(*out.mutable_shape(), reduction.shape);
  out.set_stored_only(reduction.stored_only);
  out.set_ddof(reduction.ddof);
}

Reduction Read(const internal::Reduction& in) {
  return {Known<ReduceOp>(in.op()), Known<ReduceAxis>(in.lanes()), Read(in.shape()),
          in.stored_only(), in.ddof()};
}

void Fill(internal::Ranking& out, const Ranking& ranking) {
  out.set_count(ranking.count);
  out.set_ascending(ranking.ascending);
  out.set_keeps_dense_nan(ranking.keeps_dense_nan);
}

Ranking Read(const internal::Ranking& in) {
  return {in.count(), in.ascending(), in.keeps_dense_nan()};
}

void Fill(internal::Step::Generate& out, const Generator& generator) {
  out.set_formula(Number(generator.formula));
  Fill(*out.mutable_shape(), generator.shape);
  out.set_seed(generator.seed);
  out.set_low(generator.low);
  out.set_high(generator.high);
  out.set_density(generator.density);
  Fill(*out.mutable_values(), generator.values);
}

Generator Read(const internal::Step::Generate& in, ElementType type) {
  return {.formula = Known<Generator::Formula>(in.formula()),
          .shape = Read(in.shape()),
          .type = type,
          .seed = in.seed(),
          .low = in.low(),
          .high = in.high(),
          .density = in.density(),
          .values = Read(in.values())};
}

void Fill(internal::Step::Map& out, const MapStep& step) {
  Fill(*out.mutable_sources(), step.sources);
  Fill(*out.mutable_drivers(), step.program.drivers);
  for (const CellInstruction& instruction : step.program.instructions) {
    auto& added = *out.add_instructions();
    added.set_op(Number(instruction.op));
    added.set_a(instruction.operands[0]);
    added.set_b(instruction.operands[1]);
    added.set_c(instruction.operands[2]);
    added.set_constant(instruction.constant);
  }
}

MapStep Read(const internal::Step::Map& in, Kind kind, ElementType type) {
  MapStep step{Read(in.sources()), {{}, type, kind, Read(in.drivers())}};
  for (const auto& instruction : in.instructions()) {
    step.program.instructions.push_back({Known<CellOp>(instruction.op()),
                                         {instruction.a(), instruction.b(), instruction.c()},
                                         instruction.constant()});
  }
  return step;
}

void Fill(internal::Step::Order& out, const Ordering& ordering) {
  out.set_method(Number(ordering.method));
  Fill(*out.mutable_quantiles(), ordering.quantiles);
  out.set_stored_only(ordering.stored_only);
  out.set_runs(ordering.runs);
  out.set_partner_bits(ordering.partner_bits);
}

Ordering Read(const internal::Step::Order& in) {
  return {Known<Ordering::Method>(in.method()), Read(in.quantiles()), in.stored_only(), in.runs(),
          in.partner_bits()};
}

void Fill(internal::Step& out, const Step& any) {
  const auto makes = [&out](Kind kind, ElementType type) {
    out.set_kind(Number(kind));
    out.set_type(Number(type));
  };
  std::visit(Overloaded{
                 [&](const ReadStep& step) {
                   makes(step.kind, step.type);
                   out.mutable_read()->set_input(step.input);
                 },
                 [&](const MultiplyStep& step) {
                   out.set_type(Number(step.type));
                   auto& multiply = *out.mutable_multiply();
                   multiply.set_left_input(step.left_input);
                   multiply.set_right_input(step.right_input);
                   multiply.set_left_kind(Number(step.left_kind));
                   multiply.set_right_kind(Number(step.right_kind));
                   multiply.set_strassen(step.strassen);
                 },
                 [&](const AddUpStep& step) {
                   makes(step.kind, step.type);
                   out.mutable_add_up()->set_input(step.input);
                 },
                 [&](const FinishStep& step) {
                   out.set_type(Number(step.type));
                   out.mutable_finish()->set_input(step.input);
                   Fill(*out.mutable_finish()->mutable_reduction(), step.reduction);
                 },
                 [&](const GenerateStep& step) {
                   out.set_type(Number(step.generator.type));
                   Fill(*out.mutable_generate(), step.generator);
                 },
                 [&](const ConvertStep& step) {
                   makes(step.kind, step.type);
                   out.mutable_convert()->set_source(step.source);
                 },
                 [&](const MapStep& step) {
                   makes(step.program.kind, step.program.type);
                   Fill(*out.mutable_map(), step);
                 },
                 [&](const SddmmStep& step) {
                   makes(step.side_kind, step.type);
                   out.mutable_sample()->set_pattern_source(step.pattern_source);
                   out.mutable_sample()->set_left_input(step.left_input);
                   out.mutable_sample()->set_right_input(step.right_input);
                 },
                 [&](const DistanceStep& step) {
                   makes(step.side_kind, step.type);
                   out.mutable_distance()->set_left_input(step.left_input);
                   out.mutable_distance()->set_right_input(step.right_input);
                   out.mutable_distance()->set_pattern_source(step.pattern_source);
                 },
                 [&](const RankProductStep& step) {
                   makes(step.side_kind, step.type);
                   auto& rank = *out.mutable_rank_product();
                   rank.set_left_input(step.left_input);
                   rank.set_right_input(step.right_input);
                   rank.set_column_input(step.column_input);
                   rank.set_row_input(step.row_input);
                   rank.set_exclude_input(step.exclude_input);
                   rank.set_count(step.count);
                   rank.set_symmetric(step.symmetric);
                 },
                 [&](const RoutineStep& step) {
                   out.set_type(Number(step.routine.type));
                   out.mutable_routine()->set_method(Number(step.routine.method));
                   out.mutable_routine()->set_precision(Number(step.routine.precision));
                   out.mutable_routine()->set_first_row(step.routine.first_row);
                   out.mutable_routine()->set_steps(step.routine.steps);
                 },
                 [&](const ObserveStep& step) { out.mutable_observe()->set_source(step.source); },
                 [&](const TopStep& step) {
                   out.set_type(Number(step.type));
                   out.mutable_top()->set_input(step.input);
                   Fill(*out.mutable_top()->mutable_ranking(), step.ranking);
                 },
                 [&](const KeepStep& step) {
                   out.mutable_keep()->set_source(step.source);
                   out.mutable_keep()->set_mask_source(step.mask_source);
                   out.mutable_keep()->set_at_stored_zeros(step.at_stored_zeros);
                 },
                 [&](const PatchStep& step) {
                   out.mutable_patch()->set_source(step.source);
                   out.mutable_patch()->set_patch_source(step.patch_source);
                   out.mutable_patch()->set_erases(step.erases);
                 },
                 [&](const DiagonalsStep& step) {
                   out.mutable_diagonals()->set_source(step.source);
                   out.mutable_diagonals()->set_begin(step.diagonals.begin);
                   out.mutable_diagonals()->set_end(step.diagonals.end);
                 },
                 [&](const TakeStep& step) {
                   makes(step.kind, step.type);
                   out.mutable_take()->set_input(step.input);
                   out.mutable_take()->set_picks_input(step.picks_input);
                   out.mutable_take()->set_rows(step.rows);
                 },
                 [&](const ReshapeStep& step) {
                   makes(step.kind, step.type);
                   out.mutable_reshape()->set_input(step.input);
                   out.mutable_reshape()->set_width(step.width);
                 },
                 [&](const OrderStep& step) {
                   makes(step.kind, step.type);
                   out.mutable_order()->set_input(step.input);
                   Fill(*out.mutable_order(), step.ordering);
                 },
                 [&](const PropagateStep& step) {
                   out.set_type(Number(step.type));
                   out.mutable_propagate()->set_links_input(step.links_input);
                   out.mutable_propagate()->set_values_input(step.values_input);
                   out.mutable_propagate()->set_rule(Number(step.rule));
                   out.mutable_propagate()->set_links_type(Number(step.links_type));
                 },
             },
             any);
}

Step Read(const internal::Step& in) {
  const auto kind = Known<Kind>(in.kind());
  const auto type = Known<ElementType>(in.type());
  switch (in.form_case()) {
    case internal::Step::kRead:
      return ReadStep{in.read().input(), kind, type};
    case internal::Step::kMultiply:
      return MultiplyStep{in.multiply().left_input(),
                          in.multiply().right_input(),
                          Known<Kind>(in.multiply().left_kind()),
                          Known<Kind>(in.multiply().right_kind()),
                          type,
                          in.multiply().strassen()};
    case internal::Step::kAddUp:
      return AddUpStep{in.add_up().input(), kind, type};
    case internal::Step::kFinish:
      return FinishStep{in.finish().input(), Read(in.finish().reduction()), type};
    case internal::Step::kGenerate:
      return GenerateStep{Read(in.generate(), type)};
    case internal::Step::kConvert:
      return ConvertStep{in.convert().source(), kind, type};
    case internal::Step::kMap:
      return Read(in.map(), kind, type);
    case internal::Step::kKeep:
      return KeepStep{in.keep().source(), in.keep().mask_source(), in.keep().at_stored_zeros()};
    case internal::Step::kPatch:
      return PatchStep{in.patch().source(), in.patch().patch_source(), in.patch().erases()};
    case internal::Step::kSample:
      return SddmmStep{in.sample().pattern_source(), in.sample().left_input(),
                       in.sample().right_input(), kind, type};
    case internal::Step::kDistance:
      return DistanceStep{in.distance().left_input(), in.distance().right_input(),
                          in.distance().pattern_source(), kind, type};
    case internal::Step::kRankProduct: {
      const auto& rank = in.rank_product();
      return RankProductStep{rank.left_input(),
                             rank.right_input(),
                             rank.column_input(),
                             rank.row_input(),
                             rank.exclude_input(),
                             rank.count(),
                             rank.symmetric(),
                             kind,
                             type};
    }
    case internal::Step::kObserve:
      return ObserveStep{in.observe().source()};
    case internal::Step::kTop:
      return TopStep{in.top().input(), Read(in.top().ranking()), type};
    case internal::Step::kRoutine:
      return RoutineStep{{Known<Routine::Method>(in.routine().method()), type,
                          Known<ElementType>(in.routine().precision()), in.routine().first_row(),
                          in.routine().steps()}};
    case internal::Step::kDiagonals:
      return DiagonalsStep{in.diagonals().source(), {in.diagonals().begin(), in.diagonals().end()}};
    case internal::Step::kTake:
      return TakeStep{in.take().input(), kind, type, in.take().picks_input(), in.take().rows()};
    case internal::Step::kReshape:
      return ReshapeStep{in.reshape().input(), kind, type, in.reshape().width()};
    case internal::Step::kOrder:
      return OrderStep{in.order().input(), kind, type, Read(in.order())};
    case internal::Step::kPropagate:
      return PropagateStep{in.propagate().links_input(), in.propagate().values_input(),
                           Known<Propagation>(in.propagate().rule()),
                           Known<ElementType>(in.propagate().links_type()), type};
    case internal::Step::FORM_NOT_SET:
      break;
  }
  throw MalformedTask("it has a step that this worker does not know");
}

Sink ReadSink(const internal::TaskBatch& in) {
  switch (in.sink_case()) {
    case internal::TaskBatch::kEmitMirrored:
      return EmitSink{in.emit_mirrored(), in.emit_packed()};
    case internal::TaskBatch::kReduce:
      return ReduceSink{Read(in.reduce())};
    case internal::TaskBatch::kScanLanes:
      return ScanSink{Known<ReduceAxis>(in.scan_lanes())};
    case internal::TaskBatch::kProject:
      return TransposeMultiplySink{in.project().input(), Known<Kind>(in.project().kind())};
    case internal::TaskBatch::kTop:
      return TopSink{Read(in.top().ranking()), in.top().width(), in.top().exclude_input()};
    case internal::TaskBatch::kBin:
      return BinSink{Bins::Over(Read(in.bin().matrix()), Read(in.bin().grid()))};
    case internal::TaskBatch::kDigits:
      return DigitSink{{in.digits().prefix_bits(), Read(in.digits().prefixes())}};
    case internal::TaskBatch::SINK_NOT_SET:
      break;
  }
  throw MalformedTask("it has a sink that this worker does not know");
}

void Fill(internal::Task::Pass& out, const std::vector<Tile>& tiles) {
  for (const Tile& tile : tiles) {
    auto& added = *out.add_tiles();
    Fill(*added.mutable_region(), tile.region);
    Fill(*added.mutable_inputs(), tile.inputs);
  }
}

std::vector<Tile> Read(const internal::Task::Pass& in) {
  std::vector<Tile> tiles;
  for (const auto& tile : in.tiles()) tiles.push_back({Read(tile.region()), Read(tile.inputs())});
  return tiles;
}

void Fill(internal::Task& out, const Task& task) {
  out.set_part(task.part);
  out.set_holds_inputs(task.holds_inputs);
  out.set_threads(task.threads);
  for (const SubmatrixRef& input : task.inputs) {
    auto& added_input = *out.add_inputs();
    Fill(*added_input.mutable_shape(), input.shape);
    for (const SliceRef& slice : input.slices) {
      auto& added = *added_input.add_slices();
      *added.mutable_block() = ToProto(slice.block);
      Fill(*added.mutable_window(), slice.mapping.window);
      added.set_transposed(slice.mapping.transposed);
      added.set_row(slice.mapping.row);
      added.set_col(slice.mapping.col);
      added.set_cells(slice.cells);
      added.set_bytes(slice.bytes);
      added.set_share(slice.share);
    }
  }
  Fill(*out.mutable_tiles(), task.tiles);
  for (const std::vector<Tile>& round : task.rounds) Fill(*out.add_rounds(), round);
}

Task Read(const internal::Task& in) {
  Task task{.part = in.part(), .holds_inputs = in.holds_inputs(), .threads = in.threads()};
  for (const auto& input : in.inputs()) {
    SubmatrixRef& added = task.inputs.emplace_back(Read(input.shape()));
    for (const auto& slice : input.slices()) {
      added.slices.push_back({FromProto(slice.block()),
                              {Read(slice.window()), slice.transposed(), slice.row(), slice.col()},
                              slice.cells(),
                              slice.bytes(),
                              slice.share()});
    }
  }
  task.tiles = Read(in.tiles());
  for (const auto& round : in.rounds()) task.rounds.push_back(Read(round));
  return task;
}

}  // namespace

internal::ObjectId ToProto(const ObjectId& id) {
  internal::ObjectId out;
  out.set_version(id.version);
  out.set_row(id.row);
  out.set_col(id.col);
  out.set_part(id.part);
  return out;
}

ObjectId FromProto(const internal::ObjectId& id) {
  return {id.version(), id.row(), id.col(), id.part()};
}

internal::WorkerIdentity ToProto(const WorkerIdentity& identity) {
  internal::WorkerIdentity out;
  out.set_database(identity.database);
  out.set_worker(identity.worker);
  return out;
}

WorkerIdentity FromProto(const internal::WorkerIdentity& identity) {
  return {identity.database(), identity.worker()};
}

internal::ObjectRef ToProto(const ObjectRef& object) {
  internal::ObjectRef out;
  *out.mutable_id() = ToProto(object.id);
  out.set_holder(object.holder);
  return out;
}

ObjectRef FromProto(const internal::ObjectRef& object) {
  return {FromProto(object.id()), object.holder()};
}

internal::Region ToProto(const Region& region) {
  internal::Region out;
  Fill(out, region);
  return out;
}

Region FromProto(const internal::Region& region) { return Read(region); }

internal::TaskBatch ToProto(const TaskBatch& batch) {
  internal::TaskBatch out;
  for (const Step& step : batch.program.steps) Fill(*out.add_steps(), step);
  std::visit(Overloaded{
                 [&](const EmitSink& sink) {
                   out.set_emit_mirrored(sink.mirror);
                   out.set_emit_packed(sink.pack);
                 },
                 [&](const TransposeMultiplySink& sink) {
                   out.mutable_project()->set_input(sink.input);
                   out.mutable_project()->set_kind(Number(sink.kind));
                 },
                 [&](const TopSink& sink) {
                   Fill(*out.mutable_top()->mutable_ranking(), sink.ranking);
                   out.mutable_top()->set_width(sink.width);
                   out.mutable_top()->set_exclude_input(sink.exclude_input);
                 },
                 [&](const BinSink& sink) {
                   Fill(*out.mutable_bin()->mutable_matrix(),
                        {sink.bins.rows.length, sink.bins.cols.length});
                   Fill(*out.mutable_bin()->mutable_grid(), sink.bins.shape());
                 },
                 [&](const DigitSink& sink) {
                   out.mutable_digits()->set_prefix_bits(sink.digits.prefix_bits);
                   Fill(*out.mutable_digits()->mutable_prefixes(), sink.digits.prefixes);
                 },
                 [&](const ReduceSink& sink) { Fill(*out.mutable_reduce(), sink.reduction); },
                 [&](const ScanSink& sink) { out.set_scan_lanes(Number(sink.lanes)); },
             },
             batch.program.sink);
  out.set_output(batch.output);
  out.set_tiles_ahead(batch.tiles_ahead);
  out.set_on_gpu(batch.on_gpu);
  out.set_insists_on_gpu(batch.insists_on_gpu);
  out.set_routes(batch.routes);
  out.set_stealable(batch.stealable);
  Fill(*out.mutable_garbage(), batch.garbage);
  Fill(*out.mutable_output_blocking(), {batch.output_blocking.rows, batch.output_blocking.cols});
  out.set_flush_denormals(batch.flush_denormals);
  out.mutable_peers()->insert(batch.peers.begin(), batch.peers.end());
  for (const Task& task : batch.tasks) Fill(*out.add_tasks(), task);
  return out;
}

TaskBatch FromProto(const internal::TaskBatch& batch) {
  TaskBatch out{.output = batch.output(),
                .output_blocking = {batch.output_blocking().rows(), batch.output_blocking().cols()},
                .flush_denormals = batch.flush_denormals(),
                .peers = {batch.peers().begin(), batch.peers().end()},
                .tiles_ahead = batch.tiles_ahead(),
                .on_gpu = batch.on_gpu(),
                .insists_on_gpu = batch.insists_on_gpu()};
  for (const auto& step : batch.steps()) out.program.steps.push_back(Read(step));
  out.program.sink = ReadSink(batch);
  for (const auto& task : batch.tasks()) out.tasks.push_back(Read(task));
  out.routes = batch.routes();
  out.stealable = batch.stealable();
  out.garbage = Read(batch.garbage());
  return out;
}

internal::BatchReport ToProto(const BatchReport& report) {
  internal::BatchReport out;
  for (const BatchReport::Written& block : report.blocks) {
    auto& added = *out.add_blocks();
    *added.mutable_id() = ToProto(block.id);
    added.set_cells(block.cells);
    added.set_bytes(block.bytes);
  }
  out.set_received_bytes(report.received_bytes);
  out.set_peak_memory_bytes(report.peak_memory_bytes);
  out.set_flops(report.flops);
  out.set_gpu_tasks(report.gpu.tasks);
  out.set_gpu_fallbacks(report.gpu.fallbacks);
  out.set_subcuboids_p(report.gpu.subcuboids.p);
  out.set_subcuboids_q(report.gpu.subcuboids.q);
  out.set_subcuboids_r(report.gpu.subcuboids.r);
  out.set_pcie_bytes(report.gpu.pcie_bytes);
  out.set_gpu_calls(report.gpu.calls.queued);
  out.set_gpu_allocations(report.gpu.calls.allocations);
  out.set_gpu_waits(report.gpu.calls.waits);
  out.set_jobs(report.jobs);
  out.set_tiles(report.tiles);
  out.set_busy_seconds(report.busy_seconds);
  out.set_only_block(report.only_block.data(), report.only_block.size());
  return out;
}

BatchReport FromProto(const internal::BatchReport& report) {
  BatchReport out{{}, report.received_bytes(), report.peak_memory_bytes(), report.flops()};
  out.gpu = {report.gpu_tasks(),
             report.gpu_fallbacks(),
             {report.subcuboids_p(), report.subcuboids_q(), report.subcuboids_r()},
             report.pcie_bytes(),
             {report.gpu_calls(), report.gpu_allocations(), report.gpu_waits()}};
  out.jobs = report.jobs();
  out.tiles = report.tiles();
  out.busy_seconds = report.busy_seconds();
  const auto only_block = std::as_bytes(std::span(report.only_block()));
  out.only_block.assign(only_block.begin(), only_block.end());
  for (const auto& block : report.blocks()) {
    out.blocks.push_back({FromProto(block.id()), block.cells(), block.bytes()});
  }
  return out;
}

}  // namespace cuboid
