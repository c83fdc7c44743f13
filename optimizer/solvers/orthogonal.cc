// QR, and the decompositions into orthogonal vectors.

#include <algorithm>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/solvers/row_block_call.h"
#include "optimizer/solvers/solvers.h"

namespace cuboid {
namespace {

using Method = Routine::Method;

// A band of this size is factored within the cache.
constexpr int64_t kCellsPerBand = 1 << 17;

struct Factors {
  NodePtr q, r;
};

NodePtr RowBlockCall(Routine routine, Shape shape, int64_t band, std::vector<NodePtr> operands,
                     std::vector<int64_t> operand_bands) {
  return FinishNode({.op = op::RowBlockCall{routine, band, std::move(operand_bands)},
                     .operands = std::move(operands),
                     .type = {shape, Kind::kDense, routine.type}});
}

// TSQR: each band of A is Qᵢ Rᵢ. The Rᵢ, stacked, are a shorter matrix Z R, and so Q's i-th band is
// Qᵢ Zᵢ. Each Rᵢ is padded with zero rows to a power of two, which stay zero in Z.
Factors Tsqr(const NodePtr& a, ElementType type, const std::string& what,
             const PlanContext& resources) {
  const auto [m, n] = a->shape();
  const Shape q_shape{m, std::min(m, n)};
  const RowBlockBuilder q{{Method::kQrQ, type}, q_shape, {a}};
  const int64_t padded = PowerOfTwoAtLeast(n);
  const int64_t preferred =
      resources.settings.block_size.value_or(std::max(8 * padded, kCellsPerBand / padded));
  const Cluster& cluster = resources.cluster;
  const int64_t band =
      q.BandWithin(cluster.tile_memory_bytes(), preferred, 2 * padded).value_or(2 * padded);
  q.RequireWithinLapack(band, what, cluster);
  // Last, since more memory is of no use if a later level is beyond LAPACK.
  const auto require_memory = [&] {
    if (q.Bytes(band) > LoneTileBytes(cluster)) throw q.TooLarge(band, what, cluster);
  };
  if (m <= band) {
    require_memory();
    const RowBlockBuilder r{{Method::kQrR, type}, {q_shape.cols, n}, {a}};
    return {q.In(q.AllRows()), r.In(r.AllRows())};
  }
  const NodePtr stacked =
      RowBlockCall({Method::kQrR}, {CeilDiv(m, band) * padded, n}, padded, {a}, {band});
  const auto [z, r] = Tsqr(stacked, kDouble, what, resources);
  require_memory();
  return {RowBlockCall(q.routine, q_shape, band, {a, z}, {band, padded}),
          MakeConvert(r, Kind::kDense, type)};
}

NodePtr RowsOf(const NodePtr& matrix, Range rows, BindContext& context) {
  return MakeSlice(matrix, {rows, {0, matrix->shape().cols}}, context);
}

}  // namespace

std::vector<NodePtr> MakeQr(const NodePtr& a, BindContext& context) {
  const auto [q, r] =
      Tsqr(a, a->type.element, "qr of " + DescribeWithShape(*a), context.Resources());
  return {WithLabels(q, a->type.row_labels, nullptr), WithLabels(r, nullptr, a->type.col_labels)};
}

std::vector<NodePtr> MakeEigh(const NodePtr& a, BindContext& context) {
  const int64_t n = a->shape().rows;
  const RowBlockBuilder call{{Method::kEigh, a->type.element, a->type.element}, {n + 1, n}, {a}};
  const NodePtr both = call.AtOnce("eigh of " + DescribeWithShape(*a), context.Resources().cluster);
  return {
      MakeTranspose(RowsOf(both, {0, 1}, context)),
      WithLabels(MakeTranspose(RowsOf(both, {1, n + 1}, context)), a->type.row_labels, nullptr)};
}

std::vector<NodePtr> MakeThinSvd(const NodePtr& a, BindContext& context) {
  const bool wide = a->shape().rows < a->shape().cols;
  const ElementType type = a->type.element;
  const PlanContext resources = context.Resources();
  const std::string what = "thin_svd of " + DescribeWithShape(*a);
  const int64_t k = std::min(a->shape().rows, a->shape().cols);
  // The SVD is checked before there is an R, so that nobody raises the memory for the QR in vain.
  const Generator like_r{.formula = Generator::Formula::kOnes, .shape = {k, k}, .type = type};
  RowBlockBuilder svd{{Method::kSvd, type}, {2 * k + 1, k}, {MakeGenerated(like_r)}};
  svd.RequireWithinLapack(svd.AllRows(), what, resources.cluster);
  const auto [q, r] = Tsqr(wide ? MakeTranspose(a) : a, type, what, resources);
  svd.partitioned = {r};
  const NodePtr all = svd.AtOnce(what, resources.cluster);
  const NodePtr long_side = RegroupProduct(q, RowsOf(all, {1, k + 1}, context), type);
  const NodePtr short_side = RowsOf(all, {k + 1, 2 * k + 1}, context);
  return {WithLabels(wide ? MakeTranspose(short_side) : long_side, a->type.row_labels, nullptr),
          MakeTranspose(RowsOf(all, {0, 1}, context)),
          WithLabels(wide ? MakeTranspose(long_side) : short_side, nullptr, a->type.col_labels)};
}

}  // namespace cuboid
