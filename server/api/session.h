#pragma once

#include <optional>
#include <string_view>

#include "core/base/error.h"
#include "parser/script.h"
#include "server/changes/change_tally.h"
#include "server/session/client_port.h"
#include "server/session/statement_context.h"

namespace cuboid {

// One connection's scripts, variables and settings.
class Session {
 public:
  struct Failure {
    Error error;
    std::optional<SourceLocation> location;
  };

  // What an editor can complete. Each list is sorted.
  struct Words {
    std::vector<std::string> keywords, functions, procedures, names, settings;
  };

  // `client_gone` throws once the client has cancelled or vanished.
  Session(Database& database, ClientPort& client, CancellationPoint client_gone, bool read_only)
      : database_(database),
        client_(client),
        client_gone_(std::move(client_gone)),
        state_{.read_only = read_only} {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // Has it say, once it has stored something, that this will be gone.
  void WarnOfTemporaryDatabase() { owes_warning_ = true; }

  // Runs the statements that this piece of a script completes. The first failure ends the script.
  std::optional<Failure> Execute(std::string_view text, bool more, Parameters parameters);

  // Whether the script so far ends inside a statement.
  bool unfinished() const { return script_.unfinished(); }
  bool in_transaction() const { return state_.transaction.has_value(); }

  Words KnownWords();

 private:
  // Refuses what cannot follow an error. COMMIT and ROLLBACK end it whether or not they succeed.
  void CheckTransaction(const syntax::Statement& next);
  ChangeTally Run(const StatementText& statement, Parameters& parameters);
  ChangeTally Run(const StatementText& statement, Parameters& parameters, RunningQuery& query);

  Database& database_;
  ClientPort& client_;
  CancellationPoint client_gone_;
  Script script_;
  SessionState state_;
  bool owes_warning_ = false;
};

}  // namespace cuboid
