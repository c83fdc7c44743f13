#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <vector>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

// The search is cubic. A longer chain is ordered in parts.
constexpr size_t kLongestChain = 64;
// Each chain that takes a shared product apart copies its factors. Squaring doubles their number.
constexpr int64_t kMostFactorsCopied = 8;

using Products = std::set<const Node*>;

// The products that are used twice, and have too many factors to be copied.
Products LongSharedProducts(const NodePtr& root) {
  std::map<const Node*, int64_t> factors;
  Products used;
  Products shared;
  for (const Node* node : OperandsFirst({&root, 1})) {
    int64_t count = 0;
    for (const NodePtr& operand : node->operands) {
      const int64_t own = factors[operand.get()];
      if (own > kMostFactorsCopied && !used.insert(operand.get()).second)
        shared.insert(operand.get());
      count += own;
    }
    factors[node] =
        node->As<op::Product>() != nullptr ? std::min(count, kMostFactorsCopied + 1) : 1;
  }
  return shared;
}

// The product of a run of neighbouring factors.
struct Run {
  Shape shape;
  bool sparse = false;
  double density = 1;
  double work = 0;  // multiplications, and cells written
  size_t cut = 0;   // the first factor of its right operand
};

Run Alone(const Node& factor) { return {factor.shape(), factor.sparse(), factor.density()}; }

// `skew` is that of the two factors that meet.
Run Joined(const Run& left, const Run& right, double skew) {
  Run run{{left.shape.rows, right.shape.cols}, left.sparse && right.sparse};
  const double area = run.shape.area();
  const double meeting = std::min(1.0, skew * left.density * right.density);
  if (run.sparse && area > 0)
    run.density = EstimateProductCells(run.shape, left.shape.cols, meeting, 1) / area;
  run.work = left.work + right.work +
             area * (static_cast<double>(left.shape.cols) * meeting + run.density);
  return run;
}

class Chain {
 public:
  // The products in `whole` stay factors.
  Chain(const NodePtr& product, const Products& whole)
      : product_(product), element_(product->type.element) {
    for (const NodePtr& operand : product->operands) Flatten(operand, whole, kLongestChain - 1);
  }

  // Those that another order may do without.
  const Products& inner_products() const { return inner_products_; }

  // Fills the table of the best way to multiply each run, and tells if it beats the written way.
  bool FindBetterOrder(SubqueryRunner& runner) {
    const size_t count = factors_.size();
    if (count < 3) return false;
    // With a vector at either end, no two sparse factors need ever meet.
    const bool plain = std::min(product_->shape().rows, product_->shape().cols) == 1;
    skews_.assign(count, 1);
    for (size_t cut = 1; cut < count && !plain; ++cut)
      skews_[cut] = MeasureSkew(factors_[cut - 1], factors_[cut], runner);

    best_.assign(count, std::vector<Run>(count, {.work = std::numeric_limits<double>::infinity()}));
    for (size_t last = 0; last < count; ++last) {
      best_[last][last] = Alone(*factors_[last]);
      for (size_t first = last; first-- > 0;) {
        for (size_t cut = last; cut > first; --cut) {
          Run run = Joined(best_[first][cut - 1], best_[cut][last], skews_[cut]);
          run.cut = cut;
          if (run.work < best_[first][last].work) best_[first][last] = run;
        }
      }
    }
    size_t next = 0;
    Products counted;
    return best_.front().back().work < AsWritten(*product_, next, counted).work;
  }

  NodePtr Build() const { return Build(0, factors_.size() - 1); }

 private:
  NodePtr Build(size_t first, size_t last) const {
    if (first == last) return factors_[first];
    const size_t cut = best_[first][last].cut;
    return RegroupProduct(Build(first, cut - 1), Build(cut, last), element_);
  }

  // A product in another element type rounds differently, so it stays a factor.
  void Flatten(const NodePtr& node, const Products& whole, size_t levels) {
    if (node->As<op::Product>() == nullptr || node->type.element != element_ || levels == 0 ||
        factors_.size() >= kLongestChain || whole.contains(node.get())) {
      factors_.push_back(node);
      return;
    }
    inner_products_.insert(node.get());
    for (const NodePtr& operand : node->operands) Flatten(operand, whole, levels - 1);
  }

  // The run that starts with the factor `next`, which it moves past. A product costs once.
  Run AsWritten(const Node& node, size_t& next, Products& counted) const {
    if (&node == factors_[next].get()) return Alone(*factors_[next++]);
    const Run left = AsWritten(*node.operands[0], next, counted);
    const double skew = skews_[next];
    Run run = Joined(left, AsWritten(*node.operands[1], next, counted), skew);
    if (!counted.insert(&node).second) run.work = 0;
    return run;
  }

  NodePtr product_;
  ElementType element_;
  std::vector<NodePtr> factors_;
  Products inner_products_;
  std::vector<double> skews_;  // of each factor with the one before
  std::vector<std::vector<Run>> best_;
};

}  // namespace

NodePtr OrderChains(const NodePtr& root, SubqueryRunner& runner) {
  Products whole = LongSharedProducts(root);
  return RewriteDown(root, [&](const NodePtr& node) {
    if (node->As<op::Product>() == nullptr) return node;
    while (true) {
      Chain chain(node, whole);
      if (!chain.FindBetterOrder(runner)) return node;
      const size_t known = whole.size();
      for (const Node* product : chain.inner_products()) {
        if (TakesDifferences(*product, runner)) whole.insert(product);
      }
      if (whole.size() == known) return chain.Build();
    }
  });
}

}  // namespace cuboid
