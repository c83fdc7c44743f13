#include <memory>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "parser/tree_builder.h"

namespace cuboid {
namespace {

using G = Grammar;
using StatementForm = decltype(syntax::Statement::form);

// The text around each %. A %% stands for itself.
std::vector<std::string> PiecesOf(std::string_view format) {
  std::vector<std::string> pieces(1);
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] == '%' && !format.substr(at).starts_with("%%")) {
      pieces.emplace_back();
    } else {
      pieces.back() += format[at];
      if (format[at] == '%') ++at;
    }
  }
  return pieces;
}

class StatementBuilder {
 public:
  // What encloses a statement.
  struct Place {
    bool in_statement = false;
    bool in_loop = false;
    bool in_procedure = false;
  };

  StatementBuilder(std::span<const Token> tokens, Place place) : tokens_(tokens), place_(place) {}

  syntax::Statement Build(G::StatementContext& node) const {
    return {
        Dispatch<StatementForm, G::LetContext, G::AskContext, G::CreateMatrixContext,
                 G::CopyContext, G::CreateTableContext, G::LoadContext, G::DropContext,
                 G::ForContext, G::WhileContext, G::ExitContext, G::IfContext, G::ExplainContext,
                 G::DescribeContext, G::ShowContext, G::SetContext, G::InsertContext,
                 G::UpdateContext, G::DeleteContext, G::RenameContext, G::AlterContext,
                 G::ShowVersionsContext, G::TransactionContext, G::CreateProcedureContext,
                 G::DropProcedureContext, G::CallIntoContext, G::RaiseContext, G::ReturnContext,
                 G::CancelContext, G::CheckContext, G::BackupContext, G::RestoreContext>(
            node, [this](auto& alternative) { return From(alternative); }),
        TokenOf(node.start).position};
  }

 private:
  const Token& TokenOf(const antlr4::Token* token) const { return tokens_[token->getTokenIndex()]; }
  syntax::Identifier Name(const G::NameContext* node) const {
    return BuildIdentifier(*node, tokens_);
  }
  syntax::ExpressionPtr Value(G::ExpressionContext* node) const {
    return BuildExpression(node, tokens_);
  }
  syntax::ExpressionPtr Where(G::WhereContext* node) const {
    return node != nullptr ? Value(node->expression()) : nullptr;
  }
  syntax::FileClause File(G::FileContext* node) const { return BuildFile(*node, tokens_); }

  StatementBuilder Inside(bool loop = false) const {
    return {tokens_, {true, place_.in_loop || loop, place_.in_procedure}};
  }

  syntax::Body Body(G::BodyContext* node, bool loop = false) const {
    syntax::Body body;
    if (node == nullptr) return body;
    for (auto* statement : node->statement()) body.push_back(Inside(loop).Build(*statement));
    return body;
  }
  syntax::Body Loop(G::LoopContext* node) const { return Body(node->body(), /*loop=*/true); }

  syntax::Stored Kind(const antlr4::Token* kind) const {
    return TokenOf(kind).Is("TABLE") ? syntax::Stored::kTable : syntax::Stored::kMatrix;
  }

  template <typename Create>
  Create Heading(auto& node, std::string_view noun) const {
    if (node.replace != nullptr && node.guard != nullptr) {
      throw Error(ErrorCode::kSyntax, "OR REPLACE and IF NOT EXISTS contradict each other",
                  Format("OR REPLACE overwrites an existing {}, and IF NOT EXISTS keeps it", noun))
          .At(TokenOf(node.guard).position);
    }
    return {.name = Name(node.name()),
            .or_replace = node.replace != nullptr,
            .if_not_exists = node.guard != nullptr};
  }

  syntax::CreateMatrix From(G::CreateMatrixContext& node) const {
    auto create = Heading<syntax::CreateMatrix>(node, "matrix");
    if (node.file() != nullptr) {
      create.source = File(node.file());
    } else {
      create.source = BuildValue(*node.value(), syntax::Subquery::Use::kMatrix, tokens_);
    }
    return create;
  }

