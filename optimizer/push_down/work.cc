#include "optimizer/push_down/work.h"

#include <algorithm>

#include "optimizer/expr/traversal.h"
#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/total_merger.h"

namespace cuboid {
namespace {

// Each costs about as much as reading a cell.
constexpr double kFlopsPerCell = 16;

bool IsComputed(const NodePtr& matrix) {
  const auto is_product = [](const Node* node) {
    return node->As<op::Product>() != nullptr || node->As<op::Distances>() != nullptr;
  };
  return std::ranges::any_of(OperandsFirst({&matrix, 1}), is_product);
}

// Without the queries within it.
double OwnWork(const Source& source) {
  if (const auto* cells = source.As<Source::Cells>())
    return std::max(WorkOf(cells->matrix), cells->rows_given());
  if (const auto* rows = source.As<Source::Rows>()) return Real(rows->relation->rows());
  const auto* lanes = source.As<Source::Lanes>();
  if (lanes == nullptr) return 0;
  double work = RowsOf(source);
  for (const NodePtr& vector : lanes->vectors) work += WorkOf(vector);
  return work;
}

}  // namespace

// A selection moves down to the leaves, so only its share of all beneath it counts.
double WorkOf(const NodePtr& matrix) {
  if (matrix->As<op::Slice>() != nullptr || matrix->As<op::Take>() != nullptr) {
    const NodePtr& whole = matrix->operands[0];
    if (StackIsLow()) return OnFreshStack([&] { return WorkOf(matrix); });
    return whole->shape().empty() ? 0
                                  : WorkOf(whole) * matrix->shape().area() / whole->shape().area();
  }
  double work = 0;
  for (const Node* node : OperandsFirst({&matrix, 1})) {
    work = std::max(work, node->cells);
    if (node->As<op::Product>() != nullptr)
      work = std::max(work, ProductFlops(*node) / kFlopsPerCell);
  }
  return work;
}

double WorkOf(const Query& query) {
  double work = 0;
  ForEachQuery(query, [&](const Query& part) {
    for (const Source& source : part.sources) work += OwnWork(source);
  });
  return work;
}

double WorkOf(const Source& source) { return WorkOf(Query{.sources = {{source.form}}}); }

double RowsOf(const Source& source) {
  if (const auto* cells = source.As<Source::Cells>()) return cells->rows_given();
  if (const auto* lanes = source.As<Source::Lanes>())
    return Shape{lanes->groups, lanes->count}.area();
  return WorkOf(source);
}

bool IsWorthVisiting(int64_t length, const Node& matrix) {
  constexpr double kAlwaysVisited = 1 << 10;
  return Real(length) <= std::max(kAlwaysVisited, matrix.cells);
}

bool ReducesCheaply(const Query& query, const Source& source) {
  const Source::Cells& cells = *source.As<Source::Cells>();
  if (!query.grouping || cells.matrix->cells < kLeastWorkToSave || IsComputed(cells.matrix))
    return false;
  Query::Grouping merged = *query.grouping;
  TotalMerger merger(query, source, {});
  const auto reads_value = [&](const FormulaPtr& formula) {
    return ReadsField(*formula, source.Field(Source::Cells::kValue));
  };
  return merger.MergeAll(merged.aggregates) && std::ranges::none_of(merged.keys, reads_value) &&
         std::ranges::none_of(merged.aggregates, reads_value);
}

int64_t MostWorthSelecting(const Query& query, const Source& source, bool rows) {
  const NodePtr& matrix = source.As<Source::Cells>()->matrix;
  const int64_t length = rows ? matrix->shape().rows : matrix->shape().cols;
  if (!ReducesCheaply(query, source)) return IsComputed(matrix) ? length - length / 8 : length / 2;
  // To pick columns from sparse rows takes a slower pass over all cells than a reduction does.
  const bool is_across = matrix->sparse() && rows == (matrix->As<op::Transpose>() != nullptr);
  return is_across ? 1 : std::max<int64_t>(length / 8, 1);
}

}  // namespace cuboid
