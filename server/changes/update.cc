#include <cfenv>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/base/check.h"
#include "core/data/narrowing.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "server/changes/changes.h"
#include "server/changes/revision.h"
#include "server/query/query_run.h"

namespace cuboid {
namespace {

// Throws if it is too large for the element type, or has become infinite or NaN because a step was.
double NewValue(const Formula& formula, Tuple tuple, ElementType element) {
  const Scalar scalar = formula.Evaluate(tuple);
  if (IsNull(scalar)) return std::numeric_limits<double>::quiet_NaN();
  const double value = NumberIn(scalar);
  if (element != ElementType::kFloat32) return value;
  PointingAt(formula.position, [&] { RequireFloat32Range(value); });
  if (std::isfinite(value)) return value;
  // Only the processor's flag tells an overflow from the infinity of 1/0, or of an operand.
  std::feclearexcept(FE_OVERFLOW);
  formula.Evaluate(tuple);
  if (std::fetestexcept(FE_OVERFLOW) == 0) return value;
  throw Error(ErrorCode::kArgument, "a new value, or a step towards it, is too large for float32",
              "float32 ends near 3.4e38; CAST(value AS float64) computes the steps in float64")
      .At(formula.position);
}

// The cells that a query finds, holding its one output.
class FoundCells final : public MatrixSource {
 public:
  FoundCells(const Query& query, const MatrixType& type, StatementContext& context)
      : value_(*query.outputs.front()),
        run_(query, context),
        header_{type.shape, Kind::kSparse, type.element} {
    run_.ScanTuples([this](Tuple /*tuple*/) { ++header_.stored_cells; });
  }

  const MatrixHeader& header() const override { return header_; }
  void ReadRegion(const Region& /*region*/, std::span<double> /*values*/) override {
    CheckFailed("the matrix is dense");
  }

  void ScanCells(const std::function<void(std::span<const Cell>)>& consume) override {
    constexpr size_t kCellsPerBatch = 1 << 15;
    std::vector<Cell> batch;
    run_.ScanTuples([&](Tuple tuple) {
      batch.push_back({std::get<int64_t>(tuple[kRowField]), std::get<int64_t>(tuple[kColField]),
                       NewValue(value_, tuple, header_.type)});
      if (batch.size() < kCellsPerBatch) return;
      consume(batch);
      batch.clear();
    });
    if (!batch.empty()) consume(batch);
  }

 private:
  const Formula& value_;
  QueryRun run_;
  MatrixHeader header_;
};

// The patch as an expression, if the query has left the coordinator nothing to do.
NodePtr OnWorkers(const Query& query, Shape shape) {
  const NodePtr& found = query.matrix;
  if (!query.filters.empty() || found->shape() != shape) return nullptr;
  NodePtr values = OverCells(*query.outputs.front(), found);
  if (!values) return nullptr;
  const NodePtr mask = found->sparse()
                           ? MakeObserved(found)
                           : MakeGenerated({.formula = Generator::Formula::kOnes, .shape = shape});
  if (values->is_number) values = RebuildCell(CellOp::kMultiply, {mask, values});
  return RebuildKeep(values, mask);
}

// Workers let arithmetic overflow. So the coordinator looks again at the cells that are not finite
// in their patch, but for the NaNs that were there before.
void RefuseOverflow(Query query, const NodePtr& source, const NodePtr& patch,
                    StatementContext& context) {
  const auto is_nan = [](const NodePtr& cells) { return RebuildCell(CellOp::kIsNan, {cells}); };
  const NodePtr old = WithoutLabels(source);
  const NodePtr not_finite = is_nan(RebuildCell(CellOp::kSubtract, {patch, patch}));
  const NodePtr still_nan = RebuildCell(CellOp::kAnd, {is_nan(patch), is_nan(old)});
  query.matrix = RebuildKeep(old, RebuildCell(CellOp::kSubtract, {not_finite, still_nan}));
  QueryRun(query, context).ScanTuples([&](Tuple tuple) {
    NewValue(*query.outputs.front(), tuple, ElementType::kFloat32);
  });
}

// Writes `value` into the cells that WHERE finds, or without one deletes them.
Changed ChangeFound(const NodePtr& source, const syntax::Expression* value,
                    const syntax::Expression* where, StatementContext& context) {
  Query query = BindChange(source, value, where, context);
  if (context.state().settings.planning.optimize) PushDown(query, context);
  const op::Source& original = *source->As<op::Source>();
  const Revision revision(original, source->type, original.matrix->schema, context);
  const auto apply = [&](auto& cells) {
    return value != nullptr ? revision.Write(cells) : revision.Delete(cells);
  };
  if (const NodePtr expression = OnWorkers(query, source->shape())) {
    const MatrixPtr patch = context.Materialize(expression);
    if (value != nullptr && source->type.element == ElementType::kFloat32)
      RefuseOverflow(std::move(query), source, MakeSource(patch, "the changed cells"), context);
    return apply(patch);
  }
  FoundCells cells(query, source->type, context);
  return apply(cells);
}

}  // namespace

Changed Change(const NodePtr& source, const syntax::Update& update, StatementContext& context) {
  return ChangeFound(source, update.value.get(), update.where.get(), context);
}

Changed Change(const NodePtr& source, const syntax::Delete& deletion, StatementContext& context) {
  return ChangeFound(source, nullptr, deletion.where.get(), context);
}

}  // namespace cuboid
