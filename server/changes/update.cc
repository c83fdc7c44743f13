#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/check.h"
#include "core/data/narrowing.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/push_down/over_cells.h"
#include "optimizer/query_bind/change_binder.h"
#include "server/changes/changes.h"
#include "server/changes/revision.h"
#include "server/query/query_run.h"
#include "server/query/query_runner.h"

namespace cuboid {
namespace {

using CellSink = std::function<void(std::span<const Cell>)>;

// The new values of the cells that WHERE finds, as a sparse matrix.
class FoundCells final : public MatrixSource {
 public:
  // `scan` hands them over, in row-major order.
  FoundCells(const MatrixType& type, std::function<void(const CellSink&)> scan)
      : header_{type.shape, Kind::kSparse, type.element}, scan_(std::move(scan)) {
    scan_([this](std::span<const Cell> cells) {
      header_.stored_cells += std::ssize(cells);
      if (holds_all()) held_.insert(held_.end(), cells.begin(), cells.end());
    });
  }

  const MatrixHeader& header() const override { return header_; }
  void ReadRegion(const Region& /*region*/, std::span<double> /*values*/) override {
    CheckFailed("the matrix is dense");
  }
  void ScanCells(const CellSink& consume) override {
    if (!holds_all()) {
      scan_(consume);
    } else if (!held_.empty()) {
      consume(held_);
    }
  }

 private:
  bool holds_all() const { return header_.stored_cells <= 1 << 16; }

