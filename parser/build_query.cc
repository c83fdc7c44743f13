#include <memory>
#include <utility>

#include "core/base/error.h"
#include "parser/tree_builder.h"

namespace cuboid {
namespace {

using G = Grammar;
using Tokens = std::span<const Token>;

const Token& TokenAt(const antlr4::Token* token, Tokens tokens) {
  return tokens[token->getTokenIndex()];
}

std::optional<syntax::Identifier> BuildAlias(G::AliasContext* node, Tokens tokens) {
  if (node == nullptr) return std::nullopt;
  const Token& name = TokenAt(node->stop, tokens);
  // As an alias, it would leave a query that runs and means something else.
  if (node->bare() != nullptr &&
      name.IsOneOf({"ANTI", "SEMI", "NATURAL", "ASOF", "POSITIONAL", "ISNULL", "NOTNULL"})) {
    throw Error(ErrorCode::kSyntax, "queries have no " + name.Content(),
                name.IsOneOf({"ISNULL", "NOTNULL"})
                    ? "write IS NULL or IS NOT NULL; as a name, it needs AS"
                    : "write JOIN with ON or USING, or WHERE [NOT] EXISTS (SELECT ...); as a name, "
                      "it needs AS")
        .At(name.position);
  }
  return syntax::Identifier{name.Content(), name.position};
}

std::vector<syntax::Option> BuildSettings(G::SettingsContext* node, Tokens tokens) {
  return node != nullptr ? BuildOptions(node->option(), tokens) : std::vector<syntax::Option>();
}

syntax::Source BuildSource(G::SourceContext& node, Tokens tokens) {
  return {{BuildExpression(node.expression(), tokens), BuildSettings(node.settings(), tokens)},
          BuildAlias(node.alias(), tokens)};
}

syntax::Source BuildJoin(G::JoinContext& node, Tokens tokens) {
  using enum syntax::JoinKind;
  syntax::Source source = BuildSource(*node.source(), tokens);
  if (node.side != nullptr) {
    const Token& side = TokenAt(node.side, tokens);
    source.join = side.Is("LEFT") ? kLeft : side.Is("RIGHT") ? kRight : kFull;
  }
  source.on = BuildExpression(node.expression(), tokens);
  source.shared = BuildNames(node.names(), tokens);
  return source;
}

void AddFrom(G::FromContext& node, Tokens tokens, syntax::Select& select) {
  select.from.push_back(BuildSource(*node.source(), tokens));
  for (auto* join : node.join()) select.from.push_back(BuildJoin(*join, tokens));
  if (node.where() != nullptr) select.where = BuildExpression(node.where()->expression(), tokens);
  select.group_by = BuildList(node.list(), tokens);
  select.having = BuildExpression(node.having, tokens);
  select.qualify = BuildExpression(node.qualify, tokens);
}

syntax::Select BuildSelect(G::SelectContext& node, Tokens tokens) {
  syntax::Select select{.distinct = node.distinct != nullptr};
  for (auto* item : node.item()) {
    if (item->star != nullptr && node.from() == nullptr) {
      throw Error(ErrorCode::kSyntax, "SELECT * needs a FROM",
                  "SELECT A shows a matrix, and SELECT * FROM A lists its cells")
          .At(TokenAt(item->star, tokens).position);
    }
    auto& added = select.items.emplace_back(BuildExpression(item->expression(), tokens),
                                            BuildAlias(item->alias(), tokens));
    if (item->table != nullptr) added.alias = BuildIdentifier(*item->table, tokens);
    if (added.value) added.text = Written(*item->expression(), tokens);
  }
  if (node.from() != nullptr) AddFrom(*node.from(), tokens, select);
  return select;
}

syntax::Select::Compound BuildCompound(G::CompoundContext& node, Tokens tokens) {
  using enum syntax::SetOperator;
  const Token& op = TokenAt(node.op, tokens);
  return {op.Is("UNION")    ? kUnion
          : op.Is("EXCEPT") ? kExcept
                            : kIntersect,
          node.all != nullptr,
          node.query() != nullptr
              ? BuildSubquery(*node.query(), tokens)
              : std::make_unique<syntax::Select>(BuildSelect(*node.select(), tokens)),
          op.position};
}

// A SELECT of one expression without FROM stands for that expression.
syntax::ExpressionPtr AsExpression(G::QueryContext& node, syntax::Subquery::Use use,
                                   bool keeps_alias, Tokens tokens) {
  syntax::Select select = BuildQuery(node, tokens);
  const size_t begin = TokenAt(node.start, tokens).position;
  syntax::Expression whole{
      .begin = begin, .end = TokenAt(node.stop, tokens).end(), .position = begin};
  if (!select.is_plain() || select.items.size() > 1 || (keeps_alias && select.items[0].alias)) {
    whole.form = syntax::Subquery{std::make_unique<syntax::Select>(std::move(select)), use};
    return std::make_unique<syntax::Expression>(std::move(whole));
  }
  syntax::ExpressionPtr value = std::move(select.items[0].value);
  if (select.with.empty()) return value;
  whole = {.begin = value->begin, .end = value->end, .position = value->position};
  whole.form = syntax::With{std::move(select.with), std::move(value)};
  return std::make_unique<syntax::Expression>(std::move(whole));
}

std::vector<syntax::Binding> BuildBindings(G::WithContext& node, Tokens tokens) {
  std::vector<syntax::Binding> bindings;
  for (auto* binding : node.binding()) {
    bindings.push_back({BuildIdentifier(*binding->name(), tokens),
                        binding->query() != nullptr
                            ? AsExpression(*binding->query(), syntax::Subquery::Use::kPlain,
                                           /*keeps_alias=*/true, tokens)
                            : BuildExpression(binding->expression(), tokens)});
  }
  return bindings;
}

syntax::Window::Bound BuildBound(G::BoundContext& node, Tokens tokens) {
  using enum syntax::Window::Bound::Side;
  const Token& distance = TokenAt(node.distance, tokens);
  const Token& side = TokenAt(node.side, tokens);
  if (distance.Is("CURRENT") && side.Is("ROW")) return {};
  if (!side.IsOneOf({"PRECEDING", "FOLLOWING"})) {
    throw Error(ErrorCode::kSyntax, "a frame's end is CURRENT ROW, or is PRECEDING or FOLLOWING",
                "for example ROWS BETWEEN 2 PRECEDING AND CURRENT ROW")
        .At(side.position);
  }
  return {side.Is("PRECEDING") ? kPreceding : kFollowing,
          distance.Is("UNBOUNDED") ? nullptr : BuildLeaf(distance)};
}

syntax::Window::Frame BuildFrame(G::FrameContext& node, Tokens tokens) {
  using enum syntax::Window::Bound::Side;
  const Token& unit = TokenAt(node.unit, tokens);
  if (!unit.IsOneOf({"ROWS", "RANGE"})) {
    throw Error(ErrorCode::kSyntax, "a window has PARTITION BY, ORDER BY, and then ROWS or RANGE")
        .At(unit.position);
  }
  syntax::Window::Frame frame{unit.Is("ROWS"), BuildBound(*node.bound(0), tokens)};
  if (node.bound(1) != nullptr) frame.last = BuildBound(*node.bound(1), tokens);
  const auto& [counts_rows, first, last] = frame;
  if (first.side > last.side || (first.side == kFollowing && !first.distance) ||
      (last.side == kPreceding && !last.distance))
    throw Error(ErrorCode::kSyntax, "this frame ends before it begins").At(unit.position);
  return frame;
}

}  // namespace

syntax::ExpressionPtr BuildValue(G::ValueContext& node, syntax::Subquery::Use use, Tokens tokens) {
  return node.query() != nullptr ? AsExpression(*node.query(), use, /*keeps_alias=*/false, tokens)
                                 : BuildExpression(node.expression(), tokens);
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
  return {BuildLeaf(TokenAt(node.path, tokens)), BuildSettings(node.settings(), tokens)};
}

std::vector<syntax::SortKey> BuildOrder(G::OrderContext* node, Tokens tokens) {
  std::vector<syntax::SortKey> keys;
  if (node == nullptr) return keys;
  for (auto* key : node->key()) {
    keys.push_back({BuildExpression(key->expression(), tokens), key->descending != nullptr,
                    key->nulls != nullptr && TokenAt(key->nulls, tokens).Is("FIRST")});
  }
  return keys;
}

syntax::Window BuildWindow(G::WindowContext& node, Tokens tokens) {
  syntax::Window window{BuildList(node.list(), tokens), BuildOrder(node.order(), tokens)};
  if (node.frame() != nullptr) window.frame = BuildFrame(*node.frame(), tokens);
  return window;
}

syntax::Select BuildQuery(G::QueryContext& node, Tokens tokens) {
  syntax::Select select = BuildSelect(*node.select(), tokens);
  if (node.with() != nullptr) select.with = BuildBindings(*node.with(), tokens);
  for (auto* compound : node.compound())
    select.compounds.push_back(BuildCompound(*compound, tokens));
  select.order_by = BuildOrder(node.order(), tokens);
  select.limit = BuildExpression(node.limit, tokens);
  select.offset = BuildExpression(node.offset, tokens);
  return select;
}

syntax::SelectPtr BuildSubquery(G::QueryContext& node, Tokens tokens) {
  return std::make_unique<syntax::Select>(BuildQuery(node, tokens));
}

}  // namespace cuboid
