#include "core/task/product_model.h"

#include <algorithm>
#include <cmath>

#include "core/data/summation.h"
#include "core/ops/strassen.h"
#include "core/task/malformed_task.h"

namespace cuboid {
namespace {

constexpr double kWorkPerPackedByte = 4;     // BLAS copies its operands
constexpr double kWorkPerSparseFlop = 5;     // in a product of sparse and dense
constexpr double kWorkPerSparseTerm = 300;   // in a product of sparse and sparse
constexpr double kWorkPerSortedCell = 1800;  // of its result
constexpr double kWidestPanelBytes = 320;
constexpr double kPanelPieceBytes = 128 << 10;
constexpr double kWorkPerSparseDot = 600;  // to find its rows
constexpr double kWorkPerComparedCell = 30;

// Relative to float64.
double TimePerFlop(ElementType type) { return Real(SizeOf(type)) / sizeof(double); }

BlockEstimate DenseByDense(const MultiplyStep& step, const InputSize& left, const InputSize& right,
                           double flops, TileModel& model) {
  const Shape shape{left.shape.rows, right.shape.cols};
  const BlockEstimate product = model.Write(shape, Kind::kDense, step.type);
  const bool strassen =
      step.strassen && StrassenApplies(shape, left.shape.cols, kCpuStrassenCutoff);
  if (strassen) model.cost.scratch_bytes += (kStrassenCopies - 1) * product.bytes();
  // The sum of one run, and that of all in float64.
  if (step.type == ElementType::kFloat32 && left.shape.cols > kRunLength * kRunLength)
    model.cost.scratch_bytes += 3 * product.bytes();
  model.cost.work += flops * TimePerFlop(step.type) * (strassen ? 7.0 / 8 : 1) +
                     (left.stored_bytes + right.stored_bytes) * kWorkPerPackedByte;
  return product;
}

BlockEstimate SparseByDense(const MultiplyStep& step, const InputSize& left, const InputSize& right,
                            double flops, TileModel& model) {
  const Shape shape{left.shape.rows, right.shape.cols};
  const bool on_left = step.left_kind == Kind::kSparse;
  const InputSize& sparse = on_left ? left : right;
  const InputSize& dense = on_left ? right : left;
  const auto [rows, width] = on_left ? shape : shape.Transposed();
  // The kernels go over the sparse side once for each panel of the dense one.
  const double panels = std::ceil(Real(width) * Real(SizeOf(step.type)) / kWidestPanelBytes);
  model.cost.work += flops * TimePerFlop(step.type) * kWorkPerSparseFlop +
                     panels * sparse.cells * kWorkPerSparseCell;
  if (sparse.is_transposed == on_left)
    model.cost.work += dense.stored_bytes * kWorkPerByte;  // packed anew
  const BlockEstimate product = model.Write(shape, Kind::kDense, step.type);
  if (!on_left) model.cost.work += 2 * product.bytes() * kWorkPerByte;  // each panel is transposed
  const double row_bytes = std::min(kWidestPanelBytes, Real(width + 8) * sizeof(double));
  // A row that ends a run gets a total in float64, in an array that doubles as it grows.
  const double totals = step.type == ElementType::kFloat32
                            ? std::min(Real(rows), sparse.cells / (4 * kRunLength))
                            : 0;
  model.cost.scratch_bytes += (Real(rows) + 4 * totals) * row_bytes;
  return product;
}

// Panels are padded to whole vectors.
double PanelBytes(Shape shape, ElementType type) {
  return BlockBytes(shape, Kind::kDense, type, 0) + Real(shape.rows) * 3 * sizeof(double);
}

// Sparse sides are read in place, unless they are of a narrower type.
Packing PackingOfSampled(const SddmmStep& step, const InputSize& side, bool on_left) {
  if (step.side_kind == Kind::kDense) return {on_left ? 0 : PanelBytes(side.shape, step.type)};
  const bool converted = side.stored_bytes < side.cells * Real(SizeOf(step.type) + 4);
  return {converted ? BlockBytes(side.shape, Kind::kSparse, step.type, side.cells) : 0};
}

}  // namespace

BlockEstimate ModelProduct(const MultiplyStep& step, const InputSize& left, const InputSize& right,
                           Shape shape, TileModel& model) {
  Require(left.shape.cols == right.shape.rows && Shape{left.shape.rows, right.shape.cols} == shape,
          "it multiplies {}×{} by {}×{} for a tile of {}×{}", left.shape.rows, left.shape.cols,
          right.shape.rows, right.shape.cols, shape.rows, shape.cols);
  RequireCountable(left.shape, step.left_kind);
  RequireCountable(right.shape, step.right_kind);
  const double terms = left.cells * right.cells / std::max(Real(left.shape.cols), 1.0);
  model.cost.flops += 2 * terms;
  if (step.left_kind != step.right_kind) return SparseByDense(step, left, right, 2 * terms, model);
  if (step.left_kind == Kind::kDense) return DenseByDense(step, left, right, 2 * terms, model);
  model.cost.work += terms * step.skew * kWorkPerSparseTerm + left.cells * kWorkPerSparseCell;
  return model.Write(shape, Kind::kSparse, step.type, terms * step.skew * step.cells_per_term,
                     kWorkPerSortedCell);
}

BlockEstimate ModelSampledProduct(const SddmmStep& step, const BlockEstimate& pattern,
                                  const InputSize& left, const InputSize& right, TileModel& model) {
  RequireKind("the pattern of a sampled product", pattern, Kind::kSparse);
  Require(left.shape.cols == right.shape.cols, "the sides of a sampled product differ in width");
  RequireShape("the pattern of a sampled product", pattern.shape,
               {left.shape.rows, right.shape.rows});
  RequireCountable(left.shape, step.side_kind);
  RequireCountable(right.shape, step.side_kind);
  const double inner = std::max(Real(left.shape.cols), 1.0);
  if (step.side_kind == Kind::kDense) {
    model.cost.flops += 2 * pattern.cells * inner;
    model.cost.work += left.stored_bytes * kWorkPerByte;
    model.cost.scratch_bytes += std::min(PanelBytes(left.shape, step.type), kPanelPieceBytes);
    return model.Write(pattern.shape, Kind::kSparse, step.type, pattern.cells,
                       2 * inner * TimePerFlop(step.type) * kWorkPerSparseFlop);
  }
  const double right_row_cells = right.cells / Real(right.shape.rows);
  model.cost.flops +=
      2 * pattern.cells * right_row_cells * left.cells / Real(left.shape.rows) / inner;
  return model.Write(pattern.shape, Kind::kSparse, step.type, pattern.cells,
                     kWorkPerSparseDot + right_row_cells * kWorkPerComparedCell);
}

Packing PackingOf(const Program& program, InputSizes inputs, int32_t input) {
  if (const SddmmStep* sample = SampleReading(program, input))
    return PackingOfSampled(*sample, *inputs[input], input == sample->left_input);
  const MultiplyStep* step = ProductReading(program, input);
  if (step == nullptr) return {};
  const bool on_left = input == step->left_input;
  const InputSize& own = *inputs[input];
  const Kind kind = on_left ? step->left_kind : step->right_kind;
  const double bytes = BlockBytes(own.shape, kind, step->type, own.cells);
  if (step->kind() == Kind::kSparse) {
    if (own.is_one_block) return {};
    // The cells are sorted by row.
    return {bytes, bytes + std::min(Real(own.shape.rows), own.cells) * sizeof(int64_t)};
  }
  if (step->left_kind != step->right_kind && kind == Kind::kDense) {
    // Only the gather form packs all of it.
    const bool gathers =
        inputs[on_left ? step->right_input : step->left_input]->is_transposed == on_left;
    return {gathers ? PanelBytes(on_left ? own.shape.Transposed() : own.shape, step->type) : 0};
  }
  const bool converted = own.stored_bytes < own.cells * Real(SizeOf(step->type));
  return {converted ? bytes : 0};
}

}  // namespace cuboid
