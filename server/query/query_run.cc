#include "server/query/query_run.h"

#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "core/data/cell_walk.h"
#include "optimizer/expr/algebra.h"
#include "server/query/grouper.h"

namespace cuboid {
namespace {

constexpr int64_t kGroupsPerRead = 1 << 16;

// Thrown to stop a scan once LIMIT has its rows.
struct Enough : std::exception {};

// Of a dense matrix's lane.
int64_t CellsPerLane(const Node& matrix, ReduceAxis lanes) {
  const auto [rows, cols] = matrix.shape();
  if (lanes != ReduceAxis::kWhole) return lanes == ReduceAxis::kRows ? cols : rows;
  if (matrix.shape().area() <= static_cast<double>(kMaxAxisLength)) return rows * cols;
  throw Error(ErrorCode::kLimit,
              Format("{} has too many cells to count", DescribeWithShape(matrix)));
}

}  // namespace

QueryRun::QueryRun(const Query& query, StatementContext& context)
    : query_(query),
      context_(context),
      poller_([&context] { context.CheckCancelled(); }),
      luck_(query.joins.size()) {
  const std::vector<NodePtr> needs = query.Needs();
  const std::vector<MatrixPtr> matrices = context.driver().Materialize(needs);
  for (size_t n = 0; n < needs.size(); ++n) computed_[needs[n]] = matrices[n];
}

std::unique_ptr<MatrixSource> QueryRun::Open(const NodePtr& node) const {
  return node ? context_.Download(MakeSource(computed_.at(node), Describe(*node))) : nullptr;
}

TupleSorter::Options QueryRun::SorterOptions() const {
  return {.scratch_parent = context_.database().transfers_folder(),
          .cancellation = [this] { context_.CheckCancelled(); }};
}

void QueryRun::JoinFrom(size_t join, std::span<Scalar> tuple, const TupleSink& consume) {
  if (join == query_.joins.size()) {
    if (AllHold(query_.filters, tuple)) consume(tuple);
    return;
  }
  const bool matched = query_.joins[join].ForEachMatch(tuple, poller_, [&] {
    luck_[join] = Luck::kMatched;
    JoinFrom(join + 1, tuple, consume);
  });
  if (matched) return;
  luck_[join] = std::max(luck_[join], Luck::kMissed);
  if (query_.joins[join].left()) JoinFrom(join + 1, tuple, consume);
}

std::vector<std::string> QueryRun::FruitlessJoins() const {
  std::vector<std::string> names;
  for (size_t n = 0; n < luck_.size(); ++n) {
    if (luck_[n] == Luck::kMissed) names.push_back(query_.joins[n].name());
  }
  return names;
}

void QueryRun::ScanTuples(const TupleSink& consume) {
  std::vector<Scalar> tuple(query_.width());
  WalkCells(*Open(query_.matrix), [&](const Cell& cell) {
    poller_.Step();
    tuple[kRowField] = query_.rows[cell.row];
    tuple[kColField] = query_.cols[cell.col];
    tuple[kValueField] = cell.value;
    JoinFrom(0, tuple, consume);
  });
}

void QueryRun::ScanTotals(const Query::Totals& totals, const TupleSink& consume) {
  const bool by_row = totals.lanes == ReduceAxis::kRows;
  const Range all = Reduction{.lanes = totals.lanes}.LanesOf(Region::Of(query_.matrix->shape()));
  std::vector<std::unique_ptr<MatrixSource>> sources;
  sources.reserve(totals.values.size() + 1);
  for (const NodePtr& total : totals.values) sources.push_back(Open(total));
  sources.push_back(Open(totals.counts));

  std::vector<std::vector<double>> read(sources.size());
  std::vector<Partial> partials(totals.values.size());
  std::vector<Scalar> tuple;
  for (int64_t first = 0; first < all.end; first += kGroupsPerRead) {
    const Region lanes{all.Intersect({first, first + kGroupsPerRead}), {0, 1}};
    for (size_t n = 0; n < sources.size(); ++n) {
      read[n].resize(lanes.rows.size());
      if (sources[n]) sources[n]->ReadRegion(by_row ? lanes : lanes.Transposed(), read[n]);
    }
    for (int64_t at = 0; at < lanes.rows.size(); ++at) {
      poller_.Step();
      const int64_t count = totals.counts ? static_cast<int64_t>(read.back()[at])
                                          : CellsPerLane(*query_.matrix, totals.lanes);
      if (count == 0 && totals.lanes != ReduceAxis::kWhole) continue;
      tuple.assign(query_.width(), {});
      tuple[by_row ? kRowField : kColField] = (by_row ? query_.rows : query_.cols)[first + at];
      for (size_t n = 0; n < partials.size(); ++n) partials[n] = {count, read[n][at]};
      AppendAggregates(query_, partials, tuple);
      consume(tuple);
    }
  }
}

void QueryRun::ScanGroups(const TupleSink& consume) {
  const TupleSink if_having = [&](Tuple group) {
    poller_.Step();
    if (AllHold(query_.having, group)) consume(group);
  };
  if (query_.totals) {
    ScanTotals(*query_.totals, if_having);
    return;
  }
  Grouper grouper(query_, SorterOptions());
  ScanTuples([&](Tuple tuple) { grouper.Add(tuple); });
  std::move(grouper).Drain(if_having);
}

void QueryRun::ScanInOrder(const TupleSink& consume) {
  const auto scan = query_.grouped ? &QueryRun::ScanGroups : &QueryRun::ScanTuples;
  if (query_.order_by.empty()) {
    (this->*scan)(consume);
    return;
  }

  const size_t keys = query_.order_by.size();
  TupleSorter::Options options = SorterOptions();
  options.width = keys + query_.width() + query_.aggregates.size();
  for (const Query::Key& key : query_.order_by) options.descending.push_back(key.descending);
  if (query_.limit) options.limit = *query_.limit + query_.offset;
  std::vector<Scalar> record(options.width);
  TupleSorter sorter(std::move(options));
  (this->*scan)([&](Tuple tuple) {
    for (size_t n = 0; n < keys; ++n) record[n] = query_.order_by[n].formula->Evaluate(tuple);
    std::ranges::copy(tuple, &record[keys]);
    sorter.Add(record);
  });
  std::move(sorter).Drain([&](Tuple sorted) { consume(sorted.subspan(keys)); });
}

void QueryRun::ScanRows(const std::function<void(const Row&)>& consume) {
  if (query_.limit == 0) return;
  Row row(query_.outputs.size());
  int64_t count = -query_.offset;
  try {
    ScanInOrder([&](Tuple tuple) {
      poller_.Step();
      if (++count <= 0) return;
      for (size_t n = 0; n < row.size(); ++n) row[n] = DatumOf(query_.outputs[n]->Evaluate(tuple));
      consume(row);
      if (count == query_.limit) throw Enough();
    });
  } catch (const Enough&) {
    return;
  }
}

}  // namespace cuboid
