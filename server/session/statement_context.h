#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/cancellation.h"
#include "core/data/matrix_source.h"
#include "optimizer/expr/bind_context.h"
#include "server/session/database.h"
#include "server/session/query_driver.h"

#include "optimizer/bind/bound_value.h"
#include "server/execution/settings.h"

namespace cuboid {

struct ParameterValue {
  Value value;
  // Set for a matrix that the client holds, until its first use.
  std::function<std::unique_ptr<MatrixSource>()> open;
  std::optional<int64_t> long_integer;
};
using Parameters = std::map<std::string, ParameterValue>;

// From BEGIN on: the stored matrices as they were then, and the changes since.
struct Transaction {
  MatrixStore::Snapshot snapshot;
  MatrixStore::Changes changes;
  bool failed = false;  // then it can only be rolled back
};

// What lasts from one statement of a connection to the next.
struct SessionState {
  std::map<std::string, Value> variables;
  Settings settings;
  std::optional<Transaction> transaction;
  bool read_only = false;
};

// The world of one top-level statement: a snapshot of the stored matrices, a copy of the session's
// state, and the changes to both. Nobody else sees those before `Commit`, so a statement that
// fails, even a loop, has changed nothing.
class StatementContext final : public BindContext {
 public:
  // The references must outlive it. `turn` is that of a matrix which the statement will change.
  StatementContext(Database& database, SessionState state, Parameters& parameters,
                   CancellationPoint cancellation, WriteTurns::Turn turn = nullptr);

  StatementContext(const StatementContext&) = delete;
  StatementContext& operator=(const StatementContext&) = delete;

  // Inside a transaction the changes only move to that.
  SessionState Commit() &&;
  void BeginTransaction() { state_.transaction = {snapshot_}; }
  void EndTransaction(bool keep_changes);

  Database& database() const { return database_; }
  SessionState& state() { return state_; }

  // The stored matrices as this statement sees them. Listing them needs no worker.
  std::map<std::string, CatalogEntry> StoredEntries() const;
  bool IsStored(const std::string& name) const;
  // Even if a variable hides it.
  MatrixPtr Stored(const std::string& name) const;
  // Null drops it.
  void Store(const std::string& name, MatrixPtr matrix);
  // Throws if the connection may only read. `what` is "store a matrix", say.
  void RequireWriteAccess(std::string_view what) const;

  // By their names in lower case: the stored ones, and the library's but for its helpers.
  std::map<std::string, ProcedurePtr> Procedures() const;
  // In any case. Null if there is none. The library sees all of itself, and nothing else.
  ProcedurePtr FindProcedure(const std::string& name) const;
  // Null drops it.
  void StoreProcedure(const std::string& name, ProcedurePtr procedure);

  // What the interpreter is in the middle of.
  struct Activity {
    bool in_procedure = false;
    bool in_library = false;
    bool stores_upload = false;  // just as it arrives from a client or a file
    std::function<std::optional<Value>(const syntax::Call&, Binder&)> call_function;
  };
  Activity& activity() { return activity_; }
  // Computes it, if it is a number or a matrix.
  Value Evaluate(const BoundValue& term);

  QueryDriver& driver() { return driver_; }
  MatrixPtr Materialize(const NodePtr& expression) {
    return driver_.Materialize({&expression, 1}).front();
  }
  // The same, with the schema that it inherits: what a variable or a stored name is given.
  MatrixPtr MaterializeWithSchema(const NodePtr& expression);
  MatrixPtr WithSchema(const MatrixPtr& matrix, const TripletSchema& schema);

  // A matrix like this one, whose blocks can be named and read even if a worker fails.
  MatrixPtr EnsureReplicated(const MatrixPtr& matrix);
  // Likewise for what `make` puts on the workers. It is called again if one of them fails
  // meanwhile.
  MatrixPtr Receive(const std::function<MatrixPtr(const PlanContext&, const Attempt&)>& make);

  std::optional<Value> Lookup(const std::string& name) override;
  std::vector<std::string> Names() override;
  std::optional<Value> Parameter(const std::string& name) override;
  std::optional<int64_t> LongInteger(const std::string& parameter) const override;
  double Compute(const NodePtr& number) override;
  std::unique_ptr<MatrixSource> Download(const NodePtr& expression) override;
  MatrixPtr Upload(MatrixSource& source) override;
  std::shared_ptr<const Labels> FetchLabels(const LabelSet& labels) override;
  LabelSetPtr StoreLabels(const Labels& labels) override;
  NodePtr MaterializeNow(const NodePtr& expression) override;
  bool only_plans() const override { return driver_.only_plans(); }
  PlanContext Resources() override { return driver_.ContextOn(driver_.Workers()); }
  std::vector<std::string> ProcedureNames() override;
  std::optional<Value> CallProcedure(const syntax::Call& call, Binder& binder) override {
    return activity_.call_function(call, binder);
  }
  void CheckCancelled() const override { cancellation_(); }
  uint64_t FreshSeed() override;

 private:
  std::vector<MatrixPtr> VisibleMatrices() const;
  // The variables and the changes.
  void ForEachUnstored(const std::function<void(MatrixPtr&)>& visit);

  Database& database_;
  SessionState state_;
  Parameters& parameters_;
  CancellationPoint cancellation_;
  WriteTurns::Turn turn_;
  MatrixStore::Snapshot snapshot_;
  MatrixStore::Changes changes_;

  QueryDriver driver_;
  Activity activity_;
  std::map<LabelHash, std::shared_ptr<const Labels>> fetched_labels_;
};

}  // namespace cuboid
