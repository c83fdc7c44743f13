#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "optimizer/expr/algebra.h"
#include "optimizer/rewrites/rewrite.h"

namespace cuboid {
namespace {

struct Fit {
  NodePtr v, w, h;
};

bool IsNorm(const Node& node) {
  const auto* reduce = node.As<op::Reduce>();
  return reduce != nullptr && reduce->reduction.op == ReduceOp::kNorm &&
         !reduce->reduction.stored_only;
}

// X, if the node is norm(X) or sum(X^2); else null.
const Node* SquaredIn(const Node& node) {
  if (!node.is_number) return nullptr;
  if (IsNorm(node)) return node.operands[0].get();
  if (PlainSum(node) == nullptr || !node.operands[0]->Applies(CellOp::kPower)) return nullptr;
  const Node& square = *node.operands[0];
  const auto* exponent = square.operands[1]->As<op::Constant>();
  return exponent != nullptr && exponent->value == 2 ? square.operands[0].get() : nullptr;
}

// The matrices in norm(V - W @ H) or its square, with the difference either way round.
std::optional<Fit> MatchLoss(const Node& node) {
  const Node* squared = SquaredIn(node);
  if (squared == nullptr || !squared->Applies(CellOp::kSubtract)) return std::nullopt;
  const Node& residual = *squared;
  for (const int side : {0, 1}) {
    const NodePtr& v = residual.operands[side];
    const Node& product = *residual.operands[1 - side];
    if (product.As<op::Product>() == nullptr || product.sparse() || !v->sparse() ||
        v->shape() != product.shape()) {
      continue;
    }
    // The expansion multiplies by V, and makes two Gram matrices.
    const auto rank = static_cast<double>(product.operands[0]->shape().cols);
    const double sides =
        static_cast<double>(v->shape().rows) + static_cast<double>(v->shape().cols);
    if (v->cells + rank * sides < v->shape().area() / 2) {
      return Fit{v, product.operands[0], product.operands[1]};
    }
  }
  return std::nullopt;
}

NodePtr Total(const NodePtr& cells) { return RebuildSum(cells, ReduceAxis::kWhole); }

// ‖V - WH‖² = ‖V‖² - 2⟨V Hᵀ, W⟩ + ⟨WᵀW, H Hᵀ⟩, in a given element type.
class Expansion {
 public:
  Expansion(const Fit& fit, ElementType element)
      : fit_(fit),
        element_(element),
        grams_(Times(RegroupProduct(MakeTranspose(fit.w), fit.w, element),
                     RegroupProduct(fit.h, MakeTranspose(fit.h), element))) {}

  NodePtr Sum() const {
    const NodePtr cross =
        Total(Times(RegroupProduct(fit_.v, MakeTranspose(fit_.h), element_), fit_.w));
    const NodePtr difference =
        RebuildCell(CellOp::kSubtract, {Squares(fit_.v), Times(MakeConstant(2), cross)});
    return RebuildCell(CellOp::kAdd, {difference, Total(grams_)});
  }

  // Empty unless it is good to a few units in the last place of the `wanted` type.
  std::optional<double> Compute(ElementType wanted, const NumberSource& compute) const {
    constexpr double kMostCancellation = 32;
    const NodePtr magnitude =
        RebuildCell(CellOp::kAdd, {Squares(fit_.v), Total(RebuildCell(CellOp::kAbs, {grams_}))});
    const std::vector<double> found =
        compute(std::array{Sum(), magnitude, Squares(fit_.w), Squares(fit_.h)});
    // Far above the smallest number, the squares that underflow are too small to matter.
    const double least = WithElement(
        element_, []<typename T>() -> double { return std::sqrt(std::numeric_limits<T>::min()); });
    // NaN and infinity fail this too, and are left to the plain sum.
    const bool trusted =
        found[0] * kMostCancellation * EpsilonOf(wanted) > found[1] * EpsilonOf(element_) &&
        std::min({found[1], found[2], found[3]}) > least;
    return trusted ? std::optional(found[0]) : std::nullopt;
  }

 private:
  NodePtr Squares(const NodePtr& matrix) const {
    const NodePtr cells = MakeConvert(matrix, matrix->type.kind, element_);
    return Total(Times(cells, cells));
  }

  Fit fit_;
  ElementType element_;
  NodePtr grams_;
};

NodePtr Shorten(const NodePtr& loss, const Fit& fit, const NumberSource& compute) {
  const ElementType element = loss->operands[0]->type.element;
  const auto finish = [&](const NodePtr& squares) {
    return IsNorm(*loss) ? RebuildCell(CellOp::kSqrt, {squares}) : squares;
  };
  if (!compute) return finish(Expansion(fit, element).Sum());
  std::optional<double> squares = Expansion(fit, element).Compute(element, compute);
  if (!squares && element == ElementType::kFloat32)
    squares = Expansion(fit, ElementType::kFloat64).Compute(element, compute);
  return squares ? finish(MakeConstant(*squares)) : loss;
}

}  // namespace

// From the leaves up, so that a loss inside another is a constant by the time that one is computed.
NodePtr ShortenLosses(const NodePtr& root, const NumberSource& compute) {
  const auto shorten = [&](const NodePtr& node, const Node& /*before*/) {
    const std::optional<Fit> fit = MatchLoss(*node);
    return fit ? Shorten(node, *fit, compute) : node;
  };
  return RewriteUp({&root, 1}, shorten).front();
}

}  // namespace cuboid
