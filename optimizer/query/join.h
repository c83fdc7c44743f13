#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/cancellation_poller.h"
#include "optimizer/query/formula.h"

namespace cuboid {

// A small table, indexed by the column that ON equates with an earlier one.
class Join {
 public:
  // `field` is where a tuple holds the table's row. Throws if no condition is such an equality.
  Join(std::string name, bool left, size_t field, std::vector<FormulaPtr> conditions,
       const CancellationPoint& cancellation);

  const std::string& name() const { return name_; }
  bool left() const { return left_; }
  // All but the equality that is looked up.
  std::span<const FormulaPtr> conditions() const { return conditions_; }
  // Whether these fields settle which row a tuple gets.
  bool FollowsFrom(Fields fields) const { return unique_ && (reads_ & ~fields) == 0; }

  // Puts each matching row into the tuple, in the table's order, and calls `visit`. Tells whether
  // there was any.
  bool ForEachMatch(std::span<Scalar> tuple, CancellationPoller& poller, const auto& visit) const {
    bool matched = false;
    for (const Entry& entry : Find(probe_->Evaluate(tuple))) {
      poller.Step();
      tuple[field_] = entry.row;
      if (!AllHold(conditions_, tuple)) continue;
      matched = true;
      visit();
    }
    if (!matched) tuple[field_] = {};
    return matched;
  }

 private:
  struct Entry {
    Datum key;
    int64_t row = 0;
  };

  void Index(const Formula::ColumnAt& column, const CancellationPoint& cancellation);
  std::span<const Entry> Find(const Scalar& key) const;

  std::string name_;
  bool left_;
  size_t field_;
  FormulaPtr probe_;
  std::vector<FormulaPtr> conditions_;
  Fields reads_ = 0;
  std::vector<Entry> entries_;  // by key
  bool unique_ = true;
};

}  // namespace cuboid
