#include "core/task/task.h"

#include <algorithm>

#include "core/base/check.h"

namespace cuboid {
namespace {

template <typename Form>
const Form* StepWithSide(const Program& program, int32_t input) {
  for (const Step& any : program.steps) {
    const auto* step = std::get_if<Form>(&any);
    if (step != nullptr && (input == step->left_input || input == step->right_input)) return step;
  }
  return nullptr;
}

}  // namespace

const MultiplyStep* ProductReading(const Program& program, int32_t input) {
  return StepWithSide<MultiplyStep>(program, input);
}

const SddmmStep* SampleReading(const Program& program, int32_t input) {
  return StepWithSide<SddmmStep>(program, input);
}

const MultiplyStep& OnlyProductOf(const Program& program) {
  const auto step = std::ranges::find_if(
      program.steps, [](const Step& any) { return std::holds_alternative<MultiplyStep>(any); });
  CUBOID_CHECK(step != program.steps.end());
  return std::get<MultiplyStep>(*step);
}

bool Packs(const Program& program) {
  const auto* emit = std::get_if<EmitSink>(&program.sink);
  return emit != nullptr && emit->pack;
}

bool Mirrors(const Program& program) {
  const auto* emit = std::get_if<EmitSink>(&program.sink);
  return emit != nullptr && emit->mirror;
}

}  // namespace cuboid
