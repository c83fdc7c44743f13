#include "server/session/schema_rule.h"

#include <algorithm>
#include <utility>

namespace cuboid {
namespace {

// The operand whose axes the node's are, perhaps transposed. Null if there is none.
const Node* OriginOf(const Node& node) {
  if (node.is_view() || node.As<op::Take>() != nullptr || node.As<op::Diagonals>() != nullptr)
    return node.operands.front().get();
  if (!node.is_local(/*to_rows=*/true)) return nullptr;
  const auto whole = std::ranges::find(node.operands, node.shape(), &Node::shape);
  return whole != node.operands.end() ? whole->get() : nullptr;
}

}  // namespace

TripletSchema SchemaOf(const Node& expression) {
  bool transposed = false;
  for (const Node* node = &expression; node != nullptr; node = OriginOf(*node)) {
    if (node->As<op::Transpose>() != nullptr) transposed = !transposed;
    const auto* source = node->As<op::Source>();
    if (source == nullptr) continue;
    TripletSchema schema = source->matrix->schema;
    if (transposed && schema.specific()) std::swap(schema.row, schema.col);
    if (transposed && schema.in_order.has_value()) schema.in_order = false;
    return schema;
  }
  return {};
}

}  // namespace cuboid
