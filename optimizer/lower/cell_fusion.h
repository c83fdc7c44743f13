#pragma once

#include <functional>
#include <vector>

#include "core/ops/cell_program.h"
#include "optimizer/expr/node.h"

namespace cuboid {

struct FusedCells {
  CellProgram program;
  std::vector<NodePtr> inputs;
  std::vector<std::pair<int32_t, const Node*>> constants;  // by instruction
};

// Compiles an element-wise operator, or a constant, into a program. That takes in the element-wise
// operators beneath it that have its shape and element type, as far as `may_fuse` allows.
FusedCells FuseCells(const NodePtr& root, const std::function<bool(const Node&)>& may_fuse);

}  // namespace cuboid
