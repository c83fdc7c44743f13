#pragma once

#include <map>
#include <vector>

#include "optimizer/query/query.h"
#include "server/query/tuple_sorter.h"

namespace cuboid {

// An aggregate over some tuples.
struct Partial {
  int64_t count = 0;
  Scalar value;  // their sum or their extreme

  void Merge(ReduceOp op, const Partial& more);
  Scalar Finish(ReduceOp op) const;
};

// GROUP BY in bounded memory. When its table is full, the groups so far go to a sorter, which
// brings the parts of each together again.
class Grouper {
 public:
  // The query must outlive it. The options' width and key are its own to set.
  Grouper(const Query& query, TupleSorter::Options options);

  void Add(Tuple tuple);
  // For each group in the order of its key: its first tuple, followed by its aggregates.
  void Drain(const TupleSink& consume) &&;

 private:
  struct Group {
    std::vector<Scalar> first;
    std::vector<Partial> partials;
  };
  struct KeyOrder {
    bool operator()(Tuple a, Tuple b) const;
  };
  using Groups = std::map<std::vector<Scalar>, Group, KeyOrder>;

  void Flush();

  const Query& query_;
  size_t capacity_;
  TupleSorter sorter_;
  Groups groups_;
  Groups::iterator latest_ = groups_.end();
  std::vector<Scalar> key_;
};

// Appends the query's aggregates to a group's tuple.
void AppendAggregates(const Query& query, std::span<const Partial> partials,
                      std::vector<Scalar>& tuple);

}  // namespace cuboid
