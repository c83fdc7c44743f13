#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <variant>

#include "core/device/gpu_programs.h"
#include "core/ops/cell_program.h"
#include "core/ops/lane_state.h"
#include "gpu/device_matrix.h"

// A kernel is its arguments and a body, which a device calls once for each of `threads()`, in any
// order. No two threads cooperate, so the same body runs on a card and in a loop on the host.
namespace cuboid::gpu {

struct ZeroKernel {
  DeviceMatrix out;

  constexpr int64_t threads() const { return out.cells(); }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const { out.Store(out.CellAt(n), 0); }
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

// Writes the stored cells only.
struct ScatterKernel {
  DeviceMatrix out;
  DeviceCsr in;

  constexpr int64_t threads() const { return in.cells; }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    Range rows{0, in.rows};
    while (rows.size() > 1) {
      const int64_t middle = rows.begin + rows.size() / 2;
      (in.offsets[middle] <= n ? rows.begin : rows.end) = middle;
    }
    out.Store({rows.begin, in.columns[n]}, in.stored().Load({0, n}));
  }
};

// A `CellProgram` in the type of `out`. An input with one row or one column is broadcast.
struct MapKernel {
  DeviceMatrix out;
  int32_t length = 0;
  std::array<CellInstruction, kMostGpuInstructions> instructions{};
  std::array<DeviceMatrix, kMostGpuCellInputs> inputs{};

  constexpr int64_t threads() const { return out.cells(); }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    const Cell at = out.CellAt(n);
    out.Store(at, out.type == ElementType::kFloat32 ? Evaluate<float>(at) : Evaluate<double>(at));
  }

  template <typename T>
  CUBOID_HOST_DEVICE T Evaluate(Cell at) const {
    std::array<T, kMostGpuInstructions> values;
    T value = 0;
    for (int32_t n = 0; n < length; ++n) {
      const CellInstruction& step = instructions[n];
      if (step.op == CellOp::kConstant) {
        value = static_cast<T>(step.constant);
      } else if (step.op == CellOp::kInput) {
        const DeviceMatrix& in = inputs[step.operands[0]];
        value = static_cast<T>(in.Load({in.rows > 1 ? at.row : 0, in.cols > 1 ? at.col : 0}));
      } else {
        const int arity = ArityOf(step.op);
        value = ApplyCellOp<T>(step.op, values[step.operands[0]],
                               arity > 1 ? values[step.operands[1]] : 0,
                               arity > 2 ? values[step.operands[2]] : 0);
      }
      values[n] = value;
    }
    return value;
  }
};

// The states of a reduction, a column each. A sum or a count has only the first row.
struct LaneStates {
  ReduceOp op = ReduceOp::kSum;
  DeviceMatrix cells;

  CUBOID_HOST_DEVICE LaneState Load(int64_t col) const {
    if (cells.rows == 1) return {cells.Load({0, col})};
    return {cells.Load({0, col}), cells.Load({1, col}), cells.Load({2, col}),
            cells.rows > 3 ? cells.Load({3, col}) : 0};
  }
  CUBOID_HOST_DEVICE void Store(int64_t col, LaneState state) const {
    cells.Store({0, col}, state.count);
    if (cells.rows == 1) return;
    cells.Store({1, col}, state.value);
    cells.Store({2, col}, state.detail);
    if (cells.rows > 3) cells.Store({3, col}, state.exponent);
  }
  CUBOID_HOST_DEVICE LaneState Merge(LaneState a, LaneState b) const {
    return cells.rows == 1 ? LaneState{a.count + b.count} : MergeLanes(op, a, b);
  }
};

// Deals each lane's cells out to `ways` threads. The states of each way form a run of columns.
struct FoldKernel {
  LaneStates out;
  DeviceMatrix tile;
  Reduction reduction;
  Region region;  // of the tile in its matrix
  int64_t ways = 1;

  constexpr int64_t threads() const { return out.cells.cols; }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    const int64_t lanes = threads() / ways;
    const bool by_rows = reduction.lanes == ReduceAxis::kRows;
    // Neighbouring threads read neighbouring cells.
    const bool along_lane = by_rows != tile.column_major;
    const int64_t lane = along_lane ? n / ways : n % lanes;
    const int64_t way = along_lane ? n % ways : n / lanes;
    LaneState state;
    for (int64_t i = way; i < tile.cells() / lanes; i += ways) {
      const Cell in_lane = by_rows ? Cell{lane, i} : Cell{i, lane};
      state = out.Merge(state,
                        StateOf(reduction.lanes == ReduceAxis::kWhole ? tile.CellAt(i) : in_lane));
    }
    out.Store(way * lanes + lane, state);
  }

  CUBOID_HOST_DEVICE LaneState StateOf(Cell at) const {
    const double value = tile.Load(at);
    if (reduction.op == ReduceOp::kSum) return {value};
    if (reduction.op == ReduceOp::kCount) return {value != 0 ? 1.0 : 0.0};
    if (IsMoment(reduction.op)) {
      const double exponent = UnitExponent(std::abs(value));
      const double cell = Scaled(value, -exponent);
      if (reduction.op == ReduceOp::kNorm) return {1, 0, cell * cell, exponent};
      return {1, cell, std::isfinite(cell) ? 0 : std::numeric_limits<double>::quiet_NaN(),
              exponent};
    }
    const auto row = static_cast<double>(region.rows.begin + at.row);
    const auto col = static_cast<double>(region.cols.begin + at.col);
    if (reduction.lanes == ReduceAxis::kWhole) {
      return {1, value, row * static_cast<double>(reduction.shape.cols) + col};
    }
    return {1, value, reduction.lanes == ReduceAxis::kRows ? col : row};
  }
};

// Merges column c of `more` into column c of `out`, modulo its width.
struct MergeKernel {
  LaneStates out, more;

  constexpr int64_t threads() const { return out.cells.cols; }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    LaneState state = out.Load(n);
    for (int64_t col = n; col < more.cells.cols; col += threads()) {
      state = out.Merge(state, more.Load(col));
    }
    out.Store(n, state);
  }
};

// `out` is a row or a column, with a cell for each state.
struct FinishKernel {
  DeviceMatrix out;
  LaneStates states;
  Reduction reduction;

  constexpr int64_t threads() const { return out.cells(); }
  CUBOID_HOST_DEVICE void operator()(int64_t n) const {
    const LaneState state = states.Load(n);
    out.Store(out.CellAt(n), states.cells.rows == 1 ? state.count : FinishLane(reduction, state));
  }
};

using Kernel = std::variant<ZeroKernel, CopyKernel, AddKernel, ScatterKernel, MapKernel, FoldKernel,
                            MergeKernel, FinishKernel>;
static_assert(sizeof(Kernel) <= 4096, "what every card takes as a kernel's arguments");

}  // namespace cuboid::gpu
