#include "worker/tile_program.h"

#include <algorithm>
#include <cfenv>
#include <utility>
#include <vector>

#include "core/base/overloaded.h"
#include "core/data/block_check.h"
#include "core/data/narrowing.h"
#include "core/data/summation.h"
#include "cpu/assemble.h"
#include "cpu/generate.h"
#include "cpu/map.h"
#include "cpu/reduce.h"
#include "cpu/routine.h"
#include "cpu/sampled_product.h"
#include "cpu/top.h"

namespace cuboid {

std::shared_ptr<const LoadedInput> PrepareInput(const Program& program, int32_t input,
                                                Submatrix submatrix) {
  auto loaded = std::make_shared<LoadedInput>(std::move(submatrix));
  for (const BlockSlice& slice : loaded->submatrix.slices) {
    const double share = slice.mapping.window.shape().area() / slice.block.shape().area();
    loaded->cells += share * static_cast<double>(slice.block.cells());
  }
  for (const Step& step : program.steps) {
    const auto* product = std::get_if<MultiplyStep>(&step);
    if (product == nullptr || (input != product->left_input && input != product->right_input)) {
      continue;
    }
    const Kind kind = input == product->left_input ? product->left_kind : product->right_kind;
    loaded->factor =
        std::make_unique<Factor>(loaded->submatrix, kind, product->type, product->strassen);
  }
  return loaded;
}

Block RunSteps(const Program& program, const Region& tile, LoadedInputs inputs,
               const std::optional<Block>& product, MemoryPool& pool,
               const CancellationPoint& cancellation) {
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
        return MapCells(step.program, sources, tile.shape(), pool);
      },
      [&](const SddmmStep& step) {
        return SampleProduct(results[step.pattern_source], results[step.left_source],
                             results[step.right_source], pool);
      },
      [&](const RoutineStep& step) {
        std::vector<Submatrix> operands;
        for (const auto& input : inputs) operands.push_back(input->submatrix);
        return RunRoutine(step.routine, operands, tile, pool, cancellation);
      },
      [&](const ObserveStep& step) { return ObserveCells(results[step.source], pool); },
      [&](const TopStep& step) {
        Block best =
            TopOfParts(inputs[step.input]->submatrix, step.ranking, tile.cols, step.type, pool);
        CheckBlock(best.buffer());  // only now does it show if two parts had the same cell
        return best;
      },
      [&](const KeepStep& step) {
        return KeepCells(results[step.source], results[step.mask_source], step.at_stored_zeros,
                         pool);
      },
  };
  for (const Step& step : program.steps) results.push_back(std::visit(run, step));
  return results.back();
}

Block RunProduct(const Program& program, LoadedInputs inputs, const std::optional<Block>& sum,
                 int64_t rounds, MemoryPool& pool) {
  const auto step = std::ranges::find_if(
      program.steps, [](const Step& any) { return std::holds_alternative<MultiplyStep>(any); });
  CUBOID_CHECK(step != program.steps.end());
  const Factor& left = *inputs[std::get<MultiplyStep>(*step).left_input]->factor;
  const Factor& right = *inputs[std::get<MultiplyStep>(*step).right_input]->factor;
  if (sum) return MultiplyOnto(*sum, left, right, pool);
  const Block first = Multiply(left, right, pool);
  return Convert(first, SumType(first.type(), rounds), pool);
}

double CountFlops(const Program& program, const Region& tile, LoadedInputs inputs) {
  const auto read_by = [&](int32_t source) -> const LoadedInput& {
    return *inputs[std::get<ReadStep>(program.steps[source]).input];
  };
  double flops = 0;
  if (const auto* sink = std::get_if<TransposeMultiplySink>(&program.sink);
      sink != nullptr && inputs[sink->input]) {
    flops += 2 * inputs[sink->input]->cells * static_cast<double>(tile.cols.size());
  }
  for (const Step& step : program.steps) {
    if (const auto* sample = std::get_if<SddmmStep>(&step)) {
      flops += 2 * read_by(sample->pattern_source).cells *
               static_cast<double>(read_by(sample->left_source).submatrix.shape.cols);
    }
    if (const auto* routine = std::get_if<RoutineStep>(&step)) {
      std::vector<OperandSize> sizes;
      for (const auto& input : inputs) sizes.push_back({input->submatrix.shape, input->cells});
      flops += CostOf(routine->routine.method, sizes).flops;
    }
    const auto* product = std::get_if<MultiplyStep>(&step);
    if (product == nullptr || !inputs[product->left_input]) continue;
    const LoadedInput& left = *inputs[product->left_input];
    const auto inner = static_cast<double>(left.submatrix.shape.cols);
    if (inner > 0) flops += 2 * left.cells * inputs[product->right_input]->cells / inner;
  }
  return flops;
}

}  // namespace cuboid
