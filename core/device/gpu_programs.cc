#include "core/device/gpu_programs.h"

#include <algorithm>

#include "core/base/overloaded.h"

namespace cuboid {
namespace {

bool IsSparse(const MultiplyStep& step) {
  return step.left_kind == Kind::kSparse && step.right_kind == Kind::kSparse;
}

bool MakesDenseTileOnGpu(const Step& any) {
  const Overloaded supported{
      [](const ReadStep& step) { return step.kind == Kind::kDense; },
      [](const MultiplyStep& step) { return !IsSparse(step); },
      [](const AddUpStep& step) { return step.kind == Kind::kDense; },
      [](const FinishStep&) { return true; },
      [](const ConvertStep& step) { return step.kind == Kind::kDense; },
      [](const MapStep& step) {
        return step.program.kind == Kind::kDense && step.sources.size() <= kMostGpuCellInputs &&
               step.program.instructions.size() <= kMostGpuInstructions;
      },
      [](const OneOf<GenerateStep, KeepStep, SddmmStep, ObserveStep, TopStep, RoutineStep> auto&) {
        return false;
      },
  };
  return std::visit(supported, any);
}

}  // namespace

bool RunsOnGpu(const Program& program) {
  const bool emits = std::holds_alternative<EmitSink>(program.sink);
  if (SparseProductOf(program) != nullptr) return emits;
  // A sparse input that only dense steps use can be read as dense.
  return (emits || std::holds_alternative<ReduceSink>(program.sink)) && !program.steps.empty() &&
         MakesDenseTileOnGpu(program.steps.back()) &&
         std::ranges::all_of(program.steps, [](const Step& step) {
           return std::holds_alternative<ReadStep>(step) || MakesDenseTileOnGpu(step);
         });
}

const MultiplyStep* SparseProductOf(const Program& program) {
  if (program.steps.size() != 1) return nullptr;
  const auto* step = std::get_if<MultiplyStep>(&program.steps.front());
  return step != nullptr && IsSparse(*step) ? step : nullptr;
}

}  // namespace cuboid
