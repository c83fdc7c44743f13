#include "core/task/step_rules.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/routine_traits.h"
#include "core/task/malformed_task.h"
#include "core/task/product_model.h"
#include "core/task/routine_shape.h"
#include "core/task/sink_rules.h"

namespace cuboid {
namespace {

constexpr double kWorkPerTile = 1e6;
constexpr double kWorkPerRoutineFlop = 2;
constexpr double kWorkPerGeneratedCell = 100;
constexpr double kWorkPerTransposedCell = 300;  // of a sparse block
constexpr double kWorkPerCandidate = 2000;
constexpr double kWorkPerOrderedCell = 400;
constexpr double kWorkPerLink = 500;
constexpr double kBytesPerPick = 48;

void Wire(const ReadStep& step, Wiring& wiring) { wiring.Reads(step.input, InputUse::kCells); }

BlockEstimate Model(const ReadStep& step, TileModel& model) {
  const InputSize& input = model.input(step.input);
  const BlockEstimate read{input.shape, step.kind, step.type, input.cells};
  const bool as_it_is = input.is_one_block && input.stored_bytes >= read.bytes() / 1.25;
  if (as_it_is) return read;
  const bool sorts = input.is_transposed && step.kind == Kind::kSparse;
  return model.Write(input.shape, step.kind, step.type, input.cells,
                     sorts ? kWorkPerTransposedCell : 0);
}

void Wire(const MultiplyStep& step, Wiring& wiring) {
  wiring.Reads(step.left_input, InputUse::kFactor);
  wiring.Reads(step.right_input, InputUse::kFactor);
}

BlockEstimate Model(const MultiplyStep& step, TileModel& model) {
  const Shape shape = model.tile.shape();
  if (model.inputs[step.left_input] == nullptr)
    return {shape, step.kind(), step.type, model.streamed_cells};
  return ModelProduct(step, model.input(step.left_input), model.input(step.right_input), shape,
                      model);
}

void Wire(const AddUpStep& step, Wiring& wiring) { wiring.Reads(step.input, InputUse::kTerms); }

BlockEstimate Model(const AddUpStep& step, TileModel& model) {
  const InputSize& terms = model.input(step.input);
  model.cost.work += terms.stored_bytes * kWorkPerByte;
  return model.Write(terms.shape, step.kind, step.type, terms.cells);
}

void Wire(const FinishStep& step, Wiring& wiring) { wiring.Reads(step.input, InputUse::kStates); }

BlockEstimate Model(const FinishStep& step, TileModel& model) {
  const Shape states = model.input(step.input).shape;
  RequireShape("the state of a reduction", states, {step.reduction.state_rows(), states.cols});
  model.Write(states, Kind::kDense, ElementType::kFloat64);
  const Shape row{1, states.cols};
  return model.Write(step.reduction.lanes == ReduceAxis::kRows ? row.Transposed() : row,
                     Kind::kDense, step.type);
}

void Wire(const GenerateStep& step, Wiring& /*wiring*/) {
  const Generator& generator = step.generator;
  Require(IsPossible(generator.shape), "it generates a {}×{} matrix", generator.shape.rows,
          generator.shape.cols);
  Require(generator.density >= 0 && generator.density <= 1, "a density is not between 0 and 1");
  Require(std::isfinite(generator.low) && std::isfinite(generator.high),
          "a random matrix has no finite bounds");
  Require(generator.formula != Generator::Formula::kLiteral ||
              generator.shape.area() == static_cast<double>(generator.values.size()),
          "a {}×{} literal has {} values", generator.shape.rows, generator.shape.cols,
          generator.values.size());
}

BlockEstimate Model(const GenerateStep& step, TileModel& model) {
  const Generator& generator = step.generator;
  const Region& tile = model.tile;
  Require(LiesIn(tile, generator.shape), "a tile lies outside the generated matrix");
  double cells = generator.density * tile.shape().area();
  if (generator.formula == Generator::Formula::kZeros) cells = 0;
  if (generator.formula == Generator::Formula::kEye)
    cells = static_cast<double>(tile.rows.Intersect(tile.cols).size());
  return model.Write(tile.shape(), generator.kind(), generator.type, cells, kWorkPerGeneratedCell);
}

void Wire(const ConvertStep& step, Wiring& wiring) { wiring.Needs(step.source); }

BlockEstimate Model(const ConvertStep& step, TileModel& model) {
  const BlockEstimate& source = model.made[step.source];
  return model.Write(source.shape, step.kind, step.type, source.cells);
}

void Wire(const MapStep& step, Wiring& wiring) {
  for (const int32_t source : step.sources) wiring.Needs(source);
  const CellProgram& program = step.program;
  const int64_t input_count = std::ssize(step.sources);
  Require(!program.instructions.empty(), "a cell program has no instructions");
  for (int64_t n = 0; const auto& [op, operands, constant] : program.instructions) {
    Require(op != CellOp::kInput || IsIndex(operands[0], input_count),
            "instruction {} reads source {} of {}", n, operands[0], input_count);
    for (const int32_t operand : std::span(operands).first(ArityOf(op)))
      Require(IsIndex(operand, n), "instruction {} needs instruction {}", n, operand);
    ++n;
  }
  for (const int32_t driver : program.drivers) {
    Require(IsIndex(driver, input_count), "a cell program is driven by source {} of {}", driver,
            input_count);
  }
}

BlockEstimate Model(const MapStep& step, TileModel& model) {
  const CellProgram& program = step.program;
  const Shape shape = model.tile.shape();
  const bool everywhere = program.drivers.empty();
  if (everywhere) RequireCountable(shape, Kind::kDense);
  for (const int32_t index : step.sources) {
    const BlockEstimate& source = model.made[index];
    RequireBroadcast(source.shape, shape);
    if (everywhere && source.kind == Kind::kSparse)
      model.Write(source.shape, Kind::kDense, source.type);
  }
  double cells = everywhere ? shape.area() : 0;
  for (const int32_t index : program.drivers) {
    const BlockEstimate& driver = model.made[step.sources[index]];
    RequireKind("the driver of a cell program", driver, Kind::kSparse);
    RequireShape("the driver of a cell program", driver.shape, shape);
    cells += driver.cells;
  }
  return model.Write(shape, program.kind, program.type, cells,
                     kWorkPerInstruction * static_cast<double>(program.instructions.size()));
}

void Wire(const KeepStep& step, Wiring& wiring) {
  wiring.Needs(step.source);
  wiring.Needs(step.mask_source);
}

BlockEstimate Model(const KeepStep& step, TileModel& model) {
  const BlockEstimate& source = model.made[step.source];
  const BlockEstimate& mask = model.made[step.mask_source];
  RequireShape("a mask", mask.shape, source.shape);
  return model.Write(source.shape, Kind::kSparse, source.type, mask.cells);
}

void Wire(const PatchStep& step, Wiring& wiring) {
  wiring.Needs(step.source);
  wiring.Needs(step.patch_source);
}

BlockEstimate Model(const PatchStep& step, TileModel& model) {
  const BlockEstimate& source = model.made[step.source];
  const BlockEstimate& patch = model.made[step.patch_source];
  RequireShape("a patch", patch.shape, source.shape);
  Require(patch.kind == Kind::kSparse && patch.type == source.type,
          "a patch is dense, or of another type");
  return model.Write(source.shape, source.kind, source.type,
                     source.cells + (step.erases ? 0 : patch.cells));
}

void Wire(const SddmmStep& step, Wiring& wiring) {
  wiring.Needs(step.pattern_source);
  wiring.Reads(step.left_input, InputUse::kFactor);
  wiring.Reads(step.right_input, InputUse::kFactor);
}

BlockEstimate Model(const SddmmStep& step, TileModel& model) {
  return ModelSampledProduct(step, model.made[step.pattern_source], model.input(step.left_input),
                             model.input(step.right_input), model);
}

void Wire(const DistanceStep& step, Wiring& wiring) {
  wiring.Reads(step.left_input, InputUse::kCells);
  wiring.Reads(step.right_input, InputUse::kCells);
  if (step.pattern_source != kNoInput) wiring.Needs(step.pattern_source);
}

// The inputs have a row for each of the tile's rows, and for each of its columns.
void RequireSides(const InputSize& left, const InputSize& right, Kind kind, Shape tile) {
  RequireShape("the left side", left.shape, {tile.rows, right.shape.cols});
  RequireShape("the right side", right.shape, {tile.cols, left.shape.cols});
  RequireBlock(left.shape, kind);
  RequireBlock(right.shape, kind);
}

BlockEstimate Model(const DistanceStep& step, TileModel& model) {
  const Shape shape = model.tile.shape();
  const InputSize& left = model.input(step.left_input);
  const InputSize& right = model.input(step.right_input);
  RequireSides(left, right, step.side_kind, shape);
  double work = 0;
  for (const InputSize* side : {&left, &right}) {
    model.Write(side->shape, step.side_kind, step.type, side->cells);
    work += side->cells / Real(side->shape.rows) * kWorkPerInstruction;
  }
  if (step.pattern_source == kNoInput) return model.Write(shape, Kind::kDense, step.type, 0, work);
  const BlockEstimate& pattern = model.made[step.pattern_source];
  RequireKind("the pattern of distances", pattern, Kind::kSparse);
  RequireShape("the pattern of distances", pattern.shape, shape);
  return model.Write(shape, Kind::kSparse, step.type, pattern.cells, work);
}

void Wire(const RankProductStep& step, Wiring& wiring) {
  wiring.Reads(step.left_input, InputUse::kCells);
  wiring.Reads(step.right_input, InputUse::kCells);
  for (const int32_t input : {step.column_input, step.row_input, step.exclude_input}) {
    if (input != kNoInput) wiring.Reads(input, InputUse::kCells);
  }
  const bool dense = step.side_kind == Kind::kDense;
  Require(IsBetween(step.count, 1, dense ? RankProductStep::kMostKept : kMaxAxisLength),
          "it keeps {} cells in each row of a product", step.count);
  Require(!step.symmetric || (dense && step.exclude_input == kNoInput),
          "it mirrors a ranking that is not symmetric");
}

BlockEstimate Model(const RankProductStep& step, TileModel& model) {
  const Shape shape = model.tile.shape();
  const InputSize& left = model.input(step.left_input);
  const InputSize& right = model.input(step.right_input);
  RequireSides(left, right, step.side_kind, shape);
  for (const auto& [input, wanted] : {std::pair(step.column_input, Shape{shape.rows, 1}),
                                      std::pair(step.row_input, Shape{1, shape.cols})}) {
    if (input != kNoInput) RequireShape("a term of a product", model.input(input).shape, wanted);
    model.Write(wanted, Kind::kDense, step.type);
  }
  if (step.exclude_input != kNoInput) {
    const InputSize& excluded = model.input(step.exclude_input);
    RequireBroadcast(excluded.shape, shape);
    model.Write(excluded.shape, Kind::kSparse, ElementType::kFloat64, excluded.cells);
  }
  const bool on_diagonal = model.tile.rows == model.tile.cols;
  const double terms =
      left.cells * right.cells / Real(left.shape.cols) / (step.symmetric && on_diagonal ? 2 : 1);
  model.cost.flops += 2 * terms;
  const int64_t ranked = shape.rows + (step.symmetric && !on_diagonal ? shape.cols : 0);
  if (step.side_kind == Kind::kDense) {
    const double size = Real(SizeOf(step.type));
    model.cost.work += 2 * terms * size / sizeof(double);
    // A band of each side may be copied, and one is packed. Each row has its best values and their
    // positions, in whole cache lines.
    const double band_bytes = std::max(256.0 * 1024, 512 * Real(left.shape.cols) * size);
    const auto band_of = [&](const InputSize& side) {
      return std::min(band_bytes, side.shape.area() * size);
    };
    const double list_bytes = step.count == 1 ? size : 64 * std::ceil(Real(step.count) * size / 64);
    model.cost.scratch_bytes += band_of(left) + 2 * band_of(right) + 2 * Real(ranked) * list_bytes;
  } else {
    model.cost.work += terms * kWorkPerSparseCell + shape.area() * kWorkPerInstruction;
    model.Write(left.shape, Kind::kSparse, step.type, left.cells);
    model.Write(right.shape, Kind::kSparse, step.type, right.cells, kWorkPerTransposedCell);
  }
  return model.Write(shape, Kind::kSparse, step.type,
                     std::min(shape.area(), Shape{ranked, step.count}.area()), kWorkPerCandidate);
}

void Wire(const ObserveStep& step, Wiring& wiring) { wiring.Needs(step.source); }

BlockEstimate Model(const ObserveStep& step, TileModel& model) {
  const BlockEstimate& source = model.made[step.source];
  RequireKind("what it observes", source, Kind::kSparse);
  return model.Write(source.shape, Kind::kSparse, source.type, source.cells);
}

void Wire(const TopStep& step, Wiring& wiring) {
  wiring.Reads(step.input, InputUse::kTerms);
  RequireRanking(step.ranking);
}

BlockEstimate Model(const TopStep& step, TileModel& model) {
  const InputSize& parts = model.input(step.input);
  Require(model.tile.cols.end <= parts.shape.cols, "a tile lies beyond the ranked rows");
  model.Write(parts.shape, Kind::kSparse, step.type, parts.cells, kWorkPerCandidate);
  const Shape shape{parts.shape.rows, model.tile.cols.size()};
  const double best = std::min(parts.cells, Shape{shape.rows, step.ranking.count}.area());
  return model.Write(shape, Kind::kSparse, step.type, best * shape.area() / parts.shape.area());
}

void Wire(const RoutineStep& step, Wiring& wiring) {
  Require(!wiring.uses.empty(), "a routine has no operands");
  for (int32_t n = 0; n < std::ssize(wiring.uses); ++n) wiring.Reads(n, InputUse::kCells);
  Require(IsBetween(step.routine.first_row, 0, kMaxAxisLength), "a routine starts in row {}",
          step.routine.first_row);
  Require(IsBetween(step.routine.steps, 0, Routine::kMostSteps), "a routine takes {} steps",
          step.routine.steps);
}

BlockEstimate Model(const RoutineStep& step, TileModel& model) {
  std::vector<Shape> shapes;
  std::vector<OperandSize> sizes;
  for (const InputSize* input : model.inputs) {
    shapes.push_back(input->shape);
    sizes.push_back({input->shape, input->cells});
  }
  const Shape shape = ShapeOfRoutine(step.routine.method, shapes, model.tile.shape());
  const RoutineCost cost = CostOf(step.routine, sizes);
  const ElementType arithmetic = ArithmeticOf(step.routine, shapes.front());
  model.cost.flops += cost.flops;
  model.cost.work += cost.flops * kWorkPerRoutineFlop * Real(SizeOf(arithmetic)) / sizeof(double);
  model.cost.scratch_bytes += cost.scratch_bytes;
  model.Write(shape, Kind::kDense, ElementType::kFloat64);
  return model.Write(shape, Kind::kDense, step.routine.type);
}

void Wire(const DiagonalsStep& step, Wiring& wiring) {
  wiring.Needs(step.source);
  const auto [begin, end] = step.diagonals;
  Require(IsBetween(begin, -kMaxAxisLength, end) && end <= kMaxAxisLength,
          "it keeps the diagonals from {} to {}", begin, end);
}

BlockEstimate Model(const DiagonalsStep& step, TileModel& model) {
  const BlockEstimate& source = model.made[step.source];
  return model.Write(source.shape, source.kind, source.type, source.cells);
}

void Wire(const PropagateStep& step, Wiring& wiring) {
  wiring.Reads(step.links_input, InputUse::kInPlace);
  wiring.Reads(step.values_input, InputUse::kCells);
}

BlockEstimate Model(const PropagateStep& step, TileModel& model) {
  const InputSize& links = model.input(step.links_input);
  const Range nodes = model.tile.rows;
  const Shape column{nodes.size(), 1};
  Require(LiesIn({nodes, nodes}, links.shape), "a tile lies beyond the nodes of the graph");
  RequireShape("the values of the nodes", model.input(step.values_input).shape, column);
  model.cost.scratch_bytes += column.area() * PropagateStep::kScratchBytesPerNode;
  model.cost.work += links.cells * kWorkPerLink;
  return model.Write(column, Kind::kDense, step.type);
}

void Wire(const TakeStep& step, Wiring& wiring) {
  wiring.Reads(step.input, InputUse::kInPlace);
  wiring.Reads(step.picks_input, InputUse::kCells);
}

BlockEstimate Model(const TakeStep& step, TileModel& model) {
  const InputSize& source = model.input(step.input);
  const Shape shape = model.tile.shape();
  const Shape picks =
      step.rows ? Shape{shape.rows, source.shape.rows} : Shape{shape.cols, source.shape.cols};
  RequireShape("the matrix of picks", model.input(step.picks_input).shape, picks);
  model.cost.scratch_bytes += Real(picks.rows) * kBytesPerPick;
  model.cost.work += Real(picks.rows) * kWorkPerSparseCell;
  if (step.kind == Kind::kSparse && !step.rows) model.cost.scratch_bytes += source.stored_bytes;
  return model.Write(shape, step.kind, step.type, step.density * shape.area());
}

void Wire(const ReshapeStep& step, Wiring& wiring) {
  wiring.Reads(step.input, step.kind == Kind::kSparse ? InputUse::kInPlace : InputUse::kCells);
  Require(IsBetween(step.width, 1, kMaxAxisLength), "it makes rows of {} cells", step.width);
}

BlockEstimate Model(const ReshapeStep& step, TileModel& model) {
  const InputSize& source = model.input(step.input);
  const auto [rows, cols] = model.tile;
  Require(cols.end <= step.width && (rows.size() == 1 || cols.size() == step.width) &&
              CellCount{rows.end - 1} * step.width + cols.end <= source.shape.cells(),
          "a tile is no stretch of the reshaped matrix");
  return model.Write(model.tile.shape(), step.kind, step.type, source.cells);
}

void Wire(const OrderStep& step, Wiring& wiring) {
  const Ordering& ordering = step.ordering;
  wiring.Reads(step.input, step.kind == Kind::kSparse ? InputUse::kInPlace : InputUse::kCells);
  Require(std::ranges::all_of(ordering.quantiles, [](double q) { return q >= 0 && q <= 1; }),
          "a quantile is not between 0 and 1");
  Require(ordering.runs >= 1 && IsIndex(ordering.partner_bits, ordering.runs) &&
              ordering.runs <= kMaxBlockSide,
          "it sorts in {} runs, with partners by {}", ordering.runs, ordering.partner_bits);
}

BlockEstimate Model(const OrderStep& step, TileModel& model) {
  const Ordering& ordering = step.ordering;
  const InputSize& source = model.input(step.input);
  const Shape rows{model.tile.rows.size(), source.shape.cols};
  const bool selects = ordering.method == Ordering::Method::kQuantiles;
  Require(ordering.method != Ordering::Method::kMergePairs || rows.cols % 2 == 0,
          "a row of pairs has {} cells", rows.cols);
  if (selects && step.kind == Kind::kSparse) {
    model.cost.scratch_bytes += source.stored_bytes;
    model.cost.work += source.cells * kWorkPerOrderedCell;
  } else {
    RequireBlock(rows, Kind::kDense);
    model.cost.work += rows.area() * kWorkPerOrderedCell;
    // A copy of the rows, and a row of keys or of the partner.
    if (ordering.method != Ordering::Method::kSort) model.Write(rows, Kind::kDense, step.type);
    if (ordering.method != Ordering::Method::kSort && !selects)
      model.Write({1, rows.cols}, Kind::kDense, ElementType::kFloat64);
  }
  return model.Write({rows.rows, ordering.WidthFor(rows.cols)}, Kind::kDense,
                     ordering.TypeFor(step.type));
}

}  // namespace

bool IsFactorization(const Program& program) {
  const auto* call = std::get_if<RoutineStep>(&program.steps.front());
  return call != nullptr && IsFactorization(call->routine.method);
}

std::vector<InputUse> InputUsesOf(const Program& program, int64_t input_count) {
  Require(!program.steps.empty(), "it has no steps");
  Wiring wiring{.uses = std::vector<std::optional<InputUse>>(input_count)};
  for (const Step& any : program.steps) {
    std::visit([&](const auto& step) { Wire(step, wiring); }, any);
    wiring.earlier = std::span(program.steps).first(wiring.earlier.size() + 1);
  }
  WireSink(program.sink, wiring);
  std::vector<InputUse> uses;
  for (const std::optional<InputUse> use : wiring.uses) {
    Require(use.has_value(), "nothing reads input {}", uses.size());
    uses.push_back(*use);
  }
  return uses;
}

JobCost ModelRound(const Program& program, const Region& tile, InputSizes inputs,
                   double sum_cells) {
  TileModel model{.tile = tile, .inputs = inputs, .cost = {.work = kWorkPerTile}};
  BlockEstimate sum = Model(OnlyProductOf(program), model);
  RequireBlock(sum.shape, sum.kind);
  if (sum.kind == Kind::kSparse)  // the two are merged into a new block
    sum = model.Write(sum.shape, sum.kind, sum.type, sum.cells + sum_cells);
  model.cost.result = sum;
  return model.cost;
}

JobCost ModelTile(const Program& program, const Region& tile, InputSizes inputs, double sum_cells) {
  TileModel model{tile, inputs, sum_cells, {}, {.work = kWorkPerTile}};
  model.made.reserve(program.steps.size());
  for (const Step& any : program.steps) {
    const BlockEstimate block =
        std::visit([&](const auto& step) { return Model(step, model); }, any);
    RequireBlock(block.shape, block.kind);
    model.made.push_back(block);
  }
  RequireShape("the result for a tile", model.made.back().shape, tile.shape());
  model.cost.result = ModelSink(program.sink, model);
  return model.cost;
}

}  // namespace cuboid
