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
#include "server/statements/table_statements.h"

namespace cuboid {
namespace {

// The library's other names are left free, since programs older than those may use them.
bool IsReservedInLibrary(std::string_view name) {
  constexpr std::array kReserved = {"als", "gnmf", "kmeans", "lstsq", "pagerank", "pca", "svd"};
  return std::ranges::find(kReserved, Lowercase(name)) != kReserved.end();
}

std::string_view NounFor(syntax::Stored kind) {
  return kind == syntax::Stored::kTable ? "table" : "matrix";
}
std::string_view KeywordFor(syntax::Stored kind) {
  return kind == syntax::Stored::kTable ? "TABLE" : "MATRIX";
}

}  // namespace

syntax::Stored CatalogStatements::KindOf(const std::string& name) const {
  return context_.IsTable(name) ? syntax::Stored::kTable : syntax::Stored::kMatrix;
}

bool CatalogStatements::MayCreate(const auto& create, syntax::Stored kind) {
  const auto& [name, position] = create.name;
  if (!context_.IsStored(name)) return true;
  const syntax::Stored found = KindOf(name);
  if (found == kind && (create.or_replace || create.if_not_exists)) return create.or_replace;
  throw Error(ErrorCode::kName, Format("the {} {} already exists", NounFor(found), name),
              found == kind ? Format("CREATE OR REPLACE {} overwrites it", KeywordFor(kind))
                            : Format("a {} cannot take its place; DROP {} {} frees the name",
                                     NounFor(kind), KeywordFor(found), name))
      .At(position);
}

void CatalogStatements::Execute(const syntax::CreateTable& create) {
  if (!MayCreate(create, syntax::Stored::kTable)) return;
  context_.RequireWriteAccess("store a table");
  MatrixPtr table = TableStatements(context_, client_).Make(create);
  const std::string& name = create.name.text;
  if (context_.IsStored(name) && !context_.IsTable(name)) throw ChangedByCall(create.name);
  context_.Store(name, std::move(table));
  variables().erase(name);
}

void CatalogStatements::Execute(const syntax::CreateMatrix& create) {
  const std::string& name = create.name.text;
  if (!MayCreate(create, syntax::Stored::kMatrix)) return;
  context_.RequireWriteAccess("store a matrix");
  const auto* expression = std::get_if<syntax::ExpressionPtr>(&create.source);
  context_.activity().stores_upload =
      expression == nullptr || std::holds_alternative<syntax::Parameter>((*expression)->form) ||
      std::holds_alternative<syntax::Subquery>((*expression)->form);
  const Finally afterwards([&] { context_.activity().stores_upload = false; });
  const Overloaded make{
      [&](const syntax::ExpressionPtr& value) {
        const NodePtr node = Binder(context_).BindMatrix(*value, "what is stored");
        return context_.Packed(context_.MaterializeWithSchema(node));
      },
      [&](const syntax::FileClause& file) {
        return UserFile(file, context_, client_).ReadMatrix();
      },
  };
  MatrixPtr matrix = std::visit(make, create.source);
  if (context_.IsTable(name)) throw ChangedByCall(create.name);
  context_.Store(name, std::move(matrix));
  variables().erase(name);
}

void CatalogStatements::RequireOneMeaning(const std::string& name) {
  if (!variables().contains(name) || !context_.IsStored(name)) return;
  const std::string or_store =
      context_.IsTable(name)
          ? ""
          : Format(", or store it with CREATE OR REPLACE MATRIX {0} AS {0}", name);
  throw Error(ErrorCode::kName,
              Format("{} is both a variable and a stored {}", name, NounFor(KindOf(name))),
              context_.activity().in_procedure
                  ? "give the procedure's variable another name"
                  : Format("to change the stored one, first free the variable with LET {} = "
                           "NULL{}; to change the variable, give it another name",
                           name, or_store));
}

MatrixPtr CatalogStatements::Target(const std::string& name) {
  const std::optional<Value> value = context_.Lookup(name);
  if (!value) throw UnknownName(name, context_);
  if (const auto* matrix = std::get_if<MatrixPtr>(&*value)) return *matrix;
  throw Error(ErrorCode::kArgument, name + " is not a matrix");
}

void CatalogStatements::Modify(const auto& statement, std::string_view verb,
                               std::string_view preposition) {
  const std::string& name = statement.name.text;
  PointingAt(statement.name.position, [&] { RequireOneMeaning(name); });
  if (context_.IsTable(name)) {
    const int64_t rows = TableStatements(context_, client_).Change(statement);
    tally_.Add(verb, rows, "row", Format("{} {}", preposition, name));
    return;
  }
  const MatrixPtr original = PointingAt(statement.name.position, [&] { return Target(name); });
  const auto [changed, cells] = Change(MakeSource(original, name), statement, context_, client_);
  if (context_.Lookup(name) != Value(original)) throw ChangedByCall(statement.name);
  const bool is_variable = variables().contains(name);
  if (is_variable) {
    variables()[name] = changed;
  } else if (changed != original) {
    context_.Store(name, changed);
  }
  tally_.Add(verb, cells, "cell",
             Format("{} {}{}", preposition, is_variable ? "the variable " : "", name));
}

void CatalogStatements::Execute(const syntax::Insert& insert) {
  Modify(insert, "inserted", "into");
}
void CatalogStatements::Execute(const syntax::Update& update) { Modify(update, "updated", "of"); }
void CatalogStatements::Execute(const syntax::Delete& deletion) {
  Modify(deletion, "deleted", "from");
}

void CatalogStatements::RequireStored(const syntax::Identifier& name, syntax::Stored kind,
                                      std::string_view verb) {
  PointingAt(name.position, [&] { context_.RequireStored(name.text, NounFor(kind)); });
  const syntax::Stored found = KindOf(name.text);
  if (found == kind) return;
  throw Error(ErrorCode::kArgument,
              Format("{} is a {}, and not a {}", name.text, NounFor(found), NounFor(kind)),
              Format("write {} {} {}", verb, KeywordFor(found), name.text))
      .At(name.position);
}

void CatalogStatements::Execute(const syntax::Drop& drop) {
  if (drop.if_exists && !context_.IsStored(drop.name.text)) return;
  RequireStored(drop.name, drop.kind, "DROP");
  context_.Drop(drop.name.text);
}

void CatalogStatements::Execute(const syntax::Rename& rename) {
  RequireStored(rename.name, rename.kind, "ALTER");
  const auto& [name, position] = rename.new_name;
  if (context_.IsStored(name)) {
    throw Error(ErrorCode::kName, Format("the {} {} already exists", NounFor(KindOf(name)), name),
                "DROP it first; in a transaction, others see both steps as one")
        .At(position);
  }
  context_.Rename(rename.name.text, name);
  variables().erase(name);
}

void CatalogStatements::Execute(const syntax::Alter& alter) {
  RequireStored(alter.name, alter.kind, "ALTER");
  for (const syntax::Option& option : alter.options) {
    const auto& [name, position] = option.name;
    if (Lowercase(name) != "history") {
      throw Error(ErrorCode::kArgument,
                  Format("a {} has no setting named {}", NounFor(alter.kind), name),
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
