#pragma once

#include <list>
#include <span>
#include <vector>

#include "optimizer/plan/plan.h"

namespace cuboid {

// The plans of a loop's body, for one set of workers. A plan serves again for expressions that
// differ only in their constants, literals and seeds, and in the versions of their matrices, while
// those keep their shapes, their places and about their densities. It keeps no matrix alive.
class PlanCache {
 public:
  // As `MakePlan`.
  Plan PlanFor(std::span<const NodePtr> expressions, const PlanContext& context);

  int64_t plans_made() const { return plans_made_; }
  void Clear() { entries_.clear(); }

 private:
  // Expressions as one list, in which operands come first.
  struct Listing {
    explicit Listing(std::span<const NodePtr> expressions);

    std::vector<const Node*> nodes;
    std::vector<size_t> edges;  // each node's operands in turn, and then the roots
  };
  struct Entry {
    std::vector<NodePtr> nodes;  // that the plan was made of: copies, without pins and labels
    std::vector<size_t> edges;
    PlanSettings settings;
    Plan plan;
  };

  static Entry MakeEntry(const Listing& listing, const PlanContext& context);
  static bool Serves(const Entry& entry, const Listing& listing, const PlanContext& context);
  static Plan Bind(const Entry& entry, const Listing& listing);

  std::list<Entry> entries_;  // the most recently used first
  int64_t plans_made_ = 0;
};

}  // namespace cuboid
