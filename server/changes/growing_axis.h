#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "core/base/cancellation_poller.h"
#include "optimizer/expr/label_rules.h"

namespace cuboid {

// An axis that INSERT finds ids on, and appends new ones to. If it has no labels, ids are positions
// and it does not grow; but an empty one takes labels of the first id's type.
class GrowingAxis {
 public:
  GrowingAxis(const Axis& axis, BindContext& context);

  // A string may spell an integer. An integer is taken for its spelling only if it `was_text`, in a
  // file or on the command line: in a statement, 7 could be a slip for '007'.
  int64_t Place(Label id, bool was_text);
  // Throws unless it is on the axis.
  int64_t Position(int64_t position) const;

  bool has_strings() const { return has_strings_ == true; }
  int64_t length() const { return axis_.length() + std::ssize(added_); }
  // With the added ones.
  LabelSetPtr StoreLabels() const;

 private:
  Axis axis_;
  BindContext& context_;
  CancellationPoller poller_;
  std::optional<bool> has_strings_;  // empty if there are no labels
  std::optional<LabelReader> present_;
  std::unordered_map<Label, int64_t> added_;  // with their positions
};

}  // namespace cuboid
