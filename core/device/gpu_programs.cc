#include "core/device/gpu_programs.h"

#include <algorithm>

#include "core/base/check.h"
#include "core/base/overloaded.h"

namespace cuboid {
namespace {

bool HasKernel(const Step& any) {
  const Overloaded has{
      [](const MapStep& step) {
        return step.sources.size() <= kMostGpuCellInputs &&
               step.program.instructions.size() <= kMostGpuInstructions;
      },
      // A card's logarithms and sines differ in the last digits, and a seed's matrix must not.
      [](const GenerateStep& step) {
        using enum Generator::Formula;
        const Generator::Formula formula = step.generator.formula;
        return formula == kUniform || formula == kOnes || formula == kArange;
      },
      [](const RoutineStep& step) {
        using enum Routine::Method;
        const Routine::Method method = step.routine.method;
        return method == kSolveRows || method == kOuterRows || method == kSolveGrams ||
               IsQr(step.routine);
      },
      [](const SddmmStep& step) { return step.side_kind == Kind::kDense; },
      [](const OneOf<ReadStep, MultiplyStep, AddUpStep, FinishStep, ConvertStep, KeepStep,
                     ObserveStep, TopStep> auto&) { return true; },
      [](const HostOnlyStep auto&) { return false; },
  };
  return std::visit(has, any);
}

bool HasKernel(const Sink& any) {
  const Overloaded has{
      [](const EmitSink& sink) { return !sink.pack; },
      [](const ReduceSink&) { return true; },
      [](const TopSink& sink) { return sink.width <= kMaxBlockSide; },
      [](const OneOf<ScanSink, TransposeMultiplySink, BinSink, DigitSink> auto&) { return false; },
  };
  return std::visit(has, any);
}

}  // namespace

bool RunsOnGpu(const Program& program) {
  // A matrix that is only generated is an input, and starts on the host like any other.
  const auto generates = [](const Step& step) {
    return std::holds_alternative<GenerateStep>(step);
  };
  return !std::ranges::all_of(program.steps, generates) && HasKernel(program.sink) &&
         std::ranges::all_of(program.steps, [](const Step& step) { return HasKernel(step); });
}

bool IsQr(const Routine& routine) {
  return routine.method == Routine::Method::kQrR || routine.method == Routine::Method::kQrQ;
}

bool IsQr(const Program& program) {
  const auto* call = std::get_if<RoutineStep>(&program.steps.front());
  return call != nullptr && IsQr(call->routine);
}

std::vector<Kind> KindsOf(const Program& program) {
  const Overloaded kind_of{
      [](const OneOf<ReadStep, AddUpStep, ConvertStep> auto& step) { return step.kind; },
      [](const MultiplyStep& step) { return step.kind(); },
      [](const GenerateStep& step) { return step.generator.kind(); },
      [](const MapStep& step) { return step.program.kind; },
      [](const OneOf<FinishStep, RoutineStep> auto&) { return Kind::kDense; },
      [](const OneOf<KeepStep, SddmmStep, ObserveStep, TopStep> auto&) { return Kind::kSparse; },
      [](const HostOnlyStep auto&) -> Kind { CheckFailed("the program runs on a GPU"); },
  };
  std::vector<Kind> kinds;
  kinds.reserve(program.steps.size());
  for (const Step& step : program.steps) kinds.push_back(std::visit(kind_of, step));
  return kinds;
}

}  // namespace cuboid
