#include "gpu/tile_program.h"

#include <vector>

#include "core/base/overloaded.h"
#include "core/data/narrowing.h"
#include "gpu/arithmetic.h"

namespace cuboid::gpu {
namespace {

// The size of the largest finite cell. This waits for the card.
double LargestFinite(Card& card, const Dense& tile) {
  const CellProgram sizes{{{CellOp::kInput, {0}},
                           {CellOp::kIsFinite, {0}},
                           {CellOp::kAbs, {0}},
                           {CellOp::kConstant},
                           {CellOp::kSelect, {1, 2, 3}}}};
  const Reduction largest{.op = ReduceOp::kMax, .shape = tile.shape()};
  const Dense state = EmptyState(card, largest, 1);
  ReduceTile(card, largest, state, MapCells(card, sizes, {&tile, 1}, tile.shape()),
             Region::Of(tile.shape()));
  const Block result = card.Download(FinishReduction(card, largest, state, ElementType::kFloat64));
  return *result.dense<double>().data;
}

}  // namespace

Dense RunSteps(Card& card, BlockLoader& blocks, const Program& program, const Task& task,
               const Tile& tile, std::span<const Dense> products) {
  const auto input = [&](int32_t n) -> const SubmatrixRef& { return task.inputs[tile.inputs[n]]; };
  auto next_product = products.begin();
  std::vector<Dense> results;
  const Overloaded run{
      [&](const ReadStep& step) { return blocks.Assemble(input(step.input), step.type); },
      [&](const MultiplyStep&) { return *next_product++; },
      [&](const AddUpStep& step) {
        const Dense sum = card.AllocateDense(input(step.input).shape, step.type);
        Zero(card, sum);
        for (const SliceRef& term : input(step.input).slices) {
          const Dense part = sum.Window(term.mapping.target());
          Add(card, part, part, blocks.LoadDense(term, step.type));
        }
        return sum;
      },
      [&](const FinishStep& step) {
        const Dense state = EmptyState(card, step.reduction, input(step.input).shape.cols);
        for (const SliceRef& more : input(step.input).slices) {
          MergeStates(card, step.reduction, state.Window(more.mapping.target()),
                      blocks.LoadDense(more, ElementType::kFloat64));
        }
        return FinishReduction(card, step.reduction, state, step.type);
      },
      [&](const ConvertStep& step) {
        const Dense& source = results[step.source];
        if (source.view.type == step.type) return source;
        if (step.type == ElementType::kFloat32) RequireFloat32Range(LargestFinite(card, source));
        return Compact(card, source, step.type);
      },
      [&](const MapStep& step) {
        std::vector<Dense> sources;
        sources.reserve(step.sources.size());
        for (const int32_t source : step.sources) sources.push_back(results[source]);
        return MapCells(card, step.program, sources, tile.region.shape());
      },
      [](const auto&) -> Dense { CheckFailed("RunsOnGpu(program)"); },
  };
  for (const Step& step : program.steps) results.push_back(std::visit(run, step));
  return results.back();
}

}  // namespace cuboid::gpu
