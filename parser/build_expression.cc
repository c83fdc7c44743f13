#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/check.h"
#include "core/base/error.h"
#include "core/data/narrowing.h"
#include "parser/interval.h"
#include "parser/tree_builder.h"

namespace cuboid {
namespace {

using G = Grammar;
using Node = antlr4::ParserRuleContext;
using syntax::Expression;
using syntax::ExpressionPtr;
using ExpressionForm = decltype(Expression::form);

CellOp BinaryOp(const Token& token) {
  using enum CellOp;
  constexpr std::array<std::pair<std::string_view, CellOp>, 15> kOps = {{{"+", kAdd},
                                                                         {"-", kSubtract},
                                                                         {"*", kMultiply},
                                                                         {"/", kDivide},
                                                                         {"%", kModulo},
                                                                         {"^", kPower},
                                                                         {"=", kEqual},
                                                                         {"<>", kNotEqual},
                                                                         {"!=", kNotEqual},
                                                                         {"<", kLess},
                                                                         {"<=", kLessEqual},
                                                                         {">", kGreater},
                                                                         {">=", kGreaterEqual},
                                                                         {"AND", kAnd},
                                                                         {"OR", kOr}}};
  const auto* found =
      std::ranges::find_if(kOps, [&](const auto& op) { return token.Is(op.first); });
  CUBOID_CHECK(found != kOps.end());
  return found->second;
}

syntax::Operator Apply(CellOp op, ExpressionPtr first, ExpressionPtr second = nullptr) {
  syntax::Operator result{.op = op};
  result.operands.push_back(std::move(first));
  if (second) result.operands.push_back(std::move(second));
  return result;
}

syntax::Number ReadNumber(const Token& token) {
  syntax::Number number;
  const std::string_view text = token.text;
  if (std::from_chars(text.begin(), text.end(), number.value).ec != std::errc()) {
    throw Error(ErrorCode::kSyntax, "this number is out of range",
                "float64 holds magnitudes from 5e-324 to about 1.8e308")
        .At(token.position);
  }
  int64_t integer = 0;
  const auto [rest, failure] = std::from_chars(text.begin(), text.end(), integer);
  if (failure == std::errc() && rest == text.end()) number.integer = integer;
  number.rounded = rest == text.end() && RoundsDigits(number.value, text);
  return number;
}

ExpressionForm ReadLeaf(const Token& token) {
  if (token.form == Token::Form::kNumber) return ReadNumber(token);
  if (token.form == Token::Form::kString) return syntax::String{token.Content()};
  if (token.form == Token::Form::kParameter) return syntax::Parameter{token.Content()};
  if (token.Is("NULL")) return syntax::Null{};
  if (token.Is("TRUE")) return syntax::Number{.value = 1, .integer = 1, .is_truth = true};
  if (token.Is("FALSE")) return syntax::Number{.integer = 0, .is_truth = true};
  return syntax::Name{token.Content()};
}

class ExpressionBuilder {
 public:
  explicit ExpressionBuilder(std::span<const Token> tokens) : tokens_(tokens) {}

  // Null for a part that was left out.
  ExpressionPtr Build(Node* node) const {
    return node != nullptr ? std::make_unique<Expression>(Visit(*node)) : nullptr;
  }

 private:
  const Token& TokenOf(const antlr4::Token* token) const { return tokens_[token->getTokenIndex()]; }

  Expression Visit(Node& node) const {
    return Dispatch<Expression, G::PredicateContext, G::ConstantContext, G::VariableContext,
                    G::BinaryContext, G::SignedContext, G::TransposeContext, G::SubscriptContext,
                    G::ApplicationContext, G::CallContext, G::QualifiedContext,
                    G::HistoricalContext, G::AsOfContext, G::ParenthesizedContext,
                    G::MatrixLiteralContext, G::CaseContext, G::CastContext, G::PostfixCastContext,
                    G::NotContext, G::SubqueryContext, G::TypedLiteralContext, G::IntervalContext,
                    G::ExtractContext, G::LogicalContext>(
        node, [this](auto& alternative) { return From(alternative); });
  }

  // An expression that spans `node`, and points at `op` or else at its first token.
  Expression Make(ExpressionForm form, const Node& node, const antlr4::Token* op = nullptr) const {
    return {std::move(form), TokenOf(node.start).position, TokenOf(node.stop).end(),
            TokenOf(op != nullptr ? op : node.start).position};
  }

  // `inner`, with the text of `node`, which adds nothing to its meaning.
  Expression Widen(Node& inner, const Node& node) const {
    Expression expression = Visit(inner);
    expression.begin = TokenOf(node.start).position;
    expression.end = TokenOf(node.stop).end();
    return expression;
  }

