#include <utility>

#include "core/base/overloaded.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/layout/tile_fit.h"
#include "optimizer/lower/lowering.h"

namespace cuboid {

using Role = StageInput::Role;

int32_t Lowering::Compute(const NodePtr& node, StageBuilder& stage) {
  const MatrixType& type = node->type;
  const auto operand = [&](size_t n) { return ComputeOperand(node->operands[n], stage); };
  const Overloaded lower{
      [&](const op::Constant&) { return ComputeCells(node, stage); },
      [&](const op::Cell&) { return ComputeCells(node, stage); },
      [&](const op::Product&) { return ComputeProduct(node, stage); },
      [&](const op::Generate&) { return stage.Generate(*node); },
      [&](const op::Convert&) {
        const int32_t source = operand(0);
        return stage.AddStep(ConvertStep{source, type.kind, type.element}, *node,
                             stage.SupportOf(source));
      },
      [&](const op::Keep&) {
        // observed(V) need not be made: V has the same pattern.
        const NodePtr& given = node->operands[1];
        const bool by_pattern = given->As<op::Observe>() != nullptr;
        const NodePtr& pattern = by_pattern ? given->operands[0] : given;
        const int32_t source = ComputeUnderMask(node->operands[0], pattern, stage);
        const int32_t mask = ComputeOperand(pattern, stage);
        return stage.AddStep(KeepStep{source, mask, by_pattern}, *node, stage.SupportOf(mask));
      },
      [&](const op::Patch& op) {
        const int32_t source = operand(0);
        const int32_t patch = operand(1);
        Support support = stage.SupportOf(source);
        support.Unite(stage.SupportOf(patch));
        return stage.AddStep(PatchStep{source, patch, op.erases}, *node, std::move(support));
      },
      [&](const op::Observe&) {
        const int32_t source = operand(0);
        return stage.AddStep(ObserveStep{source}, *node, stage.SupportOf(source));
      },
      [&](const op::Distances&) { return ComputeDistances(node, stage); },
      [&](const op::Top& op) {
        if (TryRankInOneStage(node)) return Read(node, stage);
        const int32_t input = stage.AddInput(Ranked(node), Role::kRowsByRows);
        return stage.AddStep(TopStep{input, op.ranking, type.element}, *node, Support::In(input));
      },
      [&](const op::Reduce& op) {
        const int32_t states = stage.AddInput(Reduced(node), Role::kStates);
        return stage.AddStep(FinishStep{states, op.reduction, type.element}, *node);
      },
      [&](const op::Bin&) { return stage.AddUp(Binned(node), *node); },
      [&](const op::CountDigits&) { return stage.AddUp(DigitCounts(node), *node); },
      [&](const op::Diagonals& op) {
        const int32_t source = operand(0);
        return stage.AddStep(DiagonalsStep{source, op.kept}, *node, stage.SupportOf(source));
      },
      // Stored, or a view of what is.
      [&](const OneOf<op::Source, op::Transpose, op::Slice, op::Stack, op::Take, op::Blocks,
                      op::RowBlockCall, op::Scan, op::Reshape, op::Order, op::MaskedProduct,
                      op::Propagate> auto&) { return Read(node, stage); },
  };
  return std::visit(lower, node->op);
}

int32_t Lowering::ComputeOperand(const NodePtr& node, StageBuilder& stage) {
  if (const std::optional<int32_t> done = stage.FindOperand(*node)) return *done;
  if (StackIsLow()) return OnFreshStack([&] { return ComputeOperand(node, stage); });
  const bool here = stage.BeginOperand(*node) && context_.settings.optimize && !IsStored(*node);
  return stage.EndOperand(*node, here ? Compute(node, stage) : Read(node, stage));
}

int32_t Lowering::Read(const NodePtr& node, StageBuilder& stage) {
  return stage.Read(node, ViewOf(node), node->type.kind);
}

int32_t Lowering::ComputeCells(const NodePtr& node, StageBuilder& stage) {
  FusedCells fused = FuseCells(node, [this](const Node& operand) {
    return context_.settings.optimize && !IsStored(operand);
  });
  const std::vector<int32_t>& drivers = fused.program.drivers;
  const NodePtr mask = drivers.size() == 1 ? fused.inputs[drivers[0]] : nullptr;
  std::vector<int32_t> sources;
  sources.reserve(fused.inputs.size());
  for (const NodePtr& operand : fused.inputs)
    sources.push_back(mask ? ComputeUnderMask(operand, mask, stage)
                           : ComputeOperand(operand, stage));
  return stage.Map(*node, std::move(fused), std::move(sources));
}

int32_t Lowering::ComputeProduct(const NodePtr& product, StageBuilder& stage) {
  if (std::optional<View> partials = InOnePass(product))
    return stage.AddUp(*std::move(partials), *product);
  const PhysicalProduct* first = stage.first_product();
  const bool has_room = first == nullptr || !first->schedule().streams();
  const PhysicalProduct& physical = Physical(product, has_room ? first : nullptr);
  if (physical.schedule().merges()) return Read(product, stage);
  if (physical.schedule().split().r > 1) return stage.AddUp(Multiplied(product), *product);
  // The rest of the stage becomes the product's epilogue, if the two agree on tiles and tasks.
  const bool fits = has_room && !IsStored(*product) && !product->sparse() && !physical.symmetric &&
                    physical.tile == physical.blocking &&
                    stage.CanAlsoMultiply(physical, context_.cluster);
  return fits ? stage.Multiply(physical) : Read(product, stage);
}

int32_t Lowering::ComputeDistances(const NodePtr& distances, StageBuilder& stage) {
  if (stage.first_product() != nullptr) return Read(distances, stage);
  const std::vector<NodePtr>& operands = distances->operands;
  const int32_t pattern = operands.size() > 2 ? Read(operands[2], stage) : kNoInput;
  // A tile holds its sides, and a copy of each.
  const double bytes = context_.cluster.tile_memory_bytes() / 4;
  const auto side_of = [&](const NodePtr& node) {
    const double row_bytes = node->bytes() / Real(node->shape().rows);
    return FlatViewOf(node, PowerOfTwoBelow(bytes / row_bytes), 4 * bytes);
  };
  View left = side_of(operands[0]);
  View right = operands[1] == operands[0] ? left : side_of(operands[1]);
  const Blocking longest{MostWholeRows(left, plan_.slots(), bytes),
                         MostWholeRows(right, plan_.slots(), bytes)};
  return stage.Measure(*distances, pattern, std::move(left), std::move(right), longest);
}

Stage Lowering::Finish(StageBuilder stage, Sink sink) {
  if (stage.first_product() != nullptr) {
    for (const auto& [input, node] : stage.reads()) stage.ReplaceInput(input, CompactViewOf(node));
  }
  return std::move(stage).Finish(std::move(sink), plan_.slots(), context_);
}

}  // namespace cuboid
