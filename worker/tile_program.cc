#include "worker/tile_program.h"

#include <algorithm>
#include <cfenv>
#include <utility>
#include <vector>

#include "core/base/overloaded.h"
#include "core/data/block_check.h"
#include "core/data/narrowing.h"
#include "core/data/summation.h"
#include "core/task/malformed_task.h"
#include "cpu/assemble.h"
#include "cpu/diagonals.h"
#include "cpu/distances.h"
#include "cpu/generate.h"
#include "cpu/map.h"
#include "cpu/patch.h"
#include "cpu/propagate.h"
#include "cpu/quantiles.h"
#include "cpu/ranked_product.h"
#include "cpu/reduce.h"
#include "cpu/reshape.h"
#include "cpu/routine.h"
#include "cpu/sort.h"
#include "cpu/take.h"
#include "cpu/top.h"

namespace cuboid {

namespace {

void RequireBlocksOf(Kind kind, ElementType type, const Submatrix& submatrix) {
  for (const auto& [block, mapping] : submatrix.slices) {
    Require(block.kind() == kind && block.type() == type, "a block is {} {}, not {} {}",
            NameOf(block.kind()), NameOf(block.type()), NameOf(kind), NameOf(type));
  }
}

// Partial results and what is rearranged are taken as they are. The kernels convert any other
// input.
void CheckUnconverted(const Program& program, int32_t input, const Submatrix& submatrix) {
  const Overloaded check{
      [&](const OneOf<AddUpStep, TakeStep, ReshapeStep, OrderStep> auto& step) {
        if (step.input == input) RequireBlocksOf(step.kind, step.type, submatrix);
      },
      [&](const FinishStep& step) {
        if (step.input == input) RequireBlocksOf(Kind::kDense, ElementType::kFloat64, submatrix);
      },
      [&](const PropagateStep& step) {
        if (step.links_input == input) RequireBlocksOf(Kind::kSparse, step.links_type, submatrix);
      },
      [](const auto&) {},
  };
  for (const Step& step : program.steps) std::visit(check, step);
}

// Whether the program ends with a formula of one sparse matrix that keeps that matrix's cells, as
// `V / 5` does. The formula then need not drop its zeros, for the last step to put them back.
bool EndsByKeepingCells(const Program& program) {
  const std::span steps = program.steps;
  const auto* keep = std::get_if<KeepStep>(&steps.back());
  if (keep == nullptr || !keep->at_stored_zeros || keep->source + 2 != std::ssize(steps))
    return false;
  const auto* map = std::get_if<MapStep>(&steps[keep->source]);
  return map != nullptr && map->program.kind == Kind::kSparse && map->program.drivers.size() == 1 &&
         map->sources[map->program.drivers[0]] == keep->mask_source;
}

Block RankProduct(const RankProductStep& step, const Region& tile, LoadedInputs inputs,
                  Team& team) {
  const auto or_zeros = [&](int32_t input, Shape shape) {
    return input != kNoInput ? inputs[input]->submatrix : Submatrix{shape, {}};
  };
  const ProductWithTerms product{inputs[step.left_input]->submatrix,
                                 inputs[step.right_input]->submatrix,
                                 or_zeros(step.column_input, {tile.rows.size(), 1}),
                                 or_zeros(step.row_input, {1, tile.cols.size()}).Transposed(),
                                 step.side_kind,
                                 step.type};
  if (!step.symmetric)
    return TopOfProduct(product, step.count, ExcludedBy(inputs, step.exclude_input, team.pool()),
                        team);
  return tile.rows == tile.cols ? TopOfSymmetricProduct(product, step.count, team)
                                : TopOfRowsAndColumns(product, step.count, team);
}

}  // namespace

std::optional<Block> ExcludedBy(LoadedInputs inputs, int32_t input, MemoryPool& pool) {
  if (input == kNoInput) return std::nullopt;
  return Assemble(inputs[input]->submatrix, Kind::kSparse, ElementType::kFloat64, pool);
}

LoadedInput PrepareInput(const Program& program, int32_t position, const SubmatrixRef& input,
                         Submatrix blocks) {
  for (const auto& [block, mapping] : blocks.slices) RequireWindowIn(block.shape(), mapping.window);
  CheckUnconverted(program, position, blocks);
  LoadedInput loaded{std::move(blocks), InputSize::Of(input)};
  if (const MultiplyStep* product = ProductReading(program, position)) {
    const Kind kind = position == product->left_input ? product->left_kind : product->right_kind;
    loaded.factor =
        std::make_unique<Factor>(loaded.submatrix, kind, product->type, product->strassen);
  } else if (const SddmmStep* sample = SampleReading(program, position)) {
    loaded.factor = std::make_unique<Factor>(loaded.submatrix, sample->side_kind, sample->type);
  }
  return loaded;
}

Block RunSteps(const Program& program, const Region& tile, LoadedInputs inputs,
               const std::optional<Block>& product, Team& team) {
  MemoryPool& pool = team.pool();
  const bool keeps_cells = EndsByKeepingCells(program);
  const std::span steps =
      std::span(program.steps).first(program.steps.size() - (keeps_cells ? 1 : 0));
  std::vector<Block> results;
  const Overloaded run{
      [&](const ReadStep& step) {
        return Assemble(inputs[step.input]->submatrix, step.kind, step.type, pool);
      },
      [&](const MultiplyStep& step) {
        return product ? Convert(*product, step.type, pool)
                       : Multiply(*inputs[step.left_input]->factor,
                                  *inputs[step.right_input]->factor, pool);
      },
      [&](const AddUpStep& step) {
        return AddUp(inputs[step.input]->submatrix, step.kind, step.type, pool);
      },
      [&](const FinishStep& step) {
        const Block state = MergeStates(step.reduction, inputs[step.input]->submatrix, pool);
        return FinishReduction(step.reduction, state, step.type, pool);
      },
      [&](const GenerateStep& step) { return Generate(step.generator, tile, pool); },
      [&](const ConvertStep& step) {
        const Block& source = results[step.source];
        // The processor notes an overflow at no cost, and only then are the cells searched.
        std::feclearexcept(FE_OVERFLOW);
        Block converted = Assemble(Submatrix::Of(source), step.kind, step.type, pool);
        if (std::fetestexcept(FE_OVERFLOW) != 0 && source.type() == ElementType::kFloat64 &&
            step.type == ElementType::kFloat32)
          std::ranges::for_each(source.mutable_values<const double>(), RequireFloat32Range);
        return converted;
      },
      [&](const MapStep& step) {
        std::vector<Block> sources;
        sources.reserve(step.sources.size());
        for (const int32_t source : step.sources) sources.push_back(results[source]);
        const bool is_last = results.size() + 1 == steps.size();
        return (keeps_cells && is_last ? MapStoredCells : MapCells)(step.program, sources,
                                                                    tile.shape(), pool);
      },
      [&](const SddmmStep& step) {
        return SampleProduct(results[step.pattern_source], *inputs[step.left_input]->factor,
                             *inputs[step.right_input]->factor, pool);
      },
      [&](const DistanceStep& step) {
        const auto side = [&](int32_t input) {
          return Assemble(inputs[input]->submatrix, step.side_kind, step.type, pool);
        };
        std::optional<Block> pattern;
        if (step.pattern_source != kNoInput) pattern = results[step.pattern_source];
        return RowDistances(side(step.left_input), side(step.right_input), pattern, team);
      },
      [&](const RankProductStep& step) { return RankProduct(step, tile, inputs, team); },
      [&](const RoutineStep& step) {
        std::vector<Submatrix> operands;
        for (const LoadedInput* input : inputs) operands.push_back(input->submatrix);
        return RunRoutine(step.routine, operands, tile, team);
      },
      [&](const ObserveStep& step) { return ObserveCells(results[step.source], pool); },
      [&](const TopStep& step) {
        Block best =
            TopOfParts(inputs[step.input]->submatrix, step.ranking, tile.cols, step.type, pool);
        CheckIndices(best);  // only now does it show if two parts had the same cell
        return best;
      },
      [&](const KeepStep& step) {
        return KeepCells(results[step.source], results[step.mask_source], step.at_stored_zeros,
                         pool);
      },
      [&](const PatchStep& step) {
        return ApplyPatch(results[step.source], results[step.patch_source], step.erases, pool);
      },
      [&](const DiagonalsStep& step) {
        return KeepDiagonals(results[step.source], DiagonalsWithin(tile, step.diagonals), pool);
      },
      [&](const PropagateStep& step) {
        const Submatrix links = inputs[step.links_input]->submatrix.Window({tile.rows, tile.rows});
        return Propagate(step.rule, links, inputs[step.values_input]->submatrix, step.type, team);
      },
      [&](const TakeStep& step) {
        const Submatrix& source = inputs[step.input]->submatrix;
        const Submatrix& picks = inputs[step.picks_input]->submatrix;
        const auto [rows, cols] = Region::Of(source.shape);
        return step.rows
                   ? TakeRows(source.Window({rows, tile.cols}), picks, step.kind, step.type, pool)
                   : TakeColumns(source.Window({tile.rows, cols}), picks, step.kind, step.type,
                                 pool);
      },
      [&](const ReshapeStep& step) {
        return Reshape(inputs[step.input]->submatrix, step.width, tile, step.kind, step.type, pool);
      },
      [&](const OrderStep& step) {
        const Submatrix& source = inputs[step.input]->submatrix;
        if (step.ordering.method != Ordering::Method::kQuantiles)
          return SortRows(step.ordering, source, tile.rows, step.type, pool);
        return QuantilesOfRows(step.ordering, source.Window({tile.rows, {0, source.shape.cols}}),
                               step.kind, step.type, pool);
      },
  };
  for (const Step& step : steps) results.push_back(std::visit(run, step));
  return results.back();
}

Block RunProduct(const Program& program, LoadedInputs inputs, const std::optional<Block>& sum,
                 int64_t rounds, MemoryPool& pool) {
  const MultiplyStep& step = OnlyProductOf(program);
  const Factor& left = *inputs[step.left_input]->factor;
  const Factor& right = *inputs[step.right_input]->factor;
  if (sum) return MultiplyOnto(*sum, left, right, pool);
  const Block first = Multiply(left, right, pool);
  return Convert(first, SumType(first.type(), rounds), pool);
}

}  // namespace cuboid
