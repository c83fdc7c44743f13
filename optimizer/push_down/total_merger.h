#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "optimizer/push_down/lane_totals.h"

namespace cuboid {

// Turns aggregates of cells into aggregates of their lanes' totals.
class TotalMerger {
 public:
  // `tests` are of the value, and leave out cells for all aggregates. The references must outlive
  // it.
  TotalMerger(const Query& query, const Source& source, std::vector<FormulaPtr> tests);

  // In place, and tells whether all could be. They may then hold windows, which go by the keys of
  // the groups.
  bool MergeAll(std::span<FormulaPtr> aggregates);
  // A lane without cells has no row.
  FormulaPtr HasCells();

  // The formulas read the totals as the fields of this source, by their places in the list.
  SourceId id() const { return id_; }
  const std::vector<LaneTotal>& totals() const { return totals_; }
  // One more field of it is NULL only where an outer join has found no lane.
  static constexpr size_t kPresence = SIZE_MAX;

 private:
  // The rows that an aggregate sees: those of cells that pass the tests, in lanes that meet the
  // conditions.
  struct Subset {
    std::vector<FormulaPtr> tests, conditions;
  };

  bool IsOfValue(const Formula& formula) const;
  FormulaPtr Total(LaneTotal total);
  FormulaPtr CellCount(const Subset& subset);
  // Likewise, but an outer join makes one row where it finds no cell.
  FormulaPtr RowCount(const Subset& subset);

  // These give null if there is no way.
  FormulaPtr Merge(const FormulaPtr& aggregate);
  FormulaPtr MergeOfValue(const Formula& aggregate, const Subset& subset);
  FormulaPtr MergeOfLanes(const FormulaPtr& aggregate, Subset subset);
  FormulaPtr MergeSpread(const Formula& aggregate, const Subset& subset);

  const Query& query_;
  const Source& source_;
  std::vector<FormulaPtr> tests_;
  SourceId id_ = NewSourceId();
  std::vector<LaneTotal> totals_;
};

}  // namespace cuboid
