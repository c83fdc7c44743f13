#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "optimizer/algebra.h"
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

NodePtr Shorten(const NodePtr& loss, const Fit& fit, const NumberSource& compute) {
  const auto& [v, w, h] = fit;
  const ElementType element = loss->operands[0]->type.element;
  const auto total = [](const NodePtr& cells) {
    return RebuildSum(cells, Lanes::kWhole, ElementType::kFloat64);
  };
  const auto times = [](const NodePtr& a, const NodePtr& b) {
    return RebuildCell(CellOp::kMultiply, {a, b});
  };
  // ‖V - WH‖² = ‖V‖² - 2⟨V Hᵀ, W⟩ + ⟨WᵀW, H Hᵀ⟩
  const NodePtr ht = MakeTranspose(h);
  const NodePtr precise_v = MakeConvert(v, Kind::kSparse, element);
  const NodePtr grams =
      times(RegroupProduct(MakeTranspose(w), w, element), RegroupProduct(h, ht, element));
  const NodePtr data = total(times(precise_v, precise_v));
  const NodePtr cross = times(MakeConstant(2), total(times(RegroupProduct(v, ht, element), w)));
  const NodePtr model = total(grams);
  const auto finish = [&](const NodePtr& squares) {
    return IsNorm(*loss) ? RebuildCell(CellOp::kSqrt, {squares}) : squares;
  };
  if (!compute)
    return finish(
        RebuildCell(CellOp::kAdd, {RebuildCell(CellOp::kSubtract, {data, cross}), model}));

  const std::vector<double> terms =
      compute(std::array{data, cross, model, total(RebuildCell(CellOp::kAbs, {grams})),
                         total(times(w, w)), total(times(h, h))});
  const double expansion = terms[0] - terms[1] + terms[2];
  const double scale = terms[0] + terms[3];
  // Far above the smallest number, the squares that underflow are too small to matter.
  const double least = WithElement(
      element, []<typename T>() -> double { return std::sqrt(std::numeric_limits<T>::min()); });
  // NaN and infinity fail this too, and are left to the plain sum.
  const bool trusted = expansion > std::sqrt(EpsilonOf(element)) * scale &&
                       std::min({scale, terms[4], terms[5]}) > least;
  return trusted ? finish(MakeConstant(expansion)) : loss;
}

}  // namespace

NodePtr ShortenLosses(const NodePtr& root, const NumberSource& compute) {
  return RewriteDown(root, [&](const NodePtr& node) {
    const std::optional<Fit> fit = MatchLoss(*node);
    return fit ? Shorten(node, *fit, compute) : node;
  });
}

}  // namespace cuboid
