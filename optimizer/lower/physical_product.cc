#include "optimizer/lower/physical_product.h"

#include <algorithm>
#include <numeric>

#include "core/base/string_format.h"
#include "core/task/product_model.h"

namespace cuboid {

using Role = StageInput::Role;

MultiplyStep PhysicalProduct::StepFor(int32_t left_input, int32_t right_input) const {
  const Node& product = *planned.node;
  return {left_input,
          right_input,
          product.operands[0]->type.kind,
          product.operands[1]->type.kind,
          product.type.element,
          planned.strassen,
          product.As<op::Product>()->skew,
          product.cells / std::max(ProductFlops(product) / 2, 1.0)};
}

ProductSpace PhysicalProduct::Space(Slots slots, const Cluster& cluster) const {
  const auto& operands = planned.node->operands;
  return {{left, operands[0]->type.kind},
          {right, operands[1]->type.kind},
          planned.size,
          tile,
          planned.inner_block,
          symmetric,
          slots,
          cluster};
}

JobCost ModelWhole(const PhysicalProduct& physical) {
  const Node& product = *physical.planned.node;
  const auto size_of = [](const NodePtr& operand) {
    return InputSize{operand->shape(), operand->cells, operand->bytes()};
  };
  TileModel model;
  ModelProduct(physical.StepFor(0, 1), size_of(product.operands[0]), size_of(product.operands[1]),
               product.shape(), model);
  return model.cost;
}

Stage AddUpStage(const PhysicalProduct& physical) {
  const MatrixType& type = physical.planned.node->type;
  return {.description = "sums of the partial products of " + Describe(*physical.planned.node),
          .shape = type.shape,
          .tile = physical.blocking,
          .program = {{AddUpStep{0, type.kind, type.element}}},
          .support = {.everywhere = false, .inputs = {0}}};
}

Stage ProductStage(const PhysicalProduct& physical) {
  const Node& product = *physical.planned.node;
  const int64_t parts = physical.schedule().split().r;

  return {.description = parts > 1 ? Format("{} partial products of {}", parts, Describe(product))
                                   : Describe(product),
          .shape = product.shape(),
          .tile = physical.tile,
          .program = {{physical.StepFor(0, 1)}, EmitSink{physical.symmetric}},
          .inputs = {{physical.left, Role::kLeft}, {physical.right, Role::kRight}},
          .products = {physical.planned}};
}

std::vector<Stage> MergeStages(const PhysicalProduct& physical) {
  const Schedule& schedule = physical.schedule();
  if (!schedule.merges()) return {};
  const std::vector<Hop> hops = schedule.pattern->Reduction();
  Merge none{schedule, std::vector<int64_t>(schedule.inner.size())};
  std::iota(none.into.begin(), none.into.end(), 0);
  std::vector stages(hops.back().step + 1, AddUpStage(physical));
  for (Stage& stage : stages) stage.merge = none;
  for (const Hop& hop : hops) stages[hop.step].merge->into[hop.from] = hop.to;
  return stages;
}

}  // namespace cuboid
