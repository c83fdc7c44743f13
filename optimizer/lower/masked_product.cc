// V * (W @ H) and its kin: the product is computed only where the sparse V has cells.

#include <utility>

#include "core/base/string_format.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/lower/lowering.h"
#include "optimizer/lower/stage_layout.h"

namespace cuboid {
namespace {

// A dot product a cell is this many times slower than BLAS over all cells.
constexpr double kDotProductPenalty = 10;
// A tile is worth its overhead only if it can span this many rows of each operand.
constexpr int64_t kShortestSide = 64;

// How many rows of an operand, or of the other's transpose, one tile may hold.
double AffordableRows(const Node& product, const PlanContext& context) {
  const auto inner = static_cast<double>(product.operands[0]->shape().cols);
  return context.cluster.tile_memory_bytes() / 4 /
         (inner * static_cast<double>(SizeOf(product.type.element)));
}

}  // namespace

bool Lowering::ShouldSample(const Node& node, const Node& mask) const {
  return context_.settings.optimize && node.As<op::Product>() != nullptr &&
         node.shape() == mask.shape() && !node.operands[0]->sparse() &&
         !node.operands[1]->sparse() && node.operands[0]->shape().cols > 0 &&
         mask.density() * kDotProductPenalty < 1 && AffordableRows(node, context_) >= kShortestSide;
}

View Lowering::Sampled(const NodePtr& product, const NodePtr& mask) {
  using Role = StageInput::Role;
  const std::pair key(product.get(), mask.get());
  if (sampled_.contains(key)) return plan_.Whole(sampled_[key]);
  const ElementType element = product->type.element;
  // Stored as a matrix of its own, so that it is transposed once and not for every tile.
  const NodePtr right = made_.emplace_back(MakeTranspose(product->operands[1]));
  Stage stage{.description = Format("{} at the cells of {}", Describe(*product), Describe(*mask)),
              .shape = product->shape(),

              .program = {{ReadStep{0, Kind::kSparse, mask->type.element},
                           ReadStep{1, Kind::kDense, element}, ReadStep{2, Kind::kDense, element},
                           SddmmStep{0, 1, 2}}},
              .inputs = {{ViewOf(mask), Role::kTile},
                         {CompactViewOf(product->operands[0]), Role::kRowsByRows},
                         {plan_.Whole(Materialize(right)), Role::kRowsByColumns}},
              .support = {.everywhere = false, .inputs = {0}}};
  LayOutSparse(stage, mask->cells, plan_.slots(), context_);
  for (int64_t* side : {&stage.tile.rows, &stage.tile.cols}) {
    while (static_cast<double>(*side) > AffordableRows(*product, context_)) *side /= 2;
  }
  Slot output{stage.description, {stage.shape, Kind::kSparse, element}, stage.tile};
  return plan_.Whole(sampled_[key] = plan_.AddStage(std::move(stage), std::move(output)));
}

}  // namespace cuboid
