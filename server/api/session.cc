#include "server/api/session.h"

#include <algorithm>

#include "core/base/finally.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/functions.h"
#include "optimizer/query/sql_functions.h"
#include "parser/parser.h"
#include "server/cluster/timeout.h"
#include "server/statements/interpreter.h"

namespace cuboid {
namespace {

constexpr size_t kListedStatementBytes = 200;

// A frozen worker must not hold up the news that a statement or a connection has ended.
constexpr double kPatienceSeconds = 0.5;

// A lone INSERT, UPDATE or DELETE waits for its matrix or table before it looks at it, so it cannot
// conflict.
WriteTurns::Turn TurnFor(const syntax::Statement& statement, const SessionState& state,
                         MatrixStore& store, const CancellationPoint& cancellation) {
  const auto await = [&]<typename Form>(const Form& form) -> WriteTurns::Turn {
    if constexpr (OneOf<Form, syntax::Insert, syntax::Update, syntax::Delete>) {
      if (!state.transaction && !state.read_only && !state.variables.contains(form.name.text))
        return store.AwaitTurn(form.name.text, cancellation);
    }
    return nullptr;
  };
  return std::visit(await, statement.form);
}

}  // namespace

Session::~Session() {
  state_ = {};
  database_.membership().CollectGarbage(Within(kPatienceSeconds));
}

std::optional<Session::Failure> Session::Execute(std::string_view text, bool more,
                                                 Parameters parameters) {
  std::optional<Failure> failure;
  std::optional<StatementText> statement;
  try {
    script_.Append(text);
    if (!more) script_.Close();
    while ((statement = script_.Next())) {
      Run(*statement, parameters).Report(client_);
      database_.membership().CollectLargeGarbage(client_gone_);
      if (owes_warning_ && !database_.matrices().Current()->empty()) {
        owes_warning_ = false;
        client_.SendNotice(
            "warning: this database is temporary, so what is stored will be gone at the end; "
            "--data DIR keeps it");
      }
    }
  } catch (const std::exception&) {
    failure = {CurrentError()};
    if (state_.transaction)
      state_.transaction = {state_.transaction->snapshot, {}, /*failed=*/true};
    if (const auto position = failure->error.position())
      failure->location = statement->Locate(*position);
  }
  parameters.clear();
  database_.membership().CollectLargeGarbage(Within(kPatienceSeconds));
  if (failure || !more) script_ = {};
  return failure;
}

Session::Words Session::KnownWords() {
  Parameters none;
  StatementContext context(database_, state_, none, client_gone_);
  Words words{.keywords = Keywords(), .names = context.Names()};
  for (const Function& function : AllFunctions()) words.functions.push_back(function.name);
  std::ranges::move(SqlFunctionNames(), std::back_inserter(words.functions));
  words.procedures = context.ProcedureNames();
  for (const auto& [name, value] : state_.settings.List()) words.settings.push_back(name);
  for (std::vector<std::string>* list :
       {&words.functions, &words.procedures, &words.names, &words.settings}) {
    std::ranges::sort(*list);
    list->erase(std::ranges::unique(*list).begin(), list->end());
  }
  return words;
}

void Session::CheckTransaction(const syntax::Statement& next) {
  using Verb = syntax::Transaction::Verb;
  if (!state_.transaction) return;
  const bool failed = state_.transaction->failed;
  const auto* control = std::get_if<syntax::Transaction>(&next.form);
  if (control == nullptr || control->verb == Verb::kBegin) {
    if (failed)
      throw Error(ErrorCode::kArgument, "an earlier error has ended this transaction",
                  "ROLLBACK to go on");
    return;
  }
  state_.transaction.reset();
  if (failed && control->verb == Verb::kCommit) {
    throw Error(ErrorCode::kArgument,
                "the transaction was rolled back, because of an earlier error");
  }
}

ChangeTally Session::Run(const StatementText& statement, Parameters& parameters) {
  QueryList::Entry listed(database_.queries(), Abridged(statement.text, kListedStatementBytes));
  try {
    return Run(statement, parameters, listed.query());
  } catch (const std::exception&) {
    listed.Fail(CurrentError());
    throw;
  }
}

ChangeTally Session::Run(const StatementText& statement, Parameters& parameters,
                         RunningQuery& query) {
  database_.RequireCurrentCatalog();
  const syntax::Statement parsed = ParseStatement(statement.text);
  // A timeout too short for anything must not stop the SET that lifts it.
  const double timeout =
      std::holds_alternative<syntax::Set>(parsed.form) ? 0 : state_.settings.timeout_seconds;

  const CancellationPoint watch = [&] {
    client_gone_();
    if (query.cancelled) throw Error(ErrorCode::kCancelled, "the statement was stopped by CANCEL");
  };
  const CancellationPoint cancellation = WithTimeout(watch, timeout);
  client_.WaitUnless(cancellation);
  const Finally unwatch([&] { client_.WaitUnless(client_gone_); });
  const CancellationPoint point = [&] {
    cancellation();
    client_.OfferProgress(query.progress);
  };
  StatementContext context(database_, state_, parameters, point,
                           TurnFor(parsed, state_, database_.matrices(), point));
  context.set_text(statement.text);
  PointingAt(parsed.position, [&] { CheckTransaction(parsed); });
  ChangeTally tally = Interpret(parsed, context, client_, query.progress);
  state_ = PointingAt(parsed.position, [&] { return std::move(context).Commit(); });
  return tally;
}

}  // namespace cuboid
