#include "optimizer/lower/cell_fusion.h"

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"

namespace cuboid {
namespace {

// The inputs outside whose stored cells a value is constant, if there is such a set.
using Drivers = std::optional<std::set<int32_t>>;

// A program reads absent cells as zeros anyway.
bool OnlyDensifies(const Node& node) {
  return node.As<op::Convert>() != nullptr && !node.sparse() &&
         node.type.element == node.operands[0]->type.element;
}

class Compiler {
 public:
  Compiler(const NodePtr& root, const std::function<bool(const Node&)>& may_fuse)
      : root_(root), may_fuse_(may_fuse) {}

  FusedCells Run() && {
    fused_.program.type = root_->type.element;
    fused_.program.kind = root_->type.kind;
    const Drivers drivers = Compile(root_).drivers;
    if (root_->sparse() && drivers) fused_.program.drivers.assign(drivers->begin(), drivers->end());
    return std::move(fused_);
  }

 private:
  struct Compiled {
    int32_t instruction = 0;
    Drivers drivers;
  };

  int32_t Emit(CellInstruction instruction) {
    fused_.program.instructions.push_back(instruction);
    return static_cast<int32_t>(fused_.program.instructions.size() - 1);
  }

  Compiled Compile(const NodePtr& node) {
    if (StackIsLow()) return OnFreshStack([&] { return Compile(node); });
    if (const auto done = done_.find(node.get()); done != done_.end()) return done->second;
    Compiled compiled;
    if (const auto* constant = node->As<op::Constant>()) {
      compiled = {Emit({.constant = constant->value}), std::set<int32_t>()};
      fused_.constants.emplace_back(compiled.instruction, node.get());
    } else if (node == root_ ||
               (may_fuse_(*node) && node->As<op::Cell>() != nullptr &&
                node->shape() == root_->shape() && node->type.element == root_->type.element)) {
      compiled = CompileOperator(*node);
    } else if (OnlyDensifies(*node) && may_fuse_(*node)) {
      compiled = Compile(node->operands[0]);
    } else {
      const auto input = static_cast<int32_t>(fused_.inputs.size());
      fused_.inputs.push_back(node);
      compiled.instruction = Emit({CellOp::kInput, {input}});
      if (node->sparse() && node->shape() == root_->shape()) compiled.drivers = std::set{input};
    }
    return done_[node.get()] = compiled;
  }

  Compiled CompileOperator(const Node& node) {
    CellInstruction instruction{node.As<op::Cell>()->op};
    Drivers drivers = std::set<int32_t>();
    for (size_t n = 0; n < node.operands.size(); ++n) {
      const Compiled operand = Compile(node.operands[n]);
      instruction.operands[n] = operand.instruction;
      if (!operand.drivers) drivers.reset();
      if (drivers) drivers->insert(operand.drivers->begin(), operand.drivers->end());
    }
    int32_t result = Emit(instruction);
    if (!node.sparse()) return {result, drivers};

    // An absent cell stays zero whatever it meets, even NaN; and the sparsest such operand drives.
    const int32_t zero = Emit({.constant = 0});
    std::optional<double> fewest_cells;
    for (const NodePtr& absorbing : AbsorbingOperands(instruction.op, node.operands)) {
      const Compiled operand = Compile(absorbing);
      result = Emit({CellOp::kSelect, {operand.instruction, result, zero}});
      if (operand.drivers && (!fewest_cells || absorbing->cells < *fewest_cells)) {
        fewest_cells = absorbing->cells;
        drivers = operand.drivers;
      }
    }
    // Stored on its own, a -0 would become an absent cell, which is +0.
    return {Emit({CellOp::kAdd, {result, zero}}), drivers};
  }

  const NodePtr& root_;
  const std::function<bool(const Node&)>& may_fuse_;
  FusedCells fused_;
  std::map<const Node*, Compiled> done_;
};

}  // namespace

FusedCells FuseCells(const NodePtr& root, const std::function<bool(const Node&)>& may_fuse) {
  return Compiler(root, may_fuse).Run();
}

}  // namespace cuboid
