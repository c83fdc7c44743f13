#pragma once

#include "parser/syntax.h"
#include "server/changes/change_tally.h"
#include "server/session/client_port.h"
#include "server/session/statement_context.h"

namespace cuboid {

// The statements that change what the database holds.
class CatalogStatements {
 public:
  // The references must outlive it.
  CatalogStatements(StatementContext& context, ClientPort& client, ChangeTally& tally)
      : context_(context), client_(client), tally_(tally) {}

  void Execute(const syntax::CreateMatrix& create);
  void Execute(const syntax::CreateTable& create);
  void Execute(const syntax::Insert& insert);
  void Execute(const syntax::Update& update);
  void Execute(const syntax::Delete& deletion);
  void Execute(const syntax::Drop& drop);
  void Execute(const syntax::Rename& rename);
  void Execute(const syntax::Alter& alter);
  void Execute(const syntax::Transaction& control);
  void Execute(const syntax::CreateProcedure& create);
  void Execute(const syntax::DropProcedure& drop);

 private:
  std::map<std::string, Value>& variables() { return context_.state().variables; }
  // Whether a CREATE goes on. Throws if the name is taken, and the statement does not allow that.
  bool MayCreate(const auto& create, syntax::Stored kind);
  // Changes a variable, a stored matrix or a table. The words are for the tally.
  void Modify(const auto& statement, std::string_view verb, std::string_view preposition);
  void RequireOneMeaning(const std::string& name);
  // The matrix that a change is about.
  MatrixPtr Target(const std::string& name);
  syntax::Stored KindOf(const std::string& name) const;
  // `verb` is the statement's first word.
  void RequireStored(const syntax::Identifier& name, syntax::Stored kind, std::string_view verb);

  StatementContext& context_;
  ClientPort& client_;
  ChangeTally& tally_;
};

}  // namespace cuboid
