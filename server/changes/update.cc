#include <limits>
#include <vector>

#include "core/check.h"
#include "optimizer/algebra.h"
#include "optimizer/selection.h"
#include "server/changes/changes.h"
#include "server/query/query_run.h"

namespace cuboid {
namespace {

// The cells that a query finds, holding its one output.
class FoundCells final : public MatrixSource {
 public:
  FoundCells(const Query& query, const MatrixType& type, Workspace& workspace)
      : value_(*query.outputs.front()),
        run_(query, workspace),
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
      const Scalar value = value_.Evaluate(tuple);
      batch.push_back({std::get<int64_t>(tuple[kRowField]), std::get<int64_t>(tuple[kColField]),
                       IsNull(value) ? std::numeric_limits<double>::quiet_NaN() : NumberIn(value)});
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

// The cells that WHERE finds, as a sparse matrix of their new values.
NodePtr PatchFor(const NodePtr& source, const syntax::Expression* value,
                 const syntax::Expression* where, Workspace& workspace) {
  Query query = BindChange(source, value, where, workspace);
  if (workspace.state().settings.planning.optimize) PushDown(query, workspace);
  const std::string name = "the changed cells";
  if (const NodePtr patch = OnWorkers(query, source->shape()))
    return MakeSource(workspace.Materialize(patch), name);
  FoundCells cells(query, source->type, workspace);
  return MakeSource(workspace.Upload(cells), name);
}

MatrixPtr Apply(NodePtr (*make)(const NodePtr&, const NodePtr&), const NodePtr& source,
                const NodePtr& patch, Workspace& workspace) {
  const MatrixPtr& original = source->As<op::Source>()->matrix;
  if (patch->cells == 0) return original;
  const NodePtr changed = WithLabels(make(WithoutLabels(source), patch), source->type.row_labels,
                                     source->type.col_labels);
  return Revise(original, changed, patch, workspace);
}

}  // namespace

MatrixPtr Change(const NodePtr& source, const syntax::Update& update, Workspace& workspace) {
  return Apply(MakeOverwritten, source,
               PatchFor(source, update.value.get(), update.where.get(), workspace), workspace);
}

MatrixPtr Change(const NodePtr& source, const syntax::Delete& deletion, Workspace& workspace) {
  return Apply(MakeErased, source, PatchFor(source, nullptr, deletion.where.get(), workspace),
               workspace);
}

}  // namespace cuboid
