#include "gpu/ops/dense.h"

#include <algorithm>
#include <array>

namespace cuboid::gpu {
namespace {

// Gives each value the lowest register that is free, and returns how many that takes.
int AssignRegisters(const CellProgram& program, RegisterProgram& out) {
  const std::vector<CellInstruction>& steps = program.instructions;
  out.length = static_cast<int32_t>(steps.size());
  std::array<int32_t, kMostGpuInstructions> last_read{};  // by instruction
  for (int32_t n = 0; n < out.length; ++n) {
    for (const int32_t operand : std::span(steps[n].operands).first(ArityOf(steps[n].op)))
      last_read[operand] = n;
  }
  std::array<int32_t, kMostGpuInstructions> free_from{};  // by register
  int count = 0;
  for (int32_t n = 0; n < out.length; ++n) {
    const auto& [op, operands, constant] = steps[n];
    RegisterInstruction& step = out.instructions[n] = {.op = op, .constant = constant};
    if (op == CellOp::kInput) step.operands[0] = static_cast<uint8_t>(operands[0]);
    // An operand that it lacks repeats the first, so that no register is read before it is written.
    for (int k = 0; k < 3 && ArityOf(op) > 0; ++k)
      step.operands[k] = out.instructions[operands[k < ArityOf(op) ? k : 0]].result;
    while (free_from[step.result] > n) ++step.result;
    free_from[step.result] = last_read[n];
    count = std::max(count, step.result + 1);
  }
  return count;
}

}  // namespace

void Fill(Card& card, const Dense& out, double value) { card.Launch(FillKernel{out.view, value}); }

Dense Filled(Card& card, Shape shape, ElementType type, double value) {
  Dense out = card.AllocateDense(shape, type);
  Fill(card, out, value);
  return out;
}

Dense Compact(Card& card, const Dense& in, ElementType type) {
  Dense out = card.AllocateDense(in.shape(), type);
  card.Launch(CopyKernel{out.view, in.view});
  return out;
}

Dense AsType(Card& card, const Dense& in, ElementType type) {
  return in.view.type == type ? in : Compact(card, in, type);
}

Dense RowMajor(Card& card, const Dense& in) {
  const DeviceMatrix& view = in.view;
  if (!view.column_major) return in;
  const bool is_vector = view.cols == 1 || (view.rows == 1 && view.stride == 1);
  if (is_vector) return {in.memory, {view.data, view.type, false, view.rows, view.cols, view.cols}};
  return Compact(card, in, view.type);
}

Dense MapDense(Card& card, const CellProgram& program, std::span<const Dense> inputs, Shape shape) {
  Dense out = card.AllocateDense(shape, program.type);
  RegisterProgram compiled;
  const int registers = AssignRegisters(program, compiled);
  std::ranges::transform(inputs, compiled.inputs.begin(), &Dense::view);
  WithElement(program.type, [&]<typename T>() {
    if (registers <= MapKernel<T, 4>::kRegisters) {
      card.Launch(MapKernel<T, 4>{out.view, compiled});
    } else {
      card.Launch(MapKernel<T, 1>{out.view, compiled});
    }
  });
  return out;
}

Dense Generate(Card& card, const Generator& generator, const Region& region) {
  if (generator.formula == Generator::Formula::kOnes)
    return Filled(card, region.shape(), generator.type, 1);
  Dense out = card.AllocateDense(region.shape(), generator.type);
  if (generator.formula == Generator::Formula::kArange) {
    card.Launch(ArangeKernel{out.view, region.rows.begin});
    return out;
  }
  WithElement(generator.type, [&]<typename T>() {
    card.Launch(UniformKernel<T>{out.view,
                                 {region.rows.begin, region.cols.begin},
                                 MatrixState(generator),
                                 Uniform<T>(generator)});
  });
  return out;
}

}  // namespace cuboid::gpu
