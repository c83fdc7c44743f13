#include "optimizer/solvers/row_systems.h"

#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/ops/row_system.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/solvers/row_block_call.h"
#include "optimizer/solvers/solvers.h"

namespace cuboid {
namespace {

// Systems whose operands fit each other, and the routines on bands of them.
class BandedSystems {
 public:
  // `start` may be null.
  BandedSystems(std::string_view function, const RowSystems& systems, const NodePtr& start,
                int64_t steps, BindContext& context)
      : systems_(systems),
        start_(start),
        steps_(steps),
        resources_(context.Resources()),
        what_(Format("{} with {}", function, Counted(systems.b->shape().cols, "unknown"))) {
    const auto& [c, f, b, g] = systems;
    const auto common_labels = [&](std::vector<Axis> axes) {
      std::erase_if(axes, [](const Axis& axis) { return axis.node == nullptr; });
      for (const Axis& axis : axes) RequireMeeting(axes.front(), axis, function, context);
      return MeetLabels(axes, axes.front().length(), context);
    };
    if (c) common_labels({{c.get(), false}, {f.get(), true}});
    rows_ = common_labels({{c.get(), true}, {b.get(), true}, {start.get(), true}});
    cols_ = common_labels({{f.get(), false},
                           {b.get(), false},
                           {start.get(), false},
                           {g.get(), true},
                           {g.get(), false}});
    std::vector operands{c, f, b, g, start};
    std::erase(operands, nullptr);
    type_ = CommonElementType(operands);
  }

  ElementType type() const { return type_; }
  const Cluster& cluster() const { return resources_.cluster; }

  // Whether a tile can hold all of F. A band of C may lie in all of its blocks, and hold most of
  // its cells.
  bool at_hand() const {
    const auto& [c, f, b, g] = systems_;
    return c->sparse() && c->shape().cols <= kMaxBlockSide &&
           2 * f->shape().area() * sizeof(double) +
                   c->bytes() / static_cast<double>(cluster().size()) <=
               cluster().tile_memory_bytes();
  }

  NodePtr WithFactors(Routine::Method method) const {
    return Call(method, systems_.c, {systems_.f, systems_.g});
  }

  // All the systems' matrices come from one product.
  NodePtr WithGrams(Routine::Method method) const {
    const auto [n, k] = systems_.f->shape();
    const RowBlockBuilder outer{{Routine::Method::kOuterRows}, {n, k * (k + 1) / 2}, {systems_.f}};
    const NodePtr triangles = outer.In(outer.ParallelBand(1, what_, cluster()));
    return Call(method, RegroupProduct(systems_.c, triangles, kDouble), {systems_.g});
  }

  // `band` may be null.
  NodePtr Call(Routine::Method method, const NodePtr& band, std::vector<NodePtr> whole) const {
    RowBlockBuilder call{{.method = method, .type = type_, .precision = type_, .steps = steps_},
                         systems_.b->shape(),
                         {systems_.b, start_, band},
                         std::move(whole)};
    std::erase(call.partitioned, nullptr);
    return Labelled(
        call.In(resources_.settings.block_size.value_or(call.ParallelBand(1, what_, cluster()))));
  }

  NodePtr Labelled(const NodePtr& result) const { return WithLabels(result, rows_, cols_); }

