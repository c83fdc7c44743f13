#include "optimizer/lower/stage_builder.h"

#include <algorithm>
#include <utility>

#include "optimizer/layout/blocking.h"
#include "optimizer/lower/stage_layout.h"

namespace cuboid {
namespace {

using Role = StageInput::Role;

// A tile keeps the block of every step until its last.
constexpr size_t kMostStepsPerStage = 32;

Blocking Smaller(Blocking a, Blocking b) {
  return {std::min(a.rows, b.rows), std::min(a.cols, b.cols)};
}

Support SupportOfGenerated(const Generator& generator) {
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

std::optional<int32_t> StageBuilder::FindOperand(const Node& node) const {
  const auto found = operands_.find(&node);
  return found != operands_.end() ? std::optional(found->second) : std::nullopt;
}

bool StageBuilder::BeginOperand(const Node& node) {
  const bool has_room = facts_.size() + steps_begun_++ < kMostStepsPerStage;
  return has_room && node.shape() == stage_.shape;
}

int32_t StageBuilder::EndOperand(const Node& node, int32_t step) {
  --steps_begun_;
  return operands_[&node] = step;
}

int32_t StageBuilder::Read(const NodePtr& node, View view, Kind kind) {
  const int32_t input = AddInput(std::move(view), Role::kTile);
  reads_[input] = node;
  has_dense_tiles_ = has_dense_tiles_ || kind != node->type.kind;
  const bool whole = kind == Kind::kSparse && node->shape() == stage_.shape;
  return AddStep(ReadStep{input, kind, node->type.element}, *node,
                 whole ? Support::In(input) : Support());
}

int32_t StageBuilder::Multiply(const PhysicalProduct& physical) {
  const NodePtr& product = physical.planned.node;
  if (first_product_ == nullptr) first_product_ = &physical;
  stage_.products.push_back(physical.planned);
  const int32_t left = AddInput(physical.left, Role::kLeft);
  const int32_t right = AddInput(physical.right, Role::kRight);
  return AddStep(physical.StepFor(left, right), *product);
}

std::pair<int32_t, int32_t> StageBuilder::AddSides(View left, View right, Blocking largest) {
  largest_tile_ = Smaller(largest, largest_tile_.value_or(largest));
  return {AddInput(std::move(left), Role::kRowsByRows),
          AddInput(std::move(right), Role::kRowsByColumns)};
}

int32_t StageBuilder::Measure(const Node& distances, int32_t pattern, View left, View right,
                              Blocking largest) {
  const auto [left_input, right_input] = AddSides(std::move(left), std::move(right), largest);
  return AddStep(DistanceStep{left_input, right_input, pattern, distances.operands[0]->type.kind,
                              distances.type.element},
                 distances, pattern != kNoInput ? SupportOf(pattern) : Support());
}

int32_t StageBuilder::Sample(const Node& mask, int32_t pattern, View left, View right,
                             ElementType type, int64_t longest) {
  const auto [left_input, right_input] =
      AddSides(std::move(left), std::move(right), {longest, longest});
  return AddStep(SddmmStep{pattern, left_input, right_input, Kind::kDense, type}, mask,
                 SupportOf(pattern));
}

int32_t StageBuilder::Generate(const Node& node) {
  const Generator& generator = node.As<op::Generate>()->generator;
  const Support support = SupportOfGenerated(generator);
  // A diagonal crowds into few tiles, so it needs the same limit as a vector.
  has_dense_column_ = has_dense_column_ || support.diagonal;
  const int32_t step = AddStep(GenerateStep{generator}, node, support);
  stage_.parameters.push_back({&node, step});
  return step;
}

int32_t StageBuilder::Map(const Node& node, FusedCells cells, std::vector<int32_t> sources) {
  const std::vector<int32_t>& drivers = cells.program.drivers;
  Support support{.everywhere = drivers.empty()};
  for (const int32_t driver : drivers) support.Unite(SupportOf(sources[driver]));
  has_dense_tiles_ = has_dense_tiles_ || drivers.empty();
  const int32_t step =
      AddStep(MapStep{std::move(sources), std::move(cells.program)}, node, std::move(support));
  for (const auto& [instruction, constant] : cells.constants)
    stage_.parameters.push_back({constant, step, instruction});
  return step;
}

bool StageBuilder::CanAlsoMultiply(const PhysicalProduct& physical, const Cluster& cluster) const {
  if (first_product_ == nullptr) return !largest_tile_;
  const auto needs = [](const PlannedProduct& product) {
    return product.choice.price.value_or(Price()).least_bytes;
  };
  double bytes = needs(physical.planned);
  for (const PlannedProduct& product : stage_.products) bytes += needs(product);
  return Agree(*first_product_, physical) &&
         bytes <= cluster.stage_memory_bytes() + cluster.tile_memory_bytes();
}

int32_t StageBuilder::AddUp(View partials, const Node& node) {
  const int32_t input = AddInput(std::move(partials), Role::kTile);
  return AddStep(AddUpStep{input, node.type.kind, node.type.element}, node,
                 node.sparse() ? Support::In(input) : Support());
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

Stage StageBuilder::Finish(Sink sink, Slots slots, const PlanContext& context) && {
  stage_.support = facts_.back().support;
  if (const auto* reduce = std::get_if<ReduceSink>(&sink)) {
    if (reduce->reduction.CountsAbsentCells()) stage_.support = {};
    has_dense_column_ = has_dense_column_ || reduce->reduction.lanes == ReduceAxis::kRows;
    has_dense_row_ = has_dense_row_ || reduce->reduction.lanes == ReduceAxis::kColumns;
  }
  stage_.program.sink = sink;

  if (first_product_ != nullptr) {
    stage_.tile = first_product_->tile;
  } else if (has_dense_tiles_) {
    LayOutDense(stage_, slots, context);
  } else {
    const double cells = std::ranges::max(facts_, {}, &Facts::cells).cells;
    LayOutSparse(stage_, cells, slots, context);
    // How long a sparse tile may be along an axis for which it needs a dense vector.
    const int64_t longest = DenseBlocking({kMaxBlockSide, 1}, context).rows;
    if (has_dense_column_) stage_.tile.rows = std::min(stage_.tile.rows, longest);
    if (has_dense_row_) stage_.tile.cols = std::min(stage_.tile.cols, longest);
  }
  if (largest_tile_) stage_.tile = Smaller(stage_.tile, *largest_tile_);
  return std::move(stage_);
}

}  // namespace cuboid
