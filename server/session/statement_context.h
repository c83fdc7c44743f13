#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/cancellation.h"
#include "core/data/matrix_source.h"
#include "optimizer/expr/bind_context.h"
#include "server/session/database.h"
#include "server/session/query_driver.h"
#include "server/transfer/table_writer.h"

#include "optimizer/bind/bound_value.h"
#include "server/execution/settings.h"

namespace cuboid {

struct ParameterValue {
  Value value;
  // Set for a matrix that the client holds, until its first use.
  std::function<std::unique_ptr<MatrixSource>()> open;
  std::optional<int64_t> long_integer;
  std::optional<Column::Type> type;  // if the client says so
  // Set if the client holds it as a list too, or only as one.
  std::function<std::vector<Datum>()> list;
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
  const CancellationPoint& cancellation() const { return cancellation_; }

  // The stored matrices and tables as this statement sees them. Listing them needs no worker.
  std::map<std::string, CatalogEntry> StoredEntries() const;
  bool IsStored(const std::string& name) const;
  // `noun` is what the statement takes it for.
  void RequireStored(const std::string& name, std::string_view noun = "matrix");
  // These are about a name that is stored, even if a variable hides it.
  CatalogEntry StoredEntry(const std::string& name) const;
  MatrixPtr Stored(const std::string& name) const;
  // As it was then, and that version's number. Throws if it is not kept.
  std::pair<int64_t, MatrixPtr> StoredAt(const std::string& name, const Moment& moment);
  // With the version that the statement or the transaction is making, if it is. With `now`, as they
  // would be if that were committed then.
  Timeline TimelineOf(const std::string& name, std::optional<Timestamp> now = {}) const;
  Retention RetentionOf(const std::string& name) const;

  // The text of the statement, for the versions that it makes. It must outlive this.
  void set_text(std::string_view text) { text_ = text; }
  // As the name's next version, or its first.
  void Store(const std::string& name, MatrixPtr matrix);
  void Drop(const std::string& name);
  void Rename(const std::string& name, const std::string& new_name);
  void SetRetention(const std::string& name, const Retention& retention);
  // These versions take the place of any that the name has.
  void Restore(const std::string& name, Timeline drafts);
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
    std::function<std::unique_ptr<TableSource>(const syntax::Select&, const Binder&, RowsNeeded)>
        run_query;
    std::function<void(const std::string&)> send_notice;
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
  // The matrix in packed blocks, as it should be stored. Results are not packed unless asked for.
  MatrixPtr Packed(const MatrixPtr& matrix);

  // A matrix like this one, whose blocks can be named and read even if a worker fails.
  MatrixPtr EnsureReplicated(const MatrixPtr& matrix);
  // Likewise for what `make` puts on the workers. It is called again if one of them fails
  // meanwhile.
  MatrixPtr Receive(const std::function<MatrixPtr(const PlanContext&, const Attempt&)>& make);

  // `name` is for errors. A table that is `to_be_stored` follows the setting block_size.
  TableReaderPtr OpenTable(MatrixPtr table, const std::string& name);
  TableWriter ReviseTable(TableReaderPtr table, bool to_be_stored = true);

  std::optional<Value> Lookup(const std::string& name) override;
  bool IsTable(const std::string& name) const override;
  std::pair<int64_t, MatrixPtr> LookupVersion(const std::string& name,
                                              const Moment& moment) override;
  std::vector<std::string> Names() override;
  std::optional<Value> Parameter(const std::string& name) override;
  std::optional<int64_t> LongInteger(const std::string& parameter) const override;
  std::optional<Column::Type> ParameterType(const std::string& name) const override;
  std::optional<std::vector<Datum>> ListParameter(const std::string& name) const override;
  ListForm ListFormOf(const std::string& parameter) const override;
  double Compute(const NodePtr& number) override;
  std::unique_ptr<MatrixSource> Download(const NodePtr& expression) override;
  MatrixPtr Upload(MatrixSource& source) override;
  LabelReader OpenLabels(const LabelSetPtr& labels) override;
  LabelSetPtr StoreLabels(const Labels& labels) override;
  LabelSetPtr AppendLabels(const LabelSetPtr& labels, const Labels& more) override;
  NodePtr MaterializeNow(const NodePtr& expression) override;
  bool only_plans() const override { return driver_.only_plans(); }
  PlanContext Resources() override { return driver_.ContextOn(driver_.Workers()); }
  std::vector<std::string> ProcedureNames() override;
  std::optional<Value> CallProcedure(const syntax::Call& call, Binder& binder) override {
    return activity_.call_function(call, binder);
  }
  std::unique_ptr<TableSource> RunQuery(const syntax::Select& select, const Binder& binder,
                                        RowsNeeded needed) override {
    return activity_.run_query(select, binder, needed);
  }
  MatrixPtr UploadRows(TableSource& triplets) override;
  void Warn(const std::string& cause) override { activity_.send_notice("warning: " + cause); }
  void CheckCancelled() const override { cancellation_(); }
  uint64_t FreshSeed() override;

 private:
  // How the stored name differs from the snapshot, perhaps not at all.
  MatrixStore::MatrixChange ChangeOf(const std::string& name) const;
  // The same, to add to. For a free name it is a new matrix.
  std::optional<MatrixStore::MatrixChange>& Edit(const std::string& name);
  std::vector<MatrixPtr> Neighbours(int64_t length) const;
  // The variables and the changes.
  void ForEachUnstored(const std::function<void(MatrixPtr&)>& visit);

  Database& database_;
  SessionState state_;
  Parameters& parameters_;
  CancellationPoint cancellation_;
  WriteTurns::Turn turn_;
  MatrixStore::Snapshot snapshot_;
  MatrixStore::Changes changes_;
  std::string_view text_;
  std::string synopsis_;  // of that, once it is needed
  // Those read last, by their directories and numbers.
  std::map<std::pair<ObjectId, int64_t>, MatrixPtr> old_versions_;

  QueryDriver driver_;
  Activity activity_;
};

}  // namespace cuboid
