// Node n keeps the n-th band of A's rows. It starts with the n-th band of B's columns, and after
// each product passes its band to the next node.

#include "optimizer/methods/collectives.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

class Ring final : public CommPattern {
 public:
  explicit Ring(int64_t length) : CommPattern({length, 1, 1}, 1) {}

  CuboidSplit split() const override { return {nodes(), nodes(), 1}; }
  int64_t turns() const override { return nodes(); }
  Turn TurnOf(NodeId node, int64_t turn) const override {
    return {node, Wrapped(node - turn, nodes()), 0};
  }

  PanelRoute OfLeft(int64_t p, int64_t /*panel*/) const override { return {p}; }
  PanelRoute OfRight(int64_t q, int64_t /*panel*/) const override {
    return {q, Chain(nodes(), q, 1)};
  }
};

}  // namespace

CommPatternPtr MakeRing(int64_t length) { return std::make_shared<Ring>(length); }

}  // namespace cuboid
