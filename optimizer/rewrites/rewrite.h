#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "optimizer/expr/node.h"

// Rewrites change how an expression is computed, never its shape, kind, element type or labels.
// Those that reorder a product's or a sum's terms may change its last digits, and where NaN and
// infinity show in it. None may cancel digits that the written form keeps.
namespace cuboid {

// How the rewrites that depend on data get at it.
class SubqueryRunner {
 public:
  virtual ~SubqueryRunner() = default;

  // The plan is only to be shown, so nothing may be computed ahead.
  virtual bool only_plans() const = 0;
  // Computes part of the statement now, just as it stands.
  virtual MatrixPtr ComputeAhead(const NodePtr& node) = 0;
  // Computes 1×1 expressions as the statement's own are: rewritten, and once in a loop.
  virtual std::vector<double> ComputeAll(std::span<const NodePtr> numbers) = 0;
  // Computes 1×1 statistics just as they stand. No plan shows them.
  virtual std::vector<double> Probe(std::span<const NodePtr> numbers) = 0;
};

// Cell by cell. Null stands for 1.
NodePtr Times(const NodePtr& a, const NodePtr& b);

// The rewrites from here down to `MarkSymmetricProducts`, in an order in which each prepares for
// the next.
NodePtr Simplify(NodePtr root, SubqueryRunner& runner);

// Slices the operands of products and element-wise operators instead of their results, so that
// one row of W @ H costs one row.
NodePtr PushDownSlices(const NodePtr& root);

// Likewise for `op::Take`.
NodePtr PushDownTakes(const NodePtr& root);

// Moves transposes down to what is stored, where they cost nothing and hide no chain.
NodePtr PushDownTransposes(const NodePtr& root);
// The node's transpose in that form. `done` holds those that are known.
NodePtr Transposed(const NodePtr& node, std::map<NodePtr, NodePtr>& done);

// Computes sum(A @ B), trace(A @ B) and diag(A @ B) without the product.
NodePtr ReduceBeforeMultiplying(const NodePtr& root, SubqueryRunner& runner);

// Regroups every chain of products into the order that takes the least work, which is the written
// one unless another is cheaper.
NodePtr OrderChains(const NodePtr& root, SubqueryRunner& runner);

// Whether the product takes exact differences of far larger numbers, as T @ [[-1], [1]] does of
// timestamps. It must then be computed as it stands: any other order rounds those numbers first.
bool TakesDifferences(const Node& product, SubqueryRunner& runner);

// Turns (X - v) @ Q, for a sparse X and a broadcast v, into sparse products and a correction.
NodePtr KeepCentredSparse(const NodePtr& root, SubqueryRunner& runner);

// Has keep(f(...), cells => M), for a sparse M, compute f at the cells of M alone.
NodePtr ComputeOnlyKeptCells(const NodePtr& root);

// Has M * f(A @ B) and keep(f(A @ B), cells => M), for sparse A, B and M, compute the product at
// the cells of M alone.
NodePtr MaskSparseProducts(const NodePtr& root, SubqueryRunner& runner);

// Finds X.T @ X and X @ X.T, of which only one triangle need be computed, and X only once.
NodePtr MarkSymmetricProducts(const NodePtr& root);

// The binder folds constants as it goes. This folds again, once other rewrites have made more.
std::vector<NodePtr> FoldConstants(std::span<const NodePtr> roots);

// Estimates the cells of each large product of two sparse matrices from the counts of its operands'
// rows and columns. An operand that is not stored is computed first.
std::vector<NodePtr> SizeSparseProducts(std::span<const NodePtr> roots, SubqueryRunner& runner);
// The multiplications in the product of two sparse operands, if both are stored and it is large.
std::optional<double> CountTerms(const NodePtr& left, const NodePtr& right, SubqueryRunner& runner);
// Its `skew`, or 1 if they are not counted.
double MeasureSkew(const NodePtr& left, const NodePtr& right, SubqueryRunner& runner);

using NumberSource = std::function<std::vector<double>(std::span<const NodePtr>)>;

// Expands sum((V - W @ H)^2), for a sparse V, into terms that cost time in proportion to V's cells.
// The terms cancel when the fit is close, so they are computed now, and used only if all but the
// last digits survive. Without `compute`, for a plan that is only shown, it supposes that they do.
NodePtr ShortenLosses(const NodePtr& root, const NumberSource& compute);

// How many nodes the selections in an expression may copy as they move down; if they need more,
// they stay where they are. Paths that select differently each copy what they share.
int64_t MostCopies(const NodePtr& root);

// Whether a few passes over stored matrices compute it, so that a rewrite may look at its cells.
bool IsCheapToProbe(const Node& node);

// Returns the node, or another with the same cells, shape, kind and element type.
using Rule = std::function<NodePtr(const NodePtr&)>;

// Applies the rule to the root, then to the operands of what it gives, and so on down. The root
// keeps its labels. A shared node is rewritten once, and stays shared.
NodePtr RewriteDown(const NodePtr& root, const Rule& rule);

// Likewise from the leaves up. The rule gets the node over its rewritten operands, and as it was.
std::vector<NodePtr> RewriteUp(std::span<const NodePtr> roots,
                               const std::function<NodePtr(const NodePtr&, const Node&)>& rule);

}  // namespace cuboid
