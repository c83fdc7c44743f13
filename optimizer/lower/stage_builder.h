#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "optimizer/lower/cell_fusion.h"
#include "optimizer/lower/physical_product.h"

namespace cuboid {

// Collects the steps and inputs of one stage, and lays it out. Each method that adds a step returns
// its index.
class StageBuilder {
 public:
  explicit StageBuilder(Shape shape) { stage_.shape = shape; }

  int32_t AddInput(View view, StageInput::Role role);
  // The step gives the cells of `node`, in the tiles of `support`.
  int32_t AddStep(Step step, const Node& node, Support support = {});
  const Support& SupportOf(int32_t step) const { return facts_[step].support; }

  int32_t Read(const NodePtr& node, View view, Kind kind);
  int32_t Generate(const Node& node);
  int32_t Map(const Node& node, FusedCells cells, std::vector<int32_t> sources);
  int32_t AddUp(View partials, const Node& node);
  // The product must outlive it.
  int32_t Multiply(const PhysicalProduct& physical);
  // left @ right.T at the cells of the `mask`, which step `pattern` gives. No side of a tile will
  // be longer than `longest`. The stage must have no product, and then takes none.
  int32_t Sample(const Node& mask, int32_t pattern, View left, View right, ElementType type,
                 int64_t longest);

  // The distances between the rows of the two, likewise. `pattern` may be `kNoInput`.
  int32_t Measure(const Node& distances, int32_t pattern, View left, View right, Blocking largest);

  // Null if it has none yet.
  const PhysicalProduct* first_product() const { return first_product_; }
  // Whether the two agree on tiles and tasks, and their operands fit beside each other.
  bool CanAlsoMultiply(const PhysicalProduct& physical, const Cluster& cluster) const;

  // An operand is begun before the steps of its own operands are added, and ended with its step.
  std::optional<int32_t> FindOperand(const Node& node) const;
  // Tells whether the stage has the node's shape, and room for its step.
  bool BeginOperand(const Node& node);
  int32_t EndOperand(const Node& node, int32_t step);

  // The nodes that it reads tile by tile, by input.
  const std::map<int32_t, NodePtr>& reads() const { return reads_; }
  void ReplaceInput(int32_t input, View view) { stage_.inputs[input].view = std::move(view); }

  // The stage for the steps so far, with tiles and a home that suit them.
  Stage Finish(Sink sink, Slots slots, const PlanContext& context) &&;

 private:
  // What the stage must know of a step.
  struct Facts {
    Support support;
    double cells = 0;
  };

  // Adds the inputs that have a row for each row of a tile, and for each column.
  std::pair<int32_t, int32_t> AddSides(View left, View right, Blocking largest);

  Stage stage_;
  std::vector<Facts> facts_;
  size_t steps_begun_ = 0;  // that wait for their operands' steps
  const PhysicalProduct* first_product_ = nullptr;
  std::map<const Node*, int32_t> operands_;
  std::map<int32_t, NodePtr> reads_;
  std::optional<Blocking> largest_tile_;  // if it has sides
  bool has_dense_tiles_ = false;
  bool has_dense_row_ = false;  // broadcast
  bool has_dense_column_ = false;
};

}  // namespace cuboid
