// QR, and the decompositions into orthogonal vectors.

#include <algorithm>

#include "core/base/string_format.h"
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
  const Cluster& cluster = resources.cluster;
  // A band's Qᵢ and Rᵢ come from two stages. If their processors may differ, so may their rounding,
  // and in float32 that would show.
  const ElementType inner = cluster.size() == 1 && !cluster.HasCards() ? type : kDouble;
  const RowBlockBuilder q{{Method::kQrQ, type, inner}, q_shape, {a}};
  const int64_t padded = PowerOfTwoAtLeast(n);
  const int64_t preferred =
      resources.settings.block_size.value_or(std::max(8 * padded, kCellsPerBand / padded));
  const int64_t band =
      q.BandWithin(cluster.tile_memory_bytes(), preferred, 2 * padded).value_or(2 * padded);
  q.RequireWithinLapack(band, what, cluster);
  // Last, since more memory is of no use if a later level is beyond LAPACK.
  const auto require_memory = [&] {
    if (q.Bytes(band) > LoneTileBytes(cluster)) throw q.TooLarge(band, what, cluster);
  };
  if (m <= band) {
    require_memory();
    const RowBlockBuilder r{{Method::kQrR, type, inner}, {q_shape.cols, n}, {a}};
    return {q.In(q.AllRows()), r.In(r.AllRows())};
  }
  const NodePtr stacked = RowBlockCall({Method::kQrR, inner, inner}, {CeilDiv(m, band) * padded, n},
                                       padded, {a}, {band});
  const auto [z, r] = Tsqr(stacked, inner, what, resources);
  require_memory();
  return {RowBlockCall(q.routine, q_shape, band, {a, z}, {band, padded}),
          MakeConvert(r, Kind::kDense, type)};
}

NodePtr RowsOf(const NodePtr& matrix, Range rows, BindContext& context) {
  return MakeSlice(matrix, {rows, {0, matrix->shape().cols}}, context);
}

// TSQR factors each band twice, which pays if the bands fit in the cache, or if there are enough of
// them for several workers, or if GPUs take them. Else one routine does it all, if it fits.
Factors FactorQr(const NodePtr& a, ElementType type, const std::string& what,
                 BindContext& context) {
  constexpr int64_t kWidestInCache = 256;
  constexpr int64_t kLeastSlenderness = 8;
  const PlanContext resources = context.Resources();
  const Cluster& cluster = resources.cluster;
  const auto [m, n] = a->shape();
  const int64_t k = std::min(m, n);
  const RowBlockBuilder call{{Method::kQr, type, type}, {m + k, n}, {a}};
  const bool bands_pay = k <= kWidestInCache || cluster.HasCards() ||
                         (cluster.size() > 1 && m / kLeastSlenderness > n);
  if (bands_pay || !call.FitsAtOnce(cluster)) return Tsqr(a, type, what, resources);
  const NodePtr both = call.In(call.AllRows());
  return {MakeSlice(both, Region::Of({m, k}), context), RowsOf(both, {m, m + k}, context)};
}

// A = Q U diag(s) Vt, with s as a row.
struct SingularFactors {
  NodePtr q;  // null for the identity
  NodePtr u, s, vt;
};

// Of A, or of its transpose if it is wide. A tall matrix is first reduced to its R.
SingularFactors FactorSvd(const NodePtr& a, ElementType type, std::string_view function,
                          BindContext& context) {
  const Cluster cluster = context.Resources().cluster;
  const std::string what = Format("{} of {}", function, DescribeWithShape(*a));
  const NodePtr tall = a->shape().rows < a->shape().cols ? MakeTranspose(a) : a;
  const auto [m, k] = tall->shape();
  const auto call_for = [&](const NodePtr& operand) {
    return RowBlockBuilder{
        {Method::kSvd, type, type}, {operand->shape().rows + k + 1, k}, {operand}};
  };
  Factors reduced{.r = tall};
  if (m - k > k / 2 || !call_for(tall).FitsAtOnce(cluster)) {
    // The SVD is checked before there is an R, so that nobody raises the memory for the QR in vain.
    const RowBlockBuilder like = call_for(
        MakeGenerated({.formula = Generator::Formula::kOnes, .shape = {k, k}, .type = type}));
    like.RequireWithinLapack(like.AllRows(), what, cluster);
    reduced = FactorQr(tall, type, what, context);
  }
  const NodePtr all = call_for(reduced.r).AtOnce(what, cluster);
  const int64_t below_u = 1 + reduced.r->shape().rows;
  return {reduced.q, RowsOf(all, {1, below_u}, context), RowsOf(all, {0, 1}, context),
          RowsOf(all, {below_u, below_u + k}, context)};
}

}  // namespace

std::vector<NodePtr> MakeQr(const NodePtr& a, BindContext& context) {
  const auto [q, r] = FactorQr(a, a->type.element, "qr of " + DescribeWithShape(*a), context);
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
  const auto [q, u, s, vt] = FactorSvd(a, type, "thin_svd", context);
  const NodePtr long_side = q ? RegroupProduct(q, u, type) : u;
  return {WithLabels(wide ? MakeTranspose(vt) : long_side, a->type.row_labels, nullptr),
          MakeTranspose(s),
          WithLabels(wide ? MakeTranspose(long_side) : vt, nullptr, a->type.col_labels)};
}

// It stays in float64 to the end, or rounding would pass for singular values.
NodePtr MakePseudoInverse(const NodePtr& a, double rcond, BindContext& context) {
  const bool wide = a->shape().rows < a->shape().cols;
  const auto [q, u, s, vt] = FactorSvd(a, kDouble, "pinv", context);
  const NodePtr cutoff =
      RebuildCell(CellOp::kMultiply,
                  {MakeConstant(rcond), RebuildReduce(ReduceOp::kMax, s, ReduceAxis::kWhole)});
  const NodePtr reciprocals = RebuildCell(
      CellOp::kSelect, {RebuildCell(CellOp::kGreater, {s, cutoff}),
                        RebuildCell(CellOp::kDivide, {MakeConstant(1), s}), MakeConstant(0)});
  NodePtr inverse = RegroupProduct(RebuildCell(CellOp::kMultiply, {MakeTranspose(vt), reciprocals}),
                                   MakeTranspose(u), kDouble);
  if (q) inverse = RegroupProduct(inverse, MakeTranspose(q), kDouble);
  return WithLabels(
      MakeConvert(wide ? MakeTranspose(inverse) : inverse, Kind::kDense, a->type.element),
      a->type.col_labels, a->type.row_labels);
}

}  // namespace cuboid