  MatrixHeader header_;
  std::function<void(const CellSink&)> scan_;
  std::vector<Cell> held_;
};

bool IsTooLarge(const Formula& formula) {
  const auto* constant = formula.As<Formula::Constant>();
  const auto* number = constant != nullptr ? std::get_if<double>(&constant->value) : nullptr;
  return number != nullptr && OverflowsFloat32(*number);
}

// A constant as a formula, which stays a float64 where the constant would be rounded.
FormulaPtr KeptWide(const FormulaPtr& constant) {
  return MakeFormula(Formula::Apply{CellOp::kCoalesce}, {constant, constant}, constant->type,
                     constant->position);
}

// The same value, which is an error if it has become infinite or NaN because a step was too large.
FormulaPtr RefusingOverflow(const FormulaPtr& value) {
  const size_t at = value->position;
  Substitution trap = [&](const FormulaPtr& part) -> FormulaPtr {
    const auto* apply = part->As<Formula::Apply>();
    if (apply == nullptr) return part->has_subquery ? part : nullptr;
    std::vector<FormulaPtr> operands;
    const bool chooses = apply->op == CellOp::kSelect || apply->op == CellOp::kCoalesce;
    for (const FormulaPtr& operand : part->operands)
      operands.push_back(chooses && IsTooLarge(*operand) ? KeptWide(operand)
                                                         : Substituted(operand, trap));
    return MakeFormula(Formula::Apply{apply->op, /*traps_overflow=*/true}, std::move(operands),
                       part->type, at);
  };
  const FormulaPtr is_finite =
      MakeFormula(Formula::Apply{CellOp::kIsFinite}, {value}, Column::Type::kBoolean, at);
  return value->is_constant()
             ? value
             : MakeFormula(Formula::Apply{CellOp::kSelect},
                           {is_finite, value, Substituted(value, trap)}, value->type, at);
}

// Runs the query on the coordinator.
FoundCells Find(Query query, const MatrixType& type, StatementContext& context,
                std::shared_ptr<QueryWork> work = nullptr) {
  const bool is_narrow = type.element == ElementType::kFloat32;
  const size_t position = query.outputs.back()->position;
  if (is_narrow) query.outputs.back() = RefusingOverflow(query.outputs.back());
  const auto run = std::make_shared<QueryRun>(std::move(query), context, std::move(work));
  return {
      type, [=](const CellSink& consume) {
        std::vector<Cell> cells;
        run->Scan([&](const Batch& batch) {
          const ColumnVector& values = batch.columns[2];
          cells.clear();
          for (int64_t n = 0; n < batch.rows; ++n) {
            const double value =
                values.IsNull(n) ? std::numeric_limits<double>::quiet_NaN() : values.numbers[n];
            if (is_narrow) PointingAt(position, [&] { RequireFloat32Range(value); });
            cells.push_back({batch.columns[0].integers[n], batch.columns[1].integers[n], value});
          }
          consume(cells);
        });
      }};
}

// The cells of a patch for some rows and columns, in their places. Empty if it has a zero that was
// computed, whose sign the workers do not keep.
std::optional<FoundCells> Spread(const NodePtr& patch, const Query& query, const MatrixType& type,
                                 StatementContext& context) {
  const Source::Cells& found = *query.sources.front().As<Source::Cells>();
  const auto* constant = query.outputs.back()->As<Formula::Constant>();
  const auto has_zero = std::make_shared<bool>(false);
  const auto place = [&found, constant, has_zero](const Cell& cell) -> Cell {
    *has_zero = *has_zero || (constant == nullptr && cell.value == 0);
    return {found.rows[cell.row], found.cols[cell.col],
            constant != nullptr ? std::get<double>(constant->value) : cell.value};
  };
  FoundCells spread(
      type, [place, cells = std::shared_ptr(context.Download(patch))](const CellSink& consume) {
        std::vector<Cell> placed;
        cells->ScanCells([&](std::span<const Cell> batch) {
          placed.resize(batch.size());
          std::ranges::transform(batch, placed.begin(), place);
          consume(placed);
        });
      });
  return *has_zero ? std::nullopt : std::optional(std::move(spread));
}

// The patch as an expression, if the query has left the coordinator nothing to compute.
NodePtr OnWorkers(const Query& query) {
  const Source& source = query.sources.front();
  const NodePtr& found = source.As<Source::Cells>()->matrix;
  NodePtr values = query.filters.empty() ? OverCells(*query.outputs.back(), source) : nullptr;
  if (!values) return nullptr;
  const NodePtr mask =
      found->sparse()
          ? MakeObserved(found)
          : MakeGenerated({.formula = Generator::Formula::kOnes, .shape = found->shape()});
  if (values->is_number) values = RebuildCell(CellOp::kMultiply, {mask, values});
  return RebuildKeep(values, mask);
}

// Workers let arithmetic overflow. So the coordinator looks again at the cells that are not finite
// in their patch, but for the NaNs that were there before.
void RefuseOverflow(Query query, const NodePtr& patch, const MatrixType& type,
                    StatementContext& context) {
  const FormulaPtr& value = query.outputs.back();
  if (const auto* constant = value->As<Formula::Constant>()) {
    PointingAt(value->position, [&] { RequireFloat32Range(std::get<double>(constant->value)); });
    return;
  }
  const auto is_nan = [](const NodePtr& cells) { return RebuildCell(CellOp::kIsNan, {cells}); };
  NodePtr& old = query.sources.front().As<Source::Cells>()->matrix;
  const NodePtr not_finite = is_nan(RebuildCell(CellOp::kSubtract, {patch, patch}));
  const NodePtr still_nan = RebuildCell(CellOp::kAnd, {is_nan(patch), is_nan(old)});
  const MatrixPtr suspects = context.Materialize(
      RebuildKeep(old, RebuildCell(CellOp::kSubtract, {not_finite, still_nan})));
  if (suspects->cells() == 0) return;
  old = MakeSource(suspects, "the cells that are not finite");
  Find(std::move(query), type, context);
}

// Writes the new value into the cells that WHERE finds, or without one deletes them.
Changed ChangeFound(const NodePtr& source, std::span<const syntax::Option> assignments,
                    const syntax::Expression* where, StatementContext& context,
                    ClientPort& client) {
  QueryRunner queries(context, client);
  Query query = BindMatrixChange(source, assignments, where, queries);
  const std::shared_ptr<QueryWork> work = queries.Plan(query);
  const op::Source& original = *source->As<op::Source>();
  const Revision revision(original, source->type, original.matrix->schema, context);
  const auto apply = [&](auto&& cells) {
    return assignments.empty() ? revision.Delete(cells) : revision.Write(cells);
  };
  const NodePtr expression = OnWorkers(query);
  if (!expression) return apply(Find(std::move(query), source->type, context, work));
  const MatrixPtr patch = context.Materialize(expression);
  const NodePtr changed = MakeSource(patch, "the changed cells");
  if (source->type.element == ElementType::kFloat32)
    RefuseOverflow(query, changed, source->type, context);
  if (changed->shape() == source->shape()) return apply(patch);
  std::optional<FoundCells> spread = Spread(changed, query, source->type, context);
  return spread ? apply(*spread) : apply(Find(std::move(query), source->type, context));
}

}  // namespace

Changed Change(const NodePtr& source, const syntax::Update& update, StatementContext& context,
               ClientPort& client) {
  return ChangeFound(source, update.assignments, update.where.get(), context, client);
}

Changed Change(const NodePtr& source, const syntax::Delete& deletion, StatementContext& context,
               ClientPort& client) {
  return ChangeFound(source, {}, deletion.where.get(), context, client);
}

}  // namespace cuboid
