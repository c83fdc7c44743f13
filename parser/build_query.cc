#include <utility>

#include "core/base/error.h"
#include "parser/tree_builder.h"

namespace cuboid {
namespace {

using G = Grammar;
using Tokens = std::span<const Token>;

syntax::From BuildFrom(G::FromContext& node, Tokens tokens) {
  syntax::From from{.matrix = BuildExpression(node.matrix, tokens)};
  if (node.name() != nullptr) from.alias = BuildIdentifier(*node.name(), tokens);
  for (auto* join : node.join()) {
    from.joins.push_back({join->left != nullptr, BuildFile(*join->file(), tokens),
                          BuildIdentifier(*join->name(), tokens),
                          BuildExpression(join->expression(), tokens)});
  }
  if (node.where() != nullptr) from.where = BuildExpression(node.where()->expression(), tokens);
  if (node.list() != nullptr) {
    for (auto* key : node.list()->expression())
      from.group_by.push_back(BuildExpression(key, tokens));
  }
  from.having = BuildExpression(node.having, tokens);
  for (auto* key : node.key()) {
    from.order_by.push_back(
        {BuildExpression(key->expression(), tokens), key->descending != nullptr});
  }
  from.limit = BuildExpression(node.limit, tokens);
  from.offset = BuildExpression(node.offset, tokens);
  return from;
}

std::vector<syntax::Binding> BuildBindings(G::WithContext& node, Tokens tokens) {
  std::vector<syntax::Binding> bindings;
  for (auto* binding : node.binding()) {
    bindings.push_back({BuildIdentifier(*binding->name(), tokens),
                        BuildExpression(binding->expression(), tokens)});
  }
  return bindings;
}

}  // namespace

syntax::ExpressionPtr BuildValue(G::ValueContext& node, Tokens tokens) {
  syntax::ExpressionPtr value = BuildExpression(node.expression(), tokens);
  if (node.with() == nullptr) return value;
  syntax::Expression whole{.begin = value->begin, .end = value->end, .position = value->position};
  whole.form = syntax::With{BuildBindings(*node.with(), tokens), std::move(value)};
  return std::make_unique<syntax::Expression>(std::move(whole));
}

std::vector<syntax::Option> BuildOptions(std::span<G::OptionContext* const> nodes, Tokens tokens) {
  std::vector<syntax::Option> options;
  for (auto* option : nodes) {
    options.push_back(
        {BuildIdentifier(*option->name(), tokens), BuildExpression(option->expression(), tokens)});
  }
  return options;
}

syntax::FileClause BuildFile(G::FileContext& node, Tokens tokens) {
  return {BuildLeaf(tokens[node.path->getTokenIndex()]), BuildOptions(node.option(), tokens)};
}

syntax::Select BuildQuery(G::QueryContext& node, Tokens tokens) {
  syntax::Select select;
  if (node.with() != nullptr) select.with = BuildBindings(*node.with(), tokens);
  for (auto* item : node.item()) {
    if (item->star != nullptr && node.from() == nullptr) {
      throw Error(ErrorCode::kSyntax, "SELECT * needs a FROM",
                  "SELECT A shows a matrix, and SELECT * FROM A lists its cells")
          .At(tokens[item->star->getTokenIndex()].position);
    }
    auto& added = select.items.emplace_back(BuildExpression(item->expression(), tokens));
    if (item->name() != nullptr) added.alias = BuildIdentifier(*item->name(), tokens);
    if (added.value) added.text = Written(*item->expression(), tokens);
  }
  if (node.from() != nullptr) select.from = BuildFrom(*node.from(), tokens);
  return select;
}

}  // namespace cuboid