 private:
  const RowSystems& systems_;
  NodePtr start_;
  int64_t steps_;
  PlanContext resources_;
  std::string what_;
  LabelSetPtr rows_, cols_;
  ElementType type_;
};

// The steps of `RowKernels::refine` on all rows at once, as products that run in any memory and on
// any device.
NodePtr RefineByProducts(const RowSystems& systems, const NodePtr& start, int64_t steps,
                         ElementType type, BindContext& context) {
  using enum CellOp;
  const auto cell = [&](CellOp op, const auto&... operands) {
    return MakeCell(op, {operands...}, context);
  };
  const auto times = [&](const NodePtr& a, const NodePtr& b) { return MakeProduct(a, b, context); };
  const auto stored = [&](const NodePtr& a, Kind kind = Kind::kDense) {
    return context.MaterializeNow(MakeConvert(WithoutLabels(a), kind, type));
  };
  const auto dot = [&](const NodePtr& a, const NodePtr& b) {
    return RebuildSum(cell(kMultiply, a, b), ReduceAxis::kRows, type);
  };
  const NodePtr zero = MakeConstant(0);
  const auto zero_unless_positive = [&](const NodePtr& test, const NodePtr& value) {
    return cell(kSelect, cell(kLessEqual, test, zero), zero, value);
  };
  const NodePtr c = stored(systems.c, systems.c->type.kind);
  const NodePtr f = stored(systems.f);
  const NodePtr b = stored(systems.b);
  const NodePtr g = stored(systems.g);
  const auto image_of = [&](const NodePtr& p) {
    return cell(kAdd, times(cell(kMultiply, c, times(p, MakeTranspose(f))), f), times(p, g));
  };

  // Not by `MakeDiagonalOf`, since a card cannot make an identity.
  const NodePtr places =
      MakeGenerated({.formula = Generator::Formula::kArange, .shape = {g->shape().rows, 1}});
  const NodePtr on_diagonal = cell(kSelect, cell(kEqual, places, MakeTranspose(places)), g, zero);
  const NodePtr diagonal = cell(kAdd, times(c, cell(kMultiply, f, f)),
                                RebuildSum(on_diagonal, ReduceAxis::kColumns, type));
  const NodePtr scales =
      stored(zero_unless_positive(diagonal, cell(kDivide, MakeConstant(1), diagonal)));
  const auto size_of = [&](const NodePtr& r) { return stored(dot(cell(kMultiply, scales, r), r)); };
  const double smallest =
      WithElement(type, []<typename T>() -> double { return std::numeric_limits<T>::min(); });
  NodePtr x = stored(start);
  const NodePtr first_image = stored(image_of(x));
  const NodePtr unit =
      stored(RebuildReduce(ReduceOp::kMax,
                           cell(kGreatest, cell(kGreatest, cell(kAbs, b), cell(kAbs, first_image)),
                                MakeConstant(smallest)),
                           ReduceAxis::kRows, type));
  const NodePtr unit_b = cell(kDivide, b, unit);
  NodePtr residual = stored(cell(kSubtract, unit_b, cell(kDivide, first_image, unit)));
  NodePtr direction = cell(kMultiply, scales, residual);
  NodePtr size = size_of(residual);
  const NodePtr noise = cell(kMultiply, MakeConstant(ResidualNoise(EpsilonOf(type))),
                             cell(kAdd, size_of(unit_b), size));
  for (int64_t step = 1; step <= steps; ++step) {
    direction = stored(zero_unless_positive(cell(kSubtract, size, noise), direction));
    const NodePtr image = stored(image_of(direction));
    const NodePtr curvature = dot(direction, image);
    const NodePtr distance =
        stored(zero_unless_positive(curvature, cell(kDivide, size, curvature)));
    x = stored(cell(kAdd, x, cell(kMultiply, cell(kMultiply, distance, unit), direction)));
    if (step == steps) break;
    residual = stored(cell(kSubtract, residual, cell(kMultiply, distance, image)));
    const NodePtr before = std::exchange(size, size_of(residual));
    direction = zero_unless_positive(distance,
                                     cell(kAdd, cell(kMultiply, scales, residual),
                                          cell(kMultiply, cell(kDivide, size, before), direction)));
  }
  return x;
}

}  // namespace

NodePtr MakeSolvedRows(const RowSystems& systems, BindContext& context) {
  using enum Routine::Method;
  const BandedSystems bands("solve_rows", systems, nullptr, 0, context);
  return bands.at_hand() ? bands.WithFactors(kSolveRows) : bands.WithGrams(kSolveGrams);
}

NodePtr MakeRefinedRows(const RowSystems& systems, const NodePtr& start, int64_t steps,
                        BindContext& context) {
  const BandedSystems bands("solve_rows", systems, start, steps, context);
  if (bands.at_hand() && !context.Resources().MayUseCards())
    return bands.WithFactors(Routine::Method::kRefineRows);
  return bands.Labelled(RefineByProducts(systems, start, steps, bands.type(), context));
}

NodePtr MakeSweptRows(const RowSystems& systems, const NodePtr& start, int64_t sweeps,
                      BindContext& context) {
  using enum Routine::Method;
  const BandedSystems bands("nnls_rows", systems, start, sweeps, context);
  if (!systems.c) return bands.Call(kSweep, nullptr, {systems.g});
  return bands.at_hand() ? bands.WithFactors(kSweepRows) : bands.WithGrams(kSweepGrams);
}

}  // namespace cuboid
