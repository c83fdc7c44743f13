#pragma once

#include <span>
#include <typeinfo>
#include <vector>

#include "grammar/CuboidQLParser.h"
#include "parser/scanner.h"
#include "parser/syntax.h"

// Turns ANTLR's parse of `tokens` into a syntax tree. Throws an `Error` for what the grammar lets
// through but the language does not, such as EXIT outside a loop.
namespace cuboid {

using Grammar = grammar::CuboidQLParser;

syntax::Statement BuildStatement(Grammar::StatementContext& node, std::span<const Token> tokens);
// Of an expression or a call. Null for a part that was left out.
syntax::ExpressionPtr BuildExpression(antlr4::ParserRuleContext* node,
                                      std::span<const Token> tokens);
// `use` is that of a query with FROM.
syntax::ExpressionPtr BuildValue(Grammar::ValueContext& node, syntax::Subquery::Use use,
                                 std::span<const Token> tokens);
syntax::Select BuildQuery(Grammar::QueryContext& node, std::span<const Token> tokens);
syntax::SelectPtr BuildSubquery(Grammar::QueryContext& node, std::span<const Token> tokens);
// These three take null for a clause that was left out.
std::vector<syntax::ExpressionPtr> BuildList(Grammar::ListContext* node,
                                             std::span<const Token> tokens);
std::vector<syntax::SortKey> BuildOrder(Grammar::OrderContext* node, std::span<const Token> tokens);
std::vector<syntax::Identifier> BuildNames(Grammar::NamesContext* node,
                                           std::span<const Token> tokens);
syntax::Window BuildWindow(Grammar::WindowContext& node, std::span<const Token> tokens);
std::vector<syntax::Option> BuildOptions(std::span<Grammar::OptionContext* const> nodes,
                                         std::span<const Token> tokens);
syntax::FileClause BuildFile(Grammar::FileContext& node, std::span<const Token> tokens);
// An expression of one token: a constant, a parameter or a name.
syntax::ExpressionPtr BuildLeaf(const Token& token);

// Throws if a name is there twice.
void RequireDistinct(std::span<const syntax::Identifier> names);

inline syntax::Identifier BuildIdentifier(const antlr4::ParserRuleContext& node,
                                          std::span<const Token> tokens) {
  const Token& token = tokens[node.start->getTokenIndex()];
  return {token.Content(), token.position};
}

inline std::string Written(const antlr4::ParserRuleContext& node, std::span<const Token> tokens) {
  const Token& first = tokens[node.start->getTokenIndex()];
  return {first.text.begin(), tokens[node.stop->getTokenIndex()].text.end()};
}

// Calls `visit` with `node` as the alternative of its rule that it is.
template <typename Result, typename First, typename... Rest>
Result Dispatch(antlr4::ParserRuleContext& node, const auto& visit) {
  if constexpr (sizeof...(Rest) > 0) {
    if (typeid(node) != typeid(First)) return Dispatch<Result, Rest...>(node, visit);
  }
  return visit(dynamic_cast<First&>(node));
}

}  // namespace cuboid
