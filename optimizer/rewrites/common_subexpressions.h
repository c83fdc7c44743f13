#pragma once

#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "optimizer/expr/node.h"

namespace cuboid {

// Keeps one node for each distinct expression. Equal ones may differ in their labels.
class Subexpressions {
 public:
  // The node that stands for all that are equal to this one.
  NodePtr Shared(const NodePtr& node);
  // The node itself, over shared operands.
  NodePtr Rebuilt(const NodePtr& node);

 private:
  std::map<NodePtr, NodePtr> done_;
  std::map<std::pair<std::vector<NodePtr>, uint64_t>, std::vector<NodePtr>> alike_;
};

// Makes equal subexpressions one node, which a stage computes once and a plan stores at most once.
std::vector<NodePtr> ShareSubexpressions(std::span<const NodePtr> roots);

// The products and the long element-wise chains, of at most `bytes`, that several stages would each
// compute for themselves; and cuts in the chains that are too long for one program.
std::set<const Node*> WorthStoring(std::span<const NodePtr> roots, double bytes);

}  // namespace cuboid
