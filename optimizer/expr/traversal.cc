#include "optimizer/expr/traversal.h"

#include <pthread.h>

#include <cstdint>
#include <system_error>
#include <unordered_set>

namespace cuboid {
namespace {

uintptr_t MiddleOfStack() {
  pthread_attr_t attributes;
  if (const int failure = pthread_getattr_np(pthread_self(), &attributes))
    throw std::system_error(failure, std::generic_category(), "cannot find the thread's stack");
  void* lowest = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest) + bytes / 2;
}

}  // namespace

std::vector<const Node*> OperandsFirst(std::span<const NodePtr> roots) {
  struct Visit {
    const Node* node;
    size_t next_operand = 0;
  };
  std::vector<const Node*> ordered;
  std::unordered_set<const Node*> seen;
  std::vector<Visit> path;
  const auto enter = [&](const NodePtr& node) {
    if (seen.insert(node.get()).second) path.push_back({node.get()});
  };
  for (const NodePtr& root : roots) {
    enter(root);
    while (!path.empty()) {
      auto& [node, next_operand] = path.back();
      if (next_operand < node->operands.size()) {
        enter(node->operands[next_operand++]);
      } else {
        ordered.push_back(node);
        path.pop_back();
      }
    }
  }
  return ordered;
}

bool StackIsLow() {
  thread_local const uintptr_t middle = MiddleOfStack();
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) < middle;
}

}  // namespace cuboid
