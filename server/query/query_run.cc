#include "server/query/query_run.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "optimizer/query/interruptible.h"
#include "optimizer/sql/sql_writer.h"
#include "server/query/matrix_relations.h"

namespace cuboid {
namespace {

std::map<NodePtr, ComputedMatrix> Compute(const std::vector<NodePtr>& needs,
                                          StatementContext& context) {
  std::map<NodePtr, ComputedMatrix> computed;
  if (needs.empty()) return computed;
  QueryDriver& driver = context.driver();
  const std::vector<MatrixPtr> matrices = driver.Materialize(needs);
  for (size_t n = 0; n < needs.size(); ++n) {
    const MatrixPtr matrix = context.EnsureReplicated(matrices[n]);
    const ObjectReader read = driver.retry_runner().ReaderFor(Describe(*needs[n]));
    computed[needs[n]] = {matrix, driver.ReaderOf(*matrix, read)};
  }
  return computed;
}

class CountedInput final : public Relation {
 public:
  CountedInput(RelationPtr input, QueryWork& work) : input_(std::move(input)), work_(work) {}

  const std::vector<Column>& columns() const override { return input_->columns(); }
  int64_t rows() const override { return input_->rows(); }

  Parts Read(std::vector<size_t> wanted, bool in_order) const override {
    return [this, parts = input_->Read(std::move(wanted), in_order)]() -> Part {
      Part part = parts();
      if (!part) return nullptr;
      return [this, part = std::move(part)] {
        const Batch* batch = part();
        if (batch != nullptr) work_.rows_read += batch->rows;
        return batch;
      };
    };
  }

 private:
  RelationPtr input_;
  QueryWork& work_;
};

}  // namespace

QueryRun::QueryRun(Query query, StatementContext& context, std::shared_ptr<QueryWork> work)
    : context_(context),
      columns_(query.Columns()),
      labels_(DeferLabels(query)),
      work_(std::move(work)) {
  const std::map<NodePtr, ComputedMatrix> computed = Compute(Needs(query), context);
  const CancellationPoint& cancellation = context.cancellation();
  program_ = WriteSql(query, [&](const Source& source) {
    if (const auto* cells = source.As<Source::Cells>())
      return CellsRelation(*cells, computed.at(cells->matrix), cancellation);
    const Source::Lanes& lanes = *source.As<Source::Lanes>();
    std::vector<ComputedMatrix> vectors;
    vectors.reserve(lanes.vectors.size());
    for (const NodePtr& vector : lanes.vectors) vectors.push_back(computed.at(vector));
    return LanesRelation(lanes, std::move(vectors), cancellation);
  });
  for (SqlProgram::Function& function : program_.functions)
    function.kernel = Interruptible(function, cancellation);
  if (!work_) return;
  for (SqlProgram::Input& input : program_.inputs)
    input.relation = std::make_shared<const CountedInput>(std::move(input.relation), *work_);
}

void QueryRun::Scan(const BatchSink& consume) {
  Batch labelled{.columns = std::vector<ColumnVector>(labels_.size())};
  const BatchSink add_labels = [&](const Batch& batch) {
    labelled.rows = batch.rows;
    for (size_t n = 0; n < labels_.size(); ++n) {
      if (labels_[n]) {
        labels_[n]->Gather(batch.columns[n], labelled.columns[n]);
      } else {
        labelled.columns[n] = batch.columns[n];
      }
    }
    consume(labelled);
  };
  const bool has_labels =
      std::ranges::any_of(labels_, [](const auto& any) { return any != nullptr; });
  const BatchSink& deliver = has_labels ? add_labels : consume;
  const auto start = std::chrono::steady_clock::now();
  context_.database().relational_engine().Run(program_, context_.cancellation(),
                                              [&](const Batch& batch) {
                                                if (work_) work_->rows += batch.rows;
                                                deliver(batch);
                                              });
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (work_) work_->seconds = work_->seconds.value_or(0) + elapsed.count();
}

}  // namespace cuboid
