#include "server/query/grouper.h"

#include <algorithm>
#include <utility>

#include "optimizer/query/integer_arithmetic.h"

namespace cuboid {
namespace {

// Of a node in the table and of its vectors.
constexpr size_t kOverheadBytes = 160;

ReduceOp OpOf(const FormulaPtr& aggregate) { return aggregate->As<Formula::Aggregate>()->op; }

// A group on its way through the sorter is its key, its first tuple and its partials.
size_t RecordWidth(const Query& query) {
  return query.group_by.size() + query.width() + 2 * query.aggregates.size();
}

TupleSorter::Options ForRecords(const Query& query, TupleSorter::Options options) {
  options.width = RecordWidth(query);
  options.descending.assign(query.group_by.size(), false);
  return options;
}

}  // namespace

void Partial::Merge(ReduceOp op, const Partial& more) {
  if (more.count == 0) return;
  if (count == 0) {
    value = more.value;
  } else if (op == ReduceOp::kSum || op == ReduceOp::kMean) {
    const auto* integer = std::get_if<int64_t>(&value);
    value = integer != nullptr
                ? ApplyToIntegers(CellOp::kAdd, *integer, std::get<int64_t>(more.value))
                : NumberIn(value) + NumberIn(more.value);
  } else if (op != ReduceOp::kCount) {
    const std::partial_ordering order = Compare(more.value, value);
    if (IsNullOrNan(more.value) || (op == ReduceOp::kMin ? std::is_lt(order) : std::is_gt(order)))
      value = more.value;
  }
  count += more.count;
}

Scalar Partial::Finish(ReduceOp op) const {
  if (op == ReduceOp::kCount) return count;
  if (count == 0) return {};
  return op == ReduceOp::kMean ? NumberIn(value) / static_cast<double>(count) : value;
}

void AppendAggregates(const Query& query, std::span<const Partial> partials,
                      std::vector<Scalar>& tuple) {
  for (size_t n = 0; n < partials.size(); ++n)
    tuple.push_back(partials[n].Finish(OpOf(query.aggregates[n])));
}

bool Grouper::KeyOrder::operator()(Tuple a, Tuple b) const {
  return std::is_lt(std::lexicographical_compare_three_way(
      a.begin(), a.end(), b.begin(), b.end(),
      [](const Scalar& x, const Scalar& y) { return Order(x, y); }));
}

Grouper::Grouper(const Query& query, TupleSorter::Options options)
    : query_(query),
      capacity_(options.memory_bytes / (RecordWidth(query) * sizeof(Scalar) + kOverheadBytes)),
      sorter_(ForRecords(query, std::move(options))),
      key_(query.group_by.size()) {
  // Without GROUP BY there is one group, even of nothing.
  if (key_.empty())
    groups_[{}] = {std::vector<Scalar>(query.width()),
                   std::vector<Partial>(query.aggregates.size())};
}

void Grouper::Add(Tuple tuple) {
  for (size_t n = 0; n < key_.size(); ++n) key_[n] = query_.group_by[n]->Evaluate(tuple);
  if (latest_ == groups_.end() || latest_->first != key_) {
    if (groups_.size() > capacity_) Flush();
    latest_ = groups_.try_emplace(key_).first;
  }
  auto& [first, partials] = latest_->second;
  if (first.empty()) {
    first.assign(tuple.begin(), tuple.end());
    partials.resize(query_.aggregates.size());
  }
  for (size_t n = 0; n < partials.size(); ++n) {
    const FormulaPtr& aggregate = query_.aggregates[n];
    const Scalar value =
        aggregate->operands.empty() ? Scalar(1.0) : aggregate->operands[0]->Evaluate(tuple);
    if (!IsNull(value)) partials[n].Merge(OpOf(aggregate), {1, value});
  }
}

void Grouper::Flush() {
  std::vector<Scalar> record;
  for (const auto& [key, group] : groups_) {
    record = key;
    record.insert(record.end(), group.first.begin(), group.first.end());
    for (const auto& [count, value] : group.partials) record.insert(record.end(), {count, value});
    sorter_.Add(record);
  }
  groups_.clear();
  latest_ = groups_.end();
}

void Grouper::Drain(const TupleSink& consume) && {
  Flush();
  Group group;
  const auto finish = [&] {
    if (group.first.empty()) return;
    AppendAggregates(query_, group.partials, group.first);
    consume(group.first);
  };
  std::move(sorter_).Drain([&](Tuple record) {
    const Tuple key = record.first(key_.size());
    const Tuple first = record.subspan(key.size(), query_.width());
    if (group.first.empty() || KeyOrder()(key_, key)) {
      finish();
      std::ranges::copy(key, key_.begin());
      group.first.assign(first.begin(), first.end());
      group.partials.assign(query_.aggregates.size(), {});
    }
    const Tuple parts = record.subspan(key.size() + first.size());
    for (size_t n = 0; n < group.partials.size(); ++n) {
      group.partials[n].Merge(OpOf(query_.aggregates[n]),
                              {std::get<int64_t>(parts[2 * n]), parts[2 * n + 1]});
    }
  });
  finish();
}

}  // namespace cuboid
