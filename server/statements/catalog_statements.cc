#include "server/statements/catalog_statements.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/base/error.h"
#include "core/base/finally.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/binder.h"
#include "optimizer/expr/algebra.h"
#include "server/catalog/history_text.h"
#include "server/changes/changes.h"
#include "server/session/user_file.h"

namespace cuboid {
namespace {

// The library's other names are left free, since programs older than those may use them.
bool IsReservedInLibrary(std::string_view name) {
  constexpr std::array kReserved = {"als", "gnmf", "kmeans", "lstsq", "pagerank", "pca", "svd"};
  return std::ranges::find(kReserved, Lowercase(name)) != kReserved.end();
}

}  // namespace

void CatalogStatements::Execute(const syntax::CreateMatrix& create) {
  const std::string& name = create.name.text;
  if (context_.IsStored(name) && !create.or_replace) {
    if (create.if_not_exists) return;
    throw Error(ErrorCode::kName, Format("the matrix {} already exists", name),
                "CREATE OR REPLACE MATRIX overwrites it")
        .At(create.name.position);
  }
  context_.RequireWriteAccess("store a matrix");
  const auto* expression = std::get_if<syntax::ExpressionPtr>(&create.source);
  context_.activity().stores_upload =
      expression == nullptr || std::holds_alternative<syntax::Parameter>((*expression)->form);
  const Finally afterwards([&] { context_.activity().stores_upload = false; });
  const Overloaded make{
      [&](const syntax::ExpressionPtr& value) {
        const NodePtr node = Binder(context_).Bind(*value).Numeric("what is stored");
        return context_.Packed(context_.MaterializeWithSchema(node));
      },
      [&](const syntax::FileClause& file) {
        return UserFile(file, context_, client_).ReadMatrix();
      },
  };
  context_.Store(name, std::visit(make, create.source));
  variables().erase(name);
}

MatrixPtr CatalogStatements::Target(const std::string& name) {
  if (variables().contains(name) && context_.IsStored(name)) {
    throw Error(ErrorCode::kName, name + " is both a variable and a stored matrix",
                context_.activity().in_procedure
                    ? "give the procedure's variable another name"
                    : Format("to change the stored one, first free the variable with LET {0} = "
                             "NULL, or store it with CREATE OR REPLACE MATRIX {0} AS {0}; to "
                             "change the variable, give it another name",
                             name));
  }
  const std::optional<Value> value = context_.Lookup(name);
  if (!value) throw UnknownName(name, context_);
  if (const auto* matrix = std::get_if<MatrixPtr>(&*value)) return *matrix;
  throw Error(ErrorCode::kArgument, name + " is not a matrix");
}

void CatalogStatements::Modify(const auto& statement, std::string_view verb,
                               std::string_view preposition) {
  const std::string& name = statement.name.text;
  const MatrixPtr original = PointingAt(statement.name.position, [&] { return Target(name); });
  const auto [changed, cells] = Change(MakeSource(original, name), statement, context_, client_);
  if (context_.Lookup(name) != Value(original)) {
    throw Error(ErrorCode::kConflict,
                Format("a procedure that this statement calls has changed {} too", name),
                "call it first, with LET")
        .At(statement.name.position);
  }
  const bool is_variable = variables().contains(name);
  if (is_variable) {
    variables()[name] = changed;
  } else if (changed != original) {
    context_.Store(name, changed);
  }
  tally_.Add(verb, Format("{} {}{}", preposition, is_variable ? "the variable " : "", name), cells);
}

void CatalogStatements::Execute(const syntax::Insert& insert) {
  Modify(insert, "inserted", "into");
}
void CatalogStatements::Execute(const syntax::Update& update) { Modify(update, "updated", "of"); }
void CatalogStatements::Execute(const syntax::Delete& deletion) {
  Modify(deletion, "deleted", "from");
}

void CatalogStatements::RequireStored(const syntax::Identifier& name) {
  PointingAt(name.position, [&] { context_.RequireStored(name.text); });
}

void CatalogStatements::Execute(const syntax::Drop& drop) {
  if (drop.if_exists && !context_.IsStored(drop.name.text)) return;
  RequireStored(drop.name);
  context_.Drop(drop.name.text);
}

void CatalogStatements::Execute(const syntax::Rename& rename) {
  RequireStored(rename.name);
  const auto& [name, position] = rename.new_name;
  if (context_.IsStored(name)) {
    throw Error(ErrorCode::kName, Format("the matrix {} already exists", name),
                "DROP it first; in a transaction, others see both steps as one")
        .At(position);
  }
  context_.Rename(rename.name.text, name);
  variables().erase(name);
}

void CatalogStatements::Execute(const syntax::Alter& alter) {
  RequireStored(alter.name);
  for (const syntax::Option& option : alter.options) {
    const auto& [name, position] = option.name;
    if (Lowercase(name) != "history") {
      throw Error(ErrorCode::kArgument, "a matrix has no setting named " + name,
                  "its only one is history")
          .At(position);
    }
    if (&option != &alter.options.front())
      throw Error(ErrorCode::kArgument, "history is given twice").At(position);
    const std::string text = SpelledOption(option, context_);
    context_.SetRetention(alter.name.text,
                          PointingAt(option.value->begin, [&] { return ParseRetention(text); }));
  }
}

void CatalogStatements::Execute(const syntax::Transaction& control) {
  using Verb = syntax::Transaction::Verb;
  const bool open = context_.state().transaction.has_value();
  if (control.verb == Verb::kBegin) {
    if (open) throw Error(ErrorCode::kArgument, "a transaction has already begun");
    context_.BeginTransaction();
  } else {
    if (!open)
      throw Error(ErrorCode::kArgument, "there is no transaction to end",
                  "without BEGIN, each statement takes effect by itself");
    context_.EndTransaction(/*keep_changes=*/control.verb == Verb::kCommit);
  }
}

void CatalogStatements::Execute(const syntax::CreateProcedure& create) {
  const auto& [name, position] = create.name;
  const ProcedurePtr found = context_.FindProcedure(name);
  const bool exists = found && !found->in_library();
  if (!exists && (IsReserved(name) || IsReservedInLibrary(name))) {
    throw Error(ErrorCode::kName, name + " is built in", "give yours another name").At(position);
  }
  if (exists && !create.or_replace) {
    throw Error(ErrorCode::kName, Format("the procedure {} already exists", name),
                "CREATE OR REPLACE PROCEDURE overwrites it")
        .At(position);
  }
  context_.StoreProcedure(name, std::make_shared<const Procedure>(create.text));
}

void CatalogStatements::Execute(const syntax::DropProcedure& drop) {
  const auto& [name, position] = drop.name;
  const ProcedurePtr existing = context_.FindProcedure(name);
  if (existing && existing->in_library()) {
    if (drop.if_exists && !IsReservedInLibrary(name)) return;
    throw Error(ErrorCode::kName, name + " is built in").At(position);
  }
  if (!existing && !drop.if_exists)
    throw UnknownCallee(name, "stored procedure", context_).At(position);
  if (existing) context_.StoreProcedure(name, nullptr);
}

}  // namespace cuboid