  syntax::Selector BuildSelector(G::SelectorContext& node) const {
    using enum syntax::Selector::Form;
    const size_t position = TokenOf(node.start).position;
    std::vector<syntax::Selector> items;
    for (const G::ListedContext* item : node.listed()) {
      const bool is_label = item->label != nullptr;
      items.push_back({is_label ? kLabel : kSingle, Build(is_label ? item->label : item->first),
                       nullptr, TokenOf(item->start).position});
    }
    if (!items.empty()) return {kList, nullptr, nullptr, position, std::move(items)};
    if (node.label != nullptr) return {kLabel, Build(node.label), nullptr, position};
    return {node.colon != nullptr ? kRange : kSingle, Build(node.first), Build(node.last),
            position};
  }

  Expression From(G::PredicateContext& node) const {
    G::TestContext* test = node.test();
    if (test == nullptr) return Visit(*node.arithmetic());
    return Dispatch<Expression, G::ComparisonContext, G::InContext, G::BetweenContext,
                    G::LikeContext, G::IsNullContext>(*test, [&](auto& alternative) {
      Expression plain = Make(Test(Build(node.arithmetic()), alternative), node, test->start);
      if constexpr (requires { alternative.negated; }) {
        if (alternative.negated != nullptr) {
          return Make(Apply(CellOp::kNot, std::make_unique<Expression>(std::move(plain))), node,
                      test->start);
        }
      }
      return plain;
    });
  }

  ExpressionForm Test(ExpressionPtr operand, G::ComparisonContext& node) const {
    return Apply(BinaryOp(TokenOf(node.op)), std::move(operand), Build(node.arithmetic()));
  }
  ExpressionForm Test(ExpressionPtr operand, G::InContext& node) const {
    if (node.list() != nullptr)
      return syntax::In{std::move(operand), BuildList(node.list(), tokens_)};
    if (node.query() != nullptr)
      return syntax::InSet{std::move(operand), BuildSubquery(*node.query(), tokens_)};
    return syntax::InSet{std::move(operand), syntax::Parameter{TokenOf(node.stop).Content()}};
  }
  ExpressionForm Test(ExpressionPtr operand, G::BetweenContext& node) const {
    return syntax::Between{std::move(operand), Build(node.low), Build(node.high)};
  }
  ExpressionForm Test(ExpressionPtr operand, G::LikeContext& node) const {
    return syntax::Like{std::move(operand), Build(node.arithmetic()), TokenOf(node.op).Is("ILIKE")};
  }
  static ExpressionForm Test(ExpressionPtr operand, G::IsNullContext& /*node*/) {
    return syntax::IsNull{std::move(operand)};
  }

  Expression From(G::NotContext& node) const {
    return Make(Apply(CellOp::kNot, Build(node.expression())), node);
  }

  Expression From(G::LogicalContext& node) const {
    return Infix(node, node.left, node.op, node.right);
  }
  Expression From(G::BinaryContext& node) const {
    const bool subtracts = TokenOf(node.op).Is("-");
    const bool adds = TokenOf(node.op).Is("+");
    const auto shifted = [&](Node* time, const G::IntervalContext& interval) {
      const Token* unit = interval.unit != nullptr ? &TokenOf(interval.unit) : nullptr;
      return Make(AddInterval(Build(time), subtracts, TokenOf(interval.amount), unit), node,
                  node.op);
    };
    if (auto* right = dynamic_cast<G::IntervalContext*>(node.right);
        right != nullptr && (adds || subtracts))
      return shifted(node.left, *right);
    if (auto* left = dynamic_cast<G::IntervalContext*>(node.left); left != nullptr && adds)
      return shifted(node.right, *left);
    return Infix(node, node.left, node.op, node.right);
  }

  Expression Infix(const Node& node, Node* left, const antlr4::Token* op, Node* right) const {
    ExpressionPtr a = Build(left);
    ExpressionPtr b = Build(right);
    if (TokenOf(op).Is("@")) return Make(syntax::Product{std::move(a), std::move(b)}, node, op);
    if (!TokenOf(op).Is("||"))
      return Make(Apply(BinaryOp(TokenOf(op)), std::move(a), std::move(b)), node, op);
    syntax::Call call{.function = "||"};
    call.arguments.push_back({{}, std::move(a)});
    call.arguments.push_back({{}, std::move(b)});
    return Make(std::move(call), node, op);
  }

  Expression From(G::IntervalContext& node) const {
    throw Error(ErrorCode::kSyntax, "an INTERVAL is only added to a time, or subtracted from one",
                "date_diff gives the length between two times")
        .At(TokenOf(node.start).position);
  }

  Expression From(G::ExtractContext& node) const {
    return Make(ExtractPart(TokenOf(node.part), Build(node.expression())), node);
  }

  Expression From(G::SignedContext& node) const {
    if (TokenOf(node.op).Is("+")) return Widen(*node.arithmetic(), node);
    return Make(Apply(CellOp::kNegate, Build(node.arithmetic())), node);
  }

  Expression From(G::TransposeContext& node) const {
    const Token& op = TokenOf(node.op);
    return Make(syntax::Transpose{Build(node.arithmetic()),
                                  {std::string(op.text.substr(1)), op.position + 1}},
                node, node.op);
  }