  syntax::CreateTable From(G::CreateTableContext& node) const {
    auto create = Heading<syntax::CreateTable>(node, "table");
    std::vector<syntax::Identifier> names;
    for (auto* column : node.field())
      create.columns.push_back(
          {names.emplace_back(Name(column->name())), Name(column->type()->name())});
    RequireDistinct(names);
    G::ContentsContext* contents = node.contents();
    if (contents == nullptr) return create;
    if (contents->file() != nullptr) {
      create.source = File(contents->file());
    } else {
      create.source = BuildSubquery(*contents->query(), tokens_);
    }
    return create;
  }

  syntax::Copy From(G::CopyContext& node) const {
    if (node.query() != nullptr) return {BuildQuery(*node.query(), tokens_), File(node.file())};
    syntax::Copy copy{.target = File(node.file())};
    antlr4::ParserRuleContext* value = node.asOf();
    if (value == nullptr) value = node.expression();
    copy.source.items.emplace_back(node.name() != nullptr ? BuildLeaf(TokenOf(node.name()->start))
                                                          : BuildExpression(value, tokens_));
    return copy;
  }

  syntax::Insert From(G::LoadContext& node) const {
    return {.name = Name(node.name()), .source = File(node.file())};
  }

  syntax::Insert From(G::InsertContext& node) const {
    syntax::Insert insert{Name(node.name()), Names(node.names())};
    if (node.file() != nullptr) insert.source = File(node.file());
    if (node.query() != nullptr) insert.source = BuildSubquery(*node.query(), tokens_);
    for (auto* tuple : node.tuple())
      std::get<0>(insert.source).push_back(BuildList(tuple->list(), tokens_));
    return insert;
  }

  syntax::Update From(G::UpdateContext& node) const {
    syntax::Update update{Name(node.name()), BuildOptions(node.option(), tokens_),
                          Where(node.where())};
    std::vector<syntax::Identifier> names;
    names.reserve(update.assignments.size());
    for (const syntax::Option& assignment : update.assignments) names.push_back(assignment.name);
    RequireDistinct(names);
    return update;
  }

  syntax::Delete From(G::DeleteContext& node) const {
    return {Name(node.name()), Where(node.where())};
  }

  syntax::Rename From(G::RenameContext& node) const {
    return {Kind(node.kind), Name(node.old), Name(node.fresh)};
  }

  syntax::Alter From(G::AlterContext& node) const {
    return {Kind(node.kind), Name(node.name()), BuildOptions(node.option(), tokens_)};
  }

  syntax::Transaction From(G::TransactionContext& node) const {
    using enum syntax::Transaction::Verb;
    const Token& verb = TokenOf(node.verb);
    if (place_.in_statement) {
      throw Error(ErrorCode::kSyntax,
                  "BEGIN, COMMIT and ROLLBACK cannot stand inside another statement",
                  "a statement takes effect entirely or not at all, with everything inside it")
          .At(verb.position);
    }
    if (verb.Is("BEGIN")) return {kBegin};
    return {verb.Is("COMMIT") ? kCommit : kRollback};
  }

  syntax::Drop From(G::DropContext& node) const {
    return {Kind(node.kind), Name(node.name()), node.guard != nullptr};
  }

  syntax::Let From(G::LetContext& node) const {
    return {Name(node.name()), BuildValue(*node.value(), syntax::Subquery::Use::kPlain, tokens_)};
  }

  syntax::For From(G::ForContext& node) const {
    return {Name(node.name()), Value(node.first), Value(node.last), Loop(node.loop())};
  }

  syntax::While From(G::WhileContext& node) const {
    return {Value(node.expression()), Loop(node.loop())};
  }

  syntax::Exit From(G::ExitContext& node) const {
    if (!place_.in_loop) {
      throw Error(ErrorCode::kSyntax, "EXIT is only allowed inside a loop")
          .At(TokenOf(node.start).position);
    }
    return {Value(node.expression())};
  }

  syntax::If From(G::IfContext& node) const {
    syntax::If choice;
    for (auto* branch : node.branch()) {
      choice.branches.push_back({Value(branch->expression()), Body(branch->body())});
    }
    choice.otherwise = Body(node.body());
    return choice;
  }

  syntax::Select From(G::AskContext& node) const { return BuildQuery(*node.query(), tokens_); }

