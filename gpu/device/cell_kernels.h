#pragma once

#include <array>
#include <cstdint>

#include "core/device/gpu_programs.h"
#include "core/ops/cell_program.h"
#include "core/ops/draws.h"
#include "gpu/device/device_matrix.h"

namespace cuboid::gpu {

struct FillKernel {
  DeviceMatrix out;
  double value = 0;

  constexpr int64_t threads() const { return out.cells(); }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const { out.Store(out.CellAt(n), value); }
};

// Also converts and transposes, where the two differ in type or order.
struct CopyKernel {
  DeviceMatrix out, in;

  constexpr int64_t threads() const { return out.cells(); }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    const Cell at = out.CellAt(n);
    out.Store(at, in.Load(at));
  }
};

// out = a + sign * b.
struct AddKernel {
  DeviceMatrix out, a, b;
  double sign = 1;

  constexpr int64_t threads() const { return out.cells(); }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    const Cell at = out.CellAt(n);
    out.Store(at, a.Load(at) + sign * b.Load(at));
  }
};

template <typename T>
struct UniformKernel {
  DeviceMatrix out;
  Cell corner;  // where `out` lies in the random matrix
  uint64_t state = 0;
  Uniform<T> uniform;

  constexpr int64_t threads() const { return out.cells(); }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    const Cell at = out.CellAt(n);
    out.Store(at, uniform(Draw(Draw(state, corner.row + at.row), corner.col + at.col)));
  }
};

// Each cell is the number of its row.
struct ArangeKernel {
  DeviceMatrix out;
  int64_t first_row = 0;

  constexpr int64_t threads() const { return out.cells(); }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    const Cell at = out.CellAt(n);
    out.Store(at, static_cast<double>(first_row + at.row));
  }
};

// An instruction of a cell program, after its values have been given registers.
struct RegisterInstruction {
  CellOp op = CellOp::kConstant;
  uint8_t result = 0;
  std::array<uint8_t, 3> operands{};  // for `kInput`, the first is the index of the input
  double constant = 0;
};

struct RegisterProgram {
  int32_t length = 0;
  std::array<RegisterInstruction, kMostGpuInstructions> instructions{};
  std::array<DeviceMatrix, kMostGpuCellInputs> inputs{};  // a row or a column is broadcast
};

// Each thread runs the program on several cells at once, which shares the cost of interpreting it
// and keeps more loads under way.
template <typename T, int Cells>
struct MapKernel {
  static constexpr int kRegisters = kMostGpuInstructions / Cells;
  using Register = std::array<T, Cells>;

  DeviceMatrix out;
  RegisterProgram program;

  constexpr int64_t threads() const { return CeilDiv(out.cells(), Cells); }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    std::array<Cell, Cells> at;
    for (int c = 0; c < Cells; ++c) {
      const int64_t cell = n + c * threads();
      at[c] = out.CellAt(cell < out.cells() ? cell : n);
    }
    std::array<Register, kRegisters> registers;
    Register value{};
    for (int32_t i = 0; i < program.length; ++i) {
      const RegisterInstruction& step = program.instructions[i];
      if (step.op == CellOp::kConstant) {
        for (int c = 0; c < Cells; ++c) value[c] = static_cast<T>(step.constant);
      } else if (step.op == CellOp::kInput) {
        const DeviceMatrix& in = program.inputs[step.operands[0]];
        for (int c = 0; c < Cells; ++c) value[c] = in.Load<T>(in.Broadcast(at[c]));
      } else {
        const Register& a = registers[step.operands[0]];
        const Register& b = registers[step.operands[1]];
        const Register& otherwise = registers[step.operands[2]];
        value = Apply(step.op, a, b, otherwise);
      }
      registers[step.result] = value;
    }
    for (int c = 0; c < Cells; ++c) out.Store(at[c], value[c]);
  }

  // The commonest operators are told apart once for all cells.
  CUBOID_HOST_DEVICE static Register Apply(CellOp op, const Register& a, const Register& b,
                                           const Register& otherwise) {
    if (op == CellOp::kAdd) return Each(CellOp::kAdd, a, b, a);
    if (op == CellOp::kSubtract) return Each(CellOp::kSubtract, a, b, a);
    if (op == CellOp::kMultiply) return Each(CellOp::kMultiply, a, b, a);
    if (op == CellOp::kDivide) return Each(CellOp::kDivide, a, b, a);
    return Each(op, a, b, otherwise);
  }
  [[gnu::always_inline]] CUBOID_HOST_DEVICE static Register Each(CellOp op, const Register& a,
                                                                 const Register& b,
                                                                 const Register& otherwise) {
    Register value;
    CUBOID_UNROLL
    for (int c = 0; c < Cells; ++c) value[c] = ApplyCellOp<T>(op, a[c], b[c], otherwise[c]);
    return value;
  }
};

}  // namespace cuboid::gpu