  Expression From(G::SubscriptContext& node) const {
    return Make(syntax::Subscript{Build(node.arithmetic()), BuildSelector(*node.rows),
                                  BuildSelector(*node.cols)},
                node, node.op);
  }

  Expression From(G::ConstantContext& node) const {
    return Make(ReadLeaf(TokenOf(node.start)), node);
  }

  Expression From(G::VariableContext& node) const {
    return Make(syntax::Name{TokenOf(node.start).Content()}, node);
  }

  Expression From(G::QualifiedContext& node) const {
    return Make(syntax::Qualified{BuildIdentifier(*node.table, tokens_),
                                  BuildIdentifier(*node.column, tokens_)},
                node);
  }

  Expression From(G::HistoricalContext& node) const { return From(*node.asOf()); }

  Expression From(G::AsOfContext& node) const {
    return Make(syntax::AsOf{BuildIdentifier(*node.name(), tokens_),
                             TokenOf(node.unit).Is("TIMESTAMP"), Build(node.expression())},
                node);
  }

  Expression From(G::ParenthesizedContext& node) const { return Widen(*node.expression(), node); }

  Expression From(G::MatrixLiteralContext& node) const {
    syntax::MatrixLiteral literal;
    for (auto* row : node.row()) literal.rows.push_back(BuildList(row->list(), tokens_));
    return Make(std::move(literal), node);
  }

  Expression From(G::CaseContext& node) const {
    syntax::Case choice{.subject = Build(node.subject)};
    for (auto* when : node.when()) {
      choice.branches.push_back({Build(when->condition), Build(when->result)});
    }
    choice.otherwise = Build(node.otherwise);
    return Make(std::move(choice), node);
  }

  Expression From(G::CastContext& node) const {
    return Make(syntax::Cast{Build(node.expression()), BuildIdentifier(*node.type(), tokens_)},
                node);
  }

  Expression From(G::PostfixCastContext& node) const {
    return Make(syntax::Cast{Build(node.arithmetic()), BuildIdentifier(*node.type(), tokens_)},
                node, node.op);
  }

  Expression From(G::TypedLiteralContext& node) const {
    return Make(syntax::Cast{BuildLeaf(TokenOf(node.stop)), BuildIdentifier(node, tokens_)}, node);
  }

  Expression From(G::SubqueryContext& node) const {
    return Make(syntax::Subquery{BuildSubquery(*node.query(), tokens_)}, node);
  }

  Expression From(G::ApplicationContext& node) const {
    Expression applied = From(*node.call());
    if (node.where() == nullptr && node.window() == nullptr) return applied;
    auto* call = std::get_if<syntax::Call>(&applied.form);
    if (call == nullptr) {
      throw Error(ErrorCode::kSyntax, "FILTER and OVER follow an aggregate or a window function")
          .At(applied.position);
    }
    if (node.where() != nullptr) call->filter = Build(node.where()->expression());
    if (node.window() != nullptr)
      call->window = std::make_unique<syntax::Window>(BuildWindow(*node.window(), tokens_));
    return Make(std::move(applied.form), node);
  }

  Expression OfQuery(G::CallContext& node) const {
    using enum syntax::Subquery::Use;
    const Token& function = TokenOf(node.start);
    if (function.IsOneOf({"EXISTS", "MATRIX"})) {
      return Make(syntax::Subquery{BuildSubquery(*node.query(), tokens_),
                                   function.Is("EXISTS") ? kExists : kMatrix},
                  node);
    }
    throw Error(ErrorCode::kSyntax, "a query that is an argument needs parentheses of its own",
                "write " + function.Content() + "((SELECT ...))")
        .At(TokenOf(node.query()->start).position);
  }

  Expression From(G::CallContext& node) const {
    if (node.query() != nullptr) return OfQuery(node);
    syntax::Call call{.function = TokenOf(node.start).Content(),
                      .star = node.star != nullptr,
                      .distinct = node.distinct != nullptr,
                      .order_by = BuildOrder(node.order(), tokens_)};
    for (auto* given : node.argument()) {
      syntax::Call::Argument& argument = call.arguments.emplace_back();
      if (given->name() != nullptr) argument.name = BuildIdentifier(*given->name(), tokens_);
      argument.value = Build(given->expression());
    }
    return Make(std::move(call), node);
  }

  std::span<const Token> tokens_;
};

}  // namespace

ExpressionPtr BuildExpression(antlr4::ParserRuleContext* node, std::span<const Token> tokens) {
  return ExpressionBuilder(tokens).Build(node);
}

std::vector<ExpressionPtr> BuildList(G::ListContext* node, std::span<const Token> tokens) {
  std::vector<ExpressionPtr> list;
  if (node == nullptr) return list;
  for (auto* item : node->expression()) list.push_back(BuildExpression(item, tokens));
  return list;
}

ExpressionPtr BuildLeaf(const Token& token) {
  return std::make_unique<Expression>(
      Expression{ReadLeaf(token), token.position, token.end(), token.position});
}

}  // namespace cuboid