  std::vector<syntax::Identifier> Names(G::NamesContext* node) const {
    return BuildNames(node, tokens_);
  }

  syntax::CreateProcedure From(G::CreateProcedureContext& node) const {
    if (place_.in_statement) {
      throw Error(ErrorCode::kSyntax, "CREATE PROCEDURE cannot stand inside another statement")
          .At(TokenOf(node.start).position);
    }
    syntax::CreateProcedure create{
        .name = Name(node.name()),
        .or_replace = node.replace != nullptr,
        .results = Names(node.names()),
        .body = StatementBuilder(tokens_, {.in_procedure = true}).Body(node.body()),
        .text = Written(node, tokens_)};
    std::vector<syntax::Identifier> names;
    for (auto* parameter : node.parameter()) {
      create.parameters.push_back(
          {names.emplace_back(Name(parameter->name())), Value(parameter->expression())});
    }
    RequireDistinct(names);
    return create;
  }

  syntax::DropProcedure From(G::DropProcedureContext& node) const {
    return {Name(node.name()), node.guard != nullptr};
  }

  syntax::CallInto From(G::CallIntoContext& node) const {
    syntax::ExpressionPtr call = BuildExpression(node.call(), tokens_);
    if (!std::holds_alternative<syntax::Call>(call->form))
      throw Error(ErrorCode::kSyntax, "CALL takes a procedure, not a query").At(call->position);
    return {std::move(call), Names(node.names())};
  }

  syntax::Raise From(G::RaiseContext& node) const {
    const Token& format = TokenOf(node.STRING()->getSymbol());
    syntax::Raise raise{TokenOf(node.level).Is("EXCEPTION"), PiecesOf(format.Content())};
    for (auto* value : node.expression()) raise.values.push_back(Value(value));
    if (raise.values.size() + 1 == raise.pieces.size()) return raise;
    throw Error(ErrorCode::kSyntax,
                Format("the message has room for {}, and is given {}",
                       Counted(std::ssize(raise.pieces) - 1, "value"), raise.values.size()),
                "each % stands for a value, and %% for a percent sign")
        .At(format.position);
  }

  syntax::Return From(G::ReturnContext& node) const {
    if (place_.in_procedure) return {};
    throw Error(ErrorCode::kSyntax, "RETURN is only allowed inside a procedure")
        .At(TokenOf(node.start).position);
  }

  syntax::Explain From(G::ExplainContext& node) const {
    return {node.analyze != nullptr,
            std::make_unique<syntax::Statement>(Inside().Build(*node.statement()))};
  }

  syntax::Describe From(G::DescribeContext& node) const { return {Name(node.name())}; }
  syntax::Show From(G::ShowContext& node) const { return {Name(node.name())}; }
  syntax::ShowVersions From(G::ShowVersionsContext& node) const { return {Name(node.name())}; }
  syntax::Cancel From(G::CancelContext& node) const { return {Value(node.expression())}; }
  syntax::Check From(G::CheckContext& /*node*/) const { return {}; }
  syntax::Backup From(G::BackupContext& node) const { return {File(node.file())}; }
  syntax::Restore From(G::RestoreContext& node) const { return {File(node.file())}; }

  syntax::Set From(G::SetContext& node) const {
    return {{Name(node.name()), Value(node.expression())}};
  }

  std::span<const Token> tokens_;
  Place place_;
};

}  // namespace

void RequireDistinct(std::span<const syntax::Identifier> names) {
  std::set<std::string> seen;
  for (const auto& [text, position] : names) {
    if (!seen.insert(text).second)
      throw Error(ErrorCode::kSyntax, Format("the name {} is given twice", text)).At(position);
  }
}

std::vector<syntax::Identifier> BuildNames(Grammar::NamesContext* node,
                                           std::span<const Token> tokens) {
  std::vector<syntax::Identifier> names;
  if (node == nullptr) return names;
  for (auto* name : node->name()) names.push_back(BuildIdentifier(*name, tokens));
  RequireDistinct(names);
  return names;
}

syntax::Statement BuildStatement(Grammar::StatementContext& node, std::span<const Token> tokens) {
  return StatementBuilder(tokens, {}).Build(node);
}

}  // namespace cuboid
