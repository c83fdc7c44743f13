#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/memory_pool.h"
#include "core/ops/cell_program.h"
#include "cpu/strip_kernels.h"

namespace cuboid {

// The cells that are computed at a time: enough to hide the cost of dispatching an instruction,
// and so few that a program's intermediate values stay in the L1 cache.
inline constexpr int64_t kStripCells = 256;

// Runs a cell program on one strip after another, an instruction at a time.
template <typename T>
class CellInterpreter {
 public:
  CellInterpreter(const CellProgram& program, MemoryPool& pool);

  // Computes up to `kStripCells` cells from as many of each input. `out` overlaps no input.
  void Run(std::span<const T* const> inputs, std::span<T> out);

 private:
  struct Step {
    StripKernel<T> kernel;
    std::array<int32_t, 3> operands;
    T* strip;
  };
  struct Input {
    int32_t instruction;
    int32_t index;
  };

  std::vector<Buffer> strips_;
  std::vector<Input> inputs_;
  std::vector<Step> steps_;
  std::vector<const T*> values_;      // where each instruction's strip is
  bool last_step_is_result_ = false;  // unless the program ends in an input or a constant
};

}  // namespace cuboid
