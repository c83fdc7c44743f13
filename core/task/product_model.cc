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

Packing PackingOf(const Program& program, InputSizes inputs, int32_t input) {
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
    // Only the gather form packs all of it. Panels are padded to whole vectors.
    const bool gathers =
        inputs[on_left ? step->right_input : step->left_input]->is_transposed == on_left;
    const double padding = Real(on_left ? own.shape.cols : own.shape.rows) * 3 * sizeof(double);
    return {gathers ? bytes + padding : 0};
  }
  const bool converted = own.stored_bytes < own.cells * Real(SizeOf(step->type));
  return {converted ? bytes : 0};
}

}  // namespace cuboid
