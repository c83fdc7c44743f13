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

void RequireDistinct(std::span<const syntax::Identifier> names) {
  std::set<std::string> seen;
  for (const auto& [text, position] : names) {
    if (!seen.insert(text).second)
      throw Error(ErrorCode::kSyntax, Format("the name {} is given twice", text)).At(position);
  }
}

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
    return {Dispatch<StatementForm, G::LetContext, G::SelectContext, G::CreateMatrixContext,
                     G::CopyContext, G::DropMatrixContext, G::ForContext, G::WhileContext,
                     G::ExitContext, G::IfContext, G::ExplainContext, G::DescribeContext,
                     G::ShowContext, G::SetContext, G::InsertContext, G::UpdateContext,
                     G::DeleteContext, G::RenameContext, G::AlterMatrixContext,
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

  syntax::CreateMatrix From(G::CreateMatrixContext& node) const {
    syntax::CreateMatrix create{.name = Name(node.name()),
                                .or_replace = node.replace != nullptr,
                                .if_not_exists = node.guard != nullptr};
    if (create.or_replace && create.if_not_exists) {
      throw Error(ErrorCode::kSyntax, "OR REPLACE and IF NOT EXISTS contradict each other",
                  "OR REPLACE overwrites an existing matrix, and IF NOT EXISTS keeps it")
          .At(TokenOf(node.guard).position);
    }
    if (node.file() != nullptr) {
      create.source = File(node.file());
    } else {
      create.source = BuildValue(*node.value(), tokens_);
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

  syntax::Insert From(G::InsertContext& node) const {
    if (node.file() != nullptr) return {Name(node.name()), File(node.file())};
    std::vector<syntax::Insert::Cell> cells;
    for (auto* cell : node.cell()) {
      cells.push_back(
          {Value(cell->expression(0)), Value(cell->expression(1)), Value(cell->expression(2))});
    }
    return {Name(node.name()), std::move(cells)};
  }

  syntax::Update From(G::UpdateContext& node) const {
    if (const syntax::Identifier column = Name(node.option()->name()); column.text != "value") {
      throw Error(ErrorCode::kSyntax, "UPDATE can only set value, not " + column.text,
                  "to move a cell, DELETE it and INSERT it")
          .At(column.position);
    }
    return {Name(node.name()), Value(node.option()->expression()), Where(node.where())};
  }

  syntax::Delete From(G::DeleteContext& node) const {
    return {Name(node.name()), Where(node.where())};
  }

  syntax::Rename From(G::RenameContext& node) const { return {Name(node.old), Name(node.fresh)}; }

  syntax::AlterMatrix From(G::AlterMatrixContext& node) const {
    return {Name(node.name()), BuildOptions(node.option(), tokens_)};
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

  syntax::DropMatrix From(G::DropMatrixContext& node) const {
    return {Name(node.name()), node.guard != nullptr};
  }

  syntax::Let From(G::LetContext& node) const {
    return {Name(node.name()), BuildValue(*node.value(), tokens_)};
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

  syntax::Select From(G::SelectContext& node) const { return BuildQuery(*node.query(), tokens_); }

  std::vector<syntax::Identifier> Names(G::NamesContext* node) const {
    std::vector<syntax::Identifier> names;
    if (node == nullptr) return names;
    for (auto* name : node->name()) names.push_back(Name(name));
    RequireDistinct(names);
    return names;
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
    return {BuildExpression(node.call(), tokens_), Names(node.names())};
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

syntax::Statement BuildStatement(Grammar::StatementContext& node, std::span<const Token> tokens) {
  return StatementBuilder(tokens, {}).Build(node);
}

}  // namespace cuboid
