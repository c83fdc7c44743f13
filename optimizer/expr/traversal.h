#pragma once

#include <future>
#include <span>
#include <vector>

#include "optimizer/expr/node.h"

// An expression is a graph of any depth, with far more paths than nodes. A pass over it therefore
// visits each node once: from `OperandsFirst`, or by a recursion that remembers its results and
// begins with
//
//   if (StackIsLow()) return OnFreshStack([&] { return Recurse(node); });
namespace cuboid {

// Each distinct node once, after all of its operands.
std::vector<const Node*> OperandsFirst(std::span<const NodePtr> roots);

// Whether this thread has used half of its stack.
bool StackIsLow();

// Runs the rest of a recursion on another thread, and waits for its result or its exception.
auto OnFreshStack(const auto& rest) { return std::async(std::launch::async, rest).get(); }

}  // namespace cuboid
