#include "cpu/cell_interpreter.h"

#include <algorithm>

#include "core/base/check.h"
#include "cpu/vector_math.h"

namespace cuboid {
namespace {

std::span<const int32_t> OperandsOf(const CellInstruction& instruction) {
  return std::span(instruction.operands).first(ArityOf(instruction.op));
}

template <typename T>
StripKernel<T> KernelOf(const CellInstruction& instruction, const CellProgram& program) {
  if (instruction.op == CellOp::kPower) {
    const CellInstruction& exponent = program.instructions[instruction.operands[1]];
    if (exponent.op == CellOp::kConstant) return PowerKernelFor(static_cast<T>(exponent.constant));
  }
  const StripKernel<T> vector_form = VectorMathFor<T>(instruction.op);
  return vector_form ? vector_form : StripKernelFor<T>(instruction.op);
}

}  // namespace

template <typename T>
CellInterpreter<T>::CellInterpreter(const CellProgram& program, MemoryPool& pool)
    : values_(program.instructions.size()) {
  const auto length = static_cast<int32_t>(program.instructions.size());
  CUBOID_CHECK(length > 0);
  std::vector<int32_t> readers(length);
  for (const CellInstruction& instruction : program.instructions) {
    for (const int32_t operand : OperandsOf(instruction)) ++readers[operand];
  }

  const auto new_strip = [&] {
    return reinterpret_cast<T*>(
        strips_.emplace_back(pool.Allocate(kStripCells * sizeof(T))).data());
  };
  std::vector<T*> written(length);
  std::vector<T*> unused;  // strips whose last reader has run
  for (int32_t i = 0; i < length; ++i) {
    const CellInstruction& instruction = program.instructions[i];
    if (instruction.op == CellOp::kInput) {
      inputs_.push_back({i, instruction.operands[0]});
    } else if (instruction.op == CellOp::kConstant) {
      T* strip = new_strip();
      std::fill_n(strip, kStripCells, static_cast<T>(instruction.constant));
      values_[i] = strip;
    } else {
      if (unused.empty()) unused.push_back(new_strip());
      values_[i] = written[i] = unused.back();
      unused.pop_back();
      Step step{KernelOf<T>(instruction, program), {}, written[i]};
      std::ranges::copy(OperandsOf(instruction), step.operands.begin());
      steps_.push_back(step);
      for (const int32_t operand : OperandsOf(instruction)) {
        if (--readers[operand] == 0 && written[operand]) unused.push_back(written[operand]);
      }
    }
  }
  last_step_is_result_ = written.back() != nullptr;
}

template <typename T>
void CellInterpreter<T>::Run(std::span<const T* const> inputs, std::span<T> out) {
  for (const Input& input : inputs_) values_[input.instruction] = inputs[input.index];
  if (last_step_is_result_) steps_.back().strip = out.data();
  for (const auto& [kernel, operands, strip] : steps_) {
    kernel(values_[operands[0]], values_[operands[1]], values_[operands[2]], strip,
           std::ssize(out));
  }
  if (!last_step_is_result_) std::copy_n(values_.back(), out.size(), out.data());
}

template class CellInterpreter<float>;
template class CellInterpreter<double>;

}  // namespace cuboid
