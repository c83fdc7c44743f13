#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/base/cancellation_poller.h"
#include "optimizer/query/query.h"
#include "server/query/tuple_sorter.h"
#include "server/session/statement_context.h"

namespace cuboid {

// A query whose matrices the workers have computed. Their cells then stream through the
// coordinator, which joins, filters, groups and sorts them in bounded memory.
class QueryRun final : public TableSource {
 public:
  // The references must outlive it.
  QueryRun(const Query& query, StatementContext& context);

  const std::vector<Column>& columns() const override { return query_.columns; }
  void ScanRows(const std::function<void(const Row&)>& consume) override;

  // The cells that pass the joins and the filters, in row-major order. It can be called again.
  void ScanTuples(const TupleSink& consume);

  // The joins that were tried and never matched, which is more often a mistake than not.
  std::vector<std::string> FruitlessJoins() const;

 private:
  enum class Luck : uint8_t { kUntried, kMissed, kMatched };

  std::unique_ptr<MatrixSource> Open(const NodePtr& node) const;
  void JoinFrom(size_t join, std::span<Scalar> tuple, const TupleSink& consume);
  void ScanTotals(const Query::Totals& totals, const TupleSink& consume);
  void ScanGroups(const TupleSink& consume);
  void ScanInOrder(const TupleSink& consume);
  TupleSorter::Options SorterOptions() const;

  const Query& query_;
  StatementContext& context_;
  CancellationPoller poller_;
  std::map<NodePtr, MatrixPtr> computed_;
  std::vector<Luck> luck_;
};

}  // namespace cuboid
