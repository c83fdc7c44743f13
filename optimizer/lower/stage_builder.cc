#include <algorithm>
#include <utility>

#include "core/base/overloaded.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/layout/blocking.h"
#include "optimizer/lower/cell_fusion.h"
#include "optimizer/lower/lowering.h"
#include "optimizer/lower/stage_layout.h"

namespace cuboid {
namespace {

using Role = StageInput::Role;

// A tile keeps the block of every step until its last.
constexpr size_t kMostStepsPerStage = 32;

Support In(int32_t input) { return {.everywhere = false, .inputs = {input}}; }

void Unite(Support& support, const Support& more) {
  support.everywhere = support.everywhere || more.everywhere;
  support.diagonal = support.diagonal || more.diagonal;
  support.inputs.insert(support.inputs.end(), more.inputs.begin(), more.inputs.end());
}

Support SupportOf(const Generator& generator) {
  if (generator.formula == Generator::Formula::kZeros) return Support::Nowhere();
  if (generator.formula == Generator::Formula::kEye) return {.everywhere = false, .diagonal = true};
  return {};
}

// Whether two products that are not cut along their common dimensions can run as the same tasks.
bool Agree(const PhysicalProduct& first, const PhysicalProduct& second) {
  Schedule schedule = second.schedule();
  schedule.inner = first.schedule().inner;
  return first.tile == second.tile && first.schedule() == schedule;
}

}  // namespace

int32_t StageBuilder::Compute(const NodePtr& node) {
  const MatrixType& type = node->type;
  return std::visit(
      Overloaded{
          [&](const op::Constant&) { return ComputeCells(node); },
          [&](const op::Cell&) { return ComputeCells(node); },
          [&](const op::Product&) { return ComputeProduct(node); },
          [&](const op::Generate& op) {
            // A diagonal crowds into few tiles, so it needs the same limit as a vector.
            has_dense_column_ = has_dense_column_ || SupportOf(op.generator).diagonal;
            return AddStep(GenerateStep{op.generator}, *node, SupportOf(op.generator));
          },
          [&](const op::Convert&) {
            const int32_t source = ComputeOperand(node->operands[0]);
            return AddStep(ConvertStep{source, type.kind, type.element}, *node,
                           facts_[source].support);
          },
          [&](const op::Keep&) {
            const int32_t source = ComputeOperand(node->operands[0]);
            // observed(V) need not be made: V has the same pattern.
            const NodePtr& given = node->operands[1];
            const bool by_pattern = given->As<op::Observe>() != nullptr;
            const int32_t mask = ComputeOperand(by_pattern ? given->operands[0] : given);
            return AddStep(KeepStep{source, mask, by_pattern}, *node, facts_[mask].support);
          },
          [&](const op::Observe&) {
            const int32_t source = ComputeOperand(node->operands[0]);
            return AddStep(ObserveStep{source}, *node, facts_[source].support);
          },
          [&](const op::Top& op) {
            const int32_t input = AddInput(lowering_.Ranked(node), Role::kRowsByRows);
            return AddStep(TopStep{input, op.ranking, type.element}, *node, In(input));
          },
          [&](const op::Reduce& op) {
            const int32_t states = AddInput(lowering_.Reduced(node), Role::kStates);
            return AddStep(FinishStep{states, op.reduction, type.element}, *node);
          },
          [&](const op::Bin&) { return AddUp(lowering_.Binned(node), *node); },
          [&](const auto& /*stored, or a view of what is*/) { return Read(node, type.kind); },
      },
      node->op);
}

int32_t StageBuilder::ComputeOperand(const NodePtr& node) {
  if (const auto done = operands_.find(node.get()); done != operands_.end()) return done->second;
  if (StackIsLow()) return OnFreshStack([&] { return ComputeOperand(node); });
  const bool here = lowering_.context().settings.optimize && node->shape() == stage_.shape &&
                    facts_.size() + steps_begun_ < kMostStepsPerStage && !lowering_.IsStored(*node);
  ++steps_begun_;
  const int32_t step = here ? Compute(node) : Read(node, node->type.kind);
  --steps_begun_;
  return operands_[node.get()] = step;
}

int32_t StageBuilder::Read(const NodePtr& node, Kind kind) {
  const int32_t input = AddInput(lowering_.ViewOf(node), Role::kTile);
  read_[input] = node;
  has_dense_tiles_ = has_dense_tiles_ || kind != node->type.kind;
  const bool whole = kind == Kind::kSparse && node->shape() == stage_.shape;
  return AddStep(ReadStep{input, kind, node->type.element}, *node, whole ? In(input) : Support());
}

int32_t StageBuilder::Multiply(const PhysicalProduct& draft) {
  const NodePtr& product = draft.planned.node;
  if (first_product_ == nullptr) first_product_ = &draft;
  stage_.products.push_back(draft.planned);
  const int32_t left = AddInput(draft.left, Role::kLeft);
  const int32_t right = AddInput(draft.right, Role::kRight);
  return AddStep(draft.StepFor(left, right), *product);
}

int32_t StageBuilder::ComputeCells(const NodePtr& node) {
  FusedCells fused = FuseCells(node, [this](const Node& operand) {
    return lowering_.context().settings.optimize && !lowering_.IsStored(operand);
  });
  MapStep step{{}, std::move(fused.program)};
  const auto& drivers = step.program.drivers;
  const NodePtr mask = drivers.size() == 1 ? fused.inputs[drivers[0]] : nullptr;
  for (const NodePtr& input : fused.inputs) {
    const bool sampled = mask && lowering_.ShouldSample(*input, *mask);
    step.sources.push_back(sampled ? ReadSampled(input, mask) : ComputeOperand(input));
  }

  Support support{.everywhere = drivers.empty()};
  for (const int32_t driver : drivers) {
    Unite(support, facts_[step.sources[driver]].support);
  }
  has_dense_tiles_ = has_dense_tiles_ || drivers.empty();
  return AddStep(std::move(step), *node, std::move(support));
}

int32_t StageBuilder::ReadSampled(const NodePtr& product, const NodePtr& mask) {
  const int32_t input = AddInput(lowering_.Sampled(product, mask), Role::kTile);
  return AddStep(ReadStep{input, Kind::kSparse, product->type.element}, *mask, In(input));
}

int32_t StageBuilder::ComputeProduct(const NodePtr& product) {
  if (std::optional<View> partials = lowering_.InOnePass(product))
    return AddUp(*std::move(partials), *product);
  const bool has_room = first_product_ == nullptr || !first_product_->schedule().streams();
  const PhysicalProduct& draft = lowering_.Draft(product, has_room ? first_product_ : nullptr);
  if (draft.schedule().merges()) return Read(product, product->type.kind);
  if (draft.schedule().split().r > 1) return AddUp(lowering_.Multiplied(product), *product);
  // The rest of the stage becomes the product's epilogue, if the two agree on tiles and tasks.
  const bool fits =
      has_room && !lowering_.IsStored(*product) && !product->sparse() && !draft.symmetric &&
      draft.tile == draft.blocking &&
      (first_product_ == nullptr || (Agree(*first_product_, draft) && HasMemoryFor(draft)));
  return fits ? Multiply(draft) : Read(product, product->type.kind);
}

// Whether the product's operands fit beside those of the stage's other products.
bool StageBuilder::HasMemoryFor(const PhysicalProduct& draft) const {
  const auto needs = [](const PlannedProduct& product) {
    return product.choice.price.value_or(Price()).least_bytes;
  };
  const Cluster& cluster = lowering_.context().cluster;
  double bytes = needs(draft.planned);
  for (const PlannedProduct& product : stage_.products) bytes += needs(product);
  return bytes <= cluster.stage_memory_bytes() + cluster.tile_memory_bytes();
}

int32_t StageBuilder::AddUp(View partials, const Node& product) {
  const int32_t input = AddInput(std::move(partials), Role::kTile);
  return AddStep(AddUpStep{input, product.type.kind, product.type.element}, product,
                 product.sparse() ? In(input) : Support());
}

int32_t StageBuilder::AddInput(View view, Role role) {
  stage_.inputs.push_back({std::move(view), role});
  return static_cast<int32_t>(stage_.inputs.size() - 1);
}

int32_t StageBuilder::AddStep(Step step, const Node& node, Support support) {
  const bool whole = node.shape() == stage_.shape;
  if (!node.sparse()) {
    has_dense_tiles_ = has_dense_tiles_ || whole;
    has_dense_column_ = has_dense_column_ || node.shape().rows > 1;
    has_dense_row_ = has_dense_row_ || node.shape().cols > 1;
  }
  stage_.program.steps.push_back(std::move(step));
  facts_.push_back({std::move(support), whole ? node.cells : 0});
  return static_cast<int32_t>(facts_.size() - 1);
}

Stage StageBuilder::Finish(Sink sink) && {
  stage_.support = facts_.back().support;
  if (const auto* reduce = std::get_if<ReduceSink>(&sink)) {
    if (reduce->reduction.CountsAbsentCells()) stage_.support = {};
    has_dense_column_ = has_dense_column_ || reduce->reduction.lanes == ReduceAxis::kRows;
    has_dense_row_ = has_dense_row_ || reduce->reduction.lanes == ReduceAxis::kColumns;
  }
  stage_.program.sink = sink;

  if (first_product_ != nullptr) {
    stage_.tile = first_product_->tile;
    for (const auto& [input, node] : read_)
      stage_.inputs[input].view = lowering_.CompactViewOf(node);
  } else if (has_dense_tiles_) {
    LayOutDense(stage_, lowering_.slots(), lowering_.context());
  } else {
    const double cells = std::ranges::max(facts_, {}, &Facts::cells).cells;
    LayOutSparse(stage_, cells, lowering_.slots(), lowering_.context());
    // How long a sparse tile may be along an axis for which it needs a dense vector.
    const int64_t longest = DenseBlocking({kMaxBlockSide, 1}, lowering_.context()).rows;
    if (has_dense_column_) stage_.tile.rows = std::min(stage_.tile.rows, longest);
    if (has_dense_row_) stage_.tile.cols = std::min(stage_.tile.cols, longest);
  }
  return std::move(stage_);
}

}  // namespace cuboid
