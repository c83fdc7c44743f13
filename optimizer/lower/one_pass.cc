// X.T @ f(X @ v): each band of X's rows is multiplied by v, and by what comes of that, while it is
// at hand. A matrix that is larger than memory is then read once and not twice.

#include <algorithm>
#include <utility>

#include "core/base/check.h"
#include "core/base/string_format.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/lower/lowering.h"
#include "optimizer/methods/product_space.h"

namespace cuboid {
namespace {

constexpr int kDeepestChain = 8;

// X @ v, if the node is that or applies element-wise operators to it.
NodePtr FindProductOf(const NodePtr& xt, const NodePtr& node, int depth) {
  if (node->As<op::Product>() != nullptr) {
    const NodePtr& x = node->operands[0];
    return !node->sparse() && AreTransposes(*xt, *x) ? node : nullptr;
  }
  if (node->As<op::Cell>() == nullptr || depth == kDeepestChain) return nullptr;
  for (const NodePtr& operand : node->operands) {
    if (operand->shape() != node->shape()) continue;
    if (NodePtr found = FindProductOf(xt, operand, depth + 1)) return found;
  }
  return nullptr;
}

// X @ v, if the product is X.T @ f(X @ v).
NodePtr ForwardProductOf(const Node& product) {
  const NodePtr& left = product.operands[0];
  const NodePtr& right = product.operands[1];
  const bool matches = !left->shape().empty() && !right->shape().empty() && !right->sparse() &&
                       right->type.element == product.type.element;
  return matches ? FindProductOf(left, right, 0) : nullptr;
}

}  // namespace

std::optional<View> Lowering::InOnePass(const NodePtr& product) {
  if (products_.contains(product.get())) return std::nullopt;
  if (partials_.contains(product.get())) return plan_.Whole(partials_[product.get()]);
  const NodePtr forward = ForwardProductOf(*product);
  // A card keeps X at hand anyway.
  if (!forward || !MayFuseProducts() || products_.contains(forward.get()) || IsStored(*forward))
    return std::nullopt;

  // A tile is a row of X's blocks, and every one adds a whole partial result.
  PhysicalProduct physical = Tiled(forward, nullptr);
  const Shape shape = forward->shape();
  const auto width = PowerOfTwoAtLeast(shape.cols);
  physical.tile = physical.blocking = {physical.left.CoarsestBlocking(plan_.slots()).rows, width};
  physical.symmetric = physical.planned.strassen = false;
  ProductSize& size = physical.planned.size;
  size.i = CeilDiv(shape.rows, physical.tile.rows);
  size.j = 1;
  const double band_bytes = size.a / static_cast<double>(size.i);
  const double tile_bytes = band_bytes + size.c / static_cast<double>(size.i) + product->bytes();
  const bool pays = size.i >= context_.cluster.threads() && product->bytes() * 4 <= band_bytes &&
                    tile_bytes * 2 <= context_.cluster.tile_memory_bytes();
  if (!pays) return std::nullopt;
  const Schedule& schedule = physical.planned.choice.schedule =
      physical.Space(plan_.slots(), context_.cluster).AroundLeft();
  if (schedule.split() != CuboidSplit{context_.cluster.size(), 1, 1}) return std::nullopt;
  const View rows_of_x = physical.left;
  products_[forward.get()] = std::move(physical);

  StageBuilder builder(shape);
  ComputeOperand(forward, builder);  // first, so that its tiles are the stage's
  ComputeOperand(product->operands[1], builder);
  const int32_t input = builder.AddInput(rows_of_x, StageInput::Role::kRowsByRows);
  Stage stage =
      Finish(std::move(builder), TransposeMultiplySink{input, forward->operands[0]->type.kind});
  CUBOID_CHECK(stage.tile.cols == width);
  stage.description = Format("partial products of {}, in one pass", Describe(*product));
  const Blocking blocking = DenseBlocking(product->shape(), context_);
  partials_[product.get()] =
      plan_.AddStage(std::move(stage), {Describe(*product), product->type, blocking});
  return plan_.Whole(partials_[product.get()]);
}

}  // namespace cuboid
