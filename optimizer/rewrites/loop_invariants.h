#pragma once

#include <map>
#include <set>
#include <string>

#include "optimizer/context/plan_context.h"
#include "optimizer/rewrites/common_subexpressions.h"
#include "optimizer/rewrites/rewrite.h"
#include "parser/syntax.h"

namespace cuboid {

// Computes once what does not change from one iteration of a loop to the next.
//
// A value is reused only for an expression that equals its own, down to the versions that it reads.
// So a wrong guess at what is invariant costs time, never the answer. The guess is whatever names
// nothing that the loop assigns and, after the first iteration, was also seen in the one before.
class LoopInvariants {
 public:
  // Computes an expression, and gives a leaf that stands for it.
  using Compute = std::function<NodePtr(const NodePtr&)>;

  LoopInvariants(const syntax::Body& body, const std::string& counter);

  // Lets go of the values that the last iteration did not use.
  void NextIteration();
  NodePtr Hoist(const NodePtr& root, const Cluster& cluster, const Compute& compute);

 private:
  struct Facts {
    bool invariant = true;
    double source_bytes = 0;  // of the stored matrices that it reads
  };

  void NoteAssignments(const syntax::Body& body);
  const Facts& Study(const NodePtr& node, std::map<NodePtr, Facts>& known);

  std::set<std::string> assigned_;
  bool first_iteration_ = true;
  Subexpressions table_;
  // The invariants of the last iteration and of this one, with the values of those that are kept.
  std::map<NodePtr, NodePtr> last_, current_;
};

}  // namespace cuboid
