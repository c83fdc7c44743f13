#include "server/session/statement_context.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/base/entropy.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/block_packing.h"
#include "optimizer/bind/binder.h"
#include "optimizer/expr/algebra.h"
#include "parser/synopsis.h"
#include "server/session/schema_rule.h"
#include "server/session/triplet_upload.h"
#include "server/transfer/download.h"
#include "server/transfer/label_transfer.h"
#include "server/transfer/upload.h"

namespace cuboid {
namespace {

constexpr size_t kKeptStatementBytes = 200;
// Enough for a loop that reads a few to see that they do not change.
constexpr size_t kOldVersionsKept = 16;

}  // namespace

StatementContext::StatementContext(Database& database, SessionState state, Parameters& parameters,
                                   CancellationPoint cancellation, WriteTurns::Turn turn)
    : database_(database),
      state_(std::move(state)),
      parameters_(parameters),
      cancellation_(std::move(cancellation)),
      turn_(std::move(turn)),
      snapshot_(state_.transaction ? state_.transaction->snapshot : database.matrices().Current()),
      changes_(state_.transaction ? state_.transaction->changes : MatrixStore::Changes()),
      driver_(database, state_.settings, cancellation_,
              [this](int64_t length) { return Neighbours(length); }) {
  ForEachUnstored([&](const MatrixPtr& matrix) { driver_.Watch(matrix); });
}

void StatementContext::ForEachUnstored(const std::function<void(MatrixPtr&)>& visit) {
  for (auto& [name, value] : state_.variables) {
    if (auto* matrix = std::get_if<MatrixPtr>(&value)) visit(*matrix);
  }
  for (auto& [name, change] : changes_.matrices) {
    if (change && change->amendment.matrix) visit(change->amendment.matrix);
  }
}

void StatementContext::RequireWriteAccess(std::string_view what) const {
  if (state_.read_only)
    throw Error(ErrorCode::kPermission, Format("a read-only token cannot {}", what));
}

MatrixStore::MatrixChange StatementContext::ChangeOf(const std::string& name) const {
  const auto changed = changes_.matrices.find(name);
  if (changed == changes_.matrices.end() || !changed->second) return {.origin = name};
  return *changed->second;
}

std::optional<MatrixStore::MatrixChange>& StatementContext::Edit(const std::string& name) {
  RequireWriteAccess((IsTable(name) ? "change the table " : "change the stored matrix ") + name);
  MatrixStore::MatrixChange change = IsStored(name) ? ChangeOf(name) : MatrixStore::MatrixChange();
  return changes_.matrices[name] = std::move(change);
}

void StatementContext::Store(const std::string& name, MatrixPtr matrix) {
  Amendment& amendment = Edit(name)->amendment;
  amendment.matrix = std::move(matrix);
  if (synopsis_.empty()) synopsis_ = Synopsis(text_, kKeptStatementBytes);
  std::string& statements = amendment.statement;
  if (statements.ends_with(synopsis_) || statements.ends_with("…")) return;
  statements =
      statements.empty() ? synopsis_ : Abridged(statements + "; " + synopsis_, kKeptStatementBytes);
}

void StatementContext::Drop(const std::string& name) { Edit(name).reset(); }

void StatementContext::Rename(const std::string& name, const std::string& new_name) {
  const auto moved = std::exchange(Edit(name), std::nullopt);
  Edit(new_name) = moved;
}

void StatementContext::SetRetention(const std::string& name, const Retention& retention) {
  Edit(name)->amendment.retention = retention;
}

void StatementContext::Restore(const std::string& name, Timeline drafts) {
  Edit(name) = MatrixStore::MatrixChange{.restored = std::move(drafts)};
}

MatrixPtr StatementContext::MaterializeWithSchema(const NodePtr& expression) {
  return WithSchema(Materialize(expression), SchemaOf(*expression));
}

MatrixPtr StatementContext::Packed(const MatrixPtr& matrix) {
  const auto is_large = [](const BlockEntry& block) { return block.cells >= kFewestPackedCells; };
  if (!matrix->is_unpacked || std::ranges::none_of(matrix->blocks, is_large)) return matrix;
  op::Blocks all{matrix->blocking};
  for (const BlockEntry& block : matrix->blocks) all.regions.push_back(matrix->CellsOf(block));
  const NodePtr source = MakeSource(matrix, "the result");
  return WithSchema(Materialize(FinishNode({.op = std::move(all),
                                            .operands = {source},
                                            .type = source->type,
                                            .cells = source->cells})),
                    matrix->schema);
}

MatrixPtr StatementContext::WithSchema(const MatrixPtr& matrix, const TripletSchema& schema) {
  if (matrix->schema == schema) return matrix;
  const auto copy = std::make_shared<Matrix>(*matrix);
  copy->schema = schema;
  driver_.Watch(copy);
  return copy;
}

MatrixPtr StatementContext::EnsureReplicated(const MatrixPtr& matrix) {
  driver_.Watch(matrix);
  driver_.Checkpoint();
  return driver_.Current(matrix);
}

MatrixPtr StatementContext::Receive(
    const std::function<MatrixPtr(const PlanContext&, const Attempt&)>& make) {
  return driver_.retry_runner().Retry([&](const Attempt& attempt) {
    const MatrixPtr matrix = make(driver_.ContextOn(attempt.view()), attempt);
    driver_.Watch(matrix);
    driver_.Checkpoint(attempt);
    return matrix;
  });
}

void StatementContext::EndTransaction(bool keep_changes) {
  state_.transaction.reset();
  if (!keep_changes) changes_ = {};
}

SessionState StatementContext::Commit() && {
  bool any = false;
  ForEachUnstored([&](const MatrixPtr&) { any = true; });
  if (any) driver_.Checkpoint();
  ForEachUnstored([&](MatrixPtr& matrix) { matrix = driver_.Current(matrix); });
  if (state_.transaction) {
    state_.transaction->changes = std::move(changes_);
  } else if (!changes_.matrices.empty() || !changes_.procedures.empty()) {
    cancellation_();
    database_.matrices().Commit(snapshot_, changes_, driver_.retry_runner(), turn_);
  }
  return std::move(state_);
}

std::map<std::string, CatalogEntry> StatementContext::StoredEntries() const {
  std::map<std::string, CatalogEntry> entries;
  for (const auto& [name, stored] : snapshot_->matrices) {
    if (!changes_.matrices.contains(name)) entries[name] = stored->entry();
  }
  for (const auto& [name, change] : changes_.matrices) {
    if (change) entries[name] = StoredEntry(name);
  }
  return entries;
}

bool StatementContext::IsStored(const std::string& name) const {
  const auto changed = changes_.matrices.find(name);
  return changed != changes_.matrices.end() ? changed->second.has_value()
                                            : snapshot_->matrices.contains(name);
}

bool StatementContext::IsTable(const std::string& name) const {
  if (!IsStored(name)) return false;
  const MatrixStore::MatrixChange change = ChangeOf(name);
  const MatrixPtr& next = change.amendment.matrix;
  return (next ? next->table : change.Past(*snapshot_).present->entry().table) != nullptr;
}

void StatementContext::RequireStored(const std::string& name, std::string_view noun) {
  if (IsStored(name)) return;
  throw Error(ErrorCode::kName, Format("there is no stored {} named {}", noun, name),
              state_.variables.contains(name)
                  ? Format("it is a variable; LET {} = NULL frees it", name)
                  : SuggestSpelling(name, Names()));
}

CatalogEntry StatementContext::StoredEntry(const std::string& name) const {
  const MatrixStore::MatrixChange change = ChangeOf(name);
  if (change.amendment.matrix) return Summarize(*change.amendment.matrix);
  return change.Past(*snapshot_).present->entry();
}

MatrixPtr StatementContext::Stored(const std::string& name) const {
  const MatrixStore::MatrixChange change = ChangeOf(name);
  if (change.amendment.matrix) return change.amendment.matrix;
  return change.Past(*snapshot_).present->Load(driver_.retry_runner().ReaderFor(name));
}

Timeline StatementContext::TimelineOf(const std::string& name, std::optional<Timestamp> now) const {
  const MatrixStore::MatrixChange change = ChangeOf(name);
  Timeline timeline = change.Past(*snapshot_);
  timeline.Amend(change.amendment, now, [&](const VersionStamp& stamp) {
    return Draft(driver_.Current(change.amendment.matrix), stamp, database_.membership());
  });
  return timeline;
}

Retention StatementContext::RetentionOf(const std::string& name) const {
  const MatrixStore::MatrixChange change = ChangeOf(name);
  return change.amendment.retention.value_or(change.Past(*snapshot_).history.entry.retention);
}

std::pair<int64_t, MatrixPtr> StatementContext::LookupVersion(const std::string& name,
                                                              const Moment& moment) {
  if (state_.variables.contains(name)) {
    const bool can_uncover = IsStored(name) && !activity_.in_procedure;
    throw Error(ErrorCode::kName, name + " is a variable, and only a stored matrix has versions",
                can_uncover ? Format("it hides one; LET {} = NULL frees it", name) : "");
  }
  RequireStored(name);
  if (IsTable(name)) throw UnknownName(name, *this);
  return StoredAt(name, moment);
}

std::pair<int64_t, MatrixPtr> StatementContext::StoredAt(const std::string& name,
                                                         const Moment& moment) {
  const StoredPtr stored = TimelineOf(name).At(moment, name);
  const int64_t number = stored->stamp().number;
  const ObjectReader read =
      driver_.retry_runner().ReaderFor(Format("version {} of {}", number, name));
  if (stored->revision() != StoredMatrix::kRetired) return {number, stored->Load(read)};
  const std::pair key(stored->entry().directory.id, number);
  if (old_versions_.contains(key)) return {number, old_versions_.at(key)};
  if (old_versions_.size() == kOldVersionsKept) old_versions_.clear();
  return {number, old_versions_[key] = stored->Load(read)};
}

std::map<std::string, ProcedurePtr> StatementContext::Procedures() const {
  std::map<std::string, ProcedurePtr> procedures = changes_.procedures;
  procedures.insert(snapshot_->procedures.begin(), snapshot_->procedures.end());
  std::erase_if(procedures, [](const auto& entry) { return entry.second == nullptr; });
  for (const auto& entry : Library()) {
    if (!entry.first.starts_with('_')) procedures.insert(entry);
  }
  return procedures;
}

ProcedurePtr StatementContext::FindProcedure(const std::string& name) const {
  const std::string key = Lowercase(name);
  const auto in = [&](const auto& map) -> ProcedurePtr {
    return map.contains(key) ? map.at(key) : nullptr;
  };
  if (activity_.in_library) return in(Library());
  const ProcedurePtr own =
      changes_.procedures.contains(key) ? in(changes_.procedures) : in(snapshot_->procedures);
  return own || key.starts_with('_') ? own : in(Library());
}

void StatementContext::StoreProcedure(const std::string& name, ProcedurePtr procedure) {
  RequireWriteAccess("change the procedure " + name);
  changes_.procedures[Lowercase(name)] = std::move(procedure);
}

std::vector<std::string> StatementContext::ProcedureNames() {
  std::vector<std::string> names;
  for (const auto& [name, procedure] : Procedures()) names.push_back(name);
  for (const Decomposition& decomposition : AllDecompositions())
    names.push_back(decomposition.name);
  return names;
}

Value StatementContext::Evaluate(const BoundValue& term) {
  const Overloaded evaluate{
      [&](const NodePtr& node) -> Value {
        if (node->is_number) return Compute(node);
        return MaterializeWithSchema(node);
      },
      [](const auto& plain) -> Value { return plain; },
  };
  return std::visit(evaluate, term.value);
}

NodePtr StatementContext::MaterializeNow(const NodePtr& expression) {
  if (only_plans() || expression->As<op::Source>() != nullptr) return expression;
  constexpr size_t kLongestNameBytes = 60;
  return MakeSource(Materialize(expression),
                    "(" + Abridged(Describe(*expression), kLongestNameBytes) + ")");
}

std::vector<MatrixPtr> StatementContext::Neighbours(int64_t length) const {
  std::vector<MatrixPtr> matrices;
  for (const auto& [name, value] : state_.variables) {
    if (const auto* matrix = std::get_if<MatrixPtr>(&value)) matrices.push_back(*matrix);
  }
  for (const StoredPtr& stored : snapshot_->LargestWithAxis(length)) {
    if (MatrixPtr matrix = stored->loaded()) matrices.push_back(std::move(matrix));
  }
  for (const auto& [name, change] : changes_.matrices) {
    if (change && change->amendment.matrix) matrices.push_back(change->amendment.matrix);
  }
  std::erase_if(matrices, [](const MatrixPtr& matrix) { return matrix->table != nullptr; });
  return matrices;
}

double StatementContext::Compute(const NodePtr& number) {
  return driver_.ComputeAll({&number, 1}).front();
}

MatrixPtr StatementContext::Upload(MatrixSource& source) {
  return Receive([&](const PlanContext& context, const Attempt& attempt) {
    return UploadMatrix(source, context, database_.matrices().replicas(),
                        activity_.stores_upload && !database_.temporary(), attempt);
  });
}

MatrixPtr StatementContext::UploadRows(TableSource& triplets) {
  return UploadTriplets(triplets, /*duplicates=*/"error", *this);
}

std::unique_ptr<MatrixSource> StatementContext::Download(const NodePtr& expression) {
  const MatrixPtr matrix = EnsureReplicated(Materialize(expression));
  const ObjectReader read = driver_.retry_runner().ReaderFor(Describe(*expression));
  return DownloadMatrix(matrix, driver_.ReaderOf(*matrix, read), cancellation_);
}

TableReaderPtr StatementContext::OpenTable(MatrixPtr table, const std::string& name) {
  return std::make_shared<const TableReader>(std::move(table), name, database_.label_cache(),
                                             driver_.retry_runner());
}

TableWriter StatementContext::ReviseTable(TableReaderPtr table, bool to_be_stored) {
  constexpr int64_t kLeastGroupBytes = 256 << 10;
  constexpr double kGroupsInMemory = 64;
  Membership& membership = database_.membership();
  membership.CollectLargeGarbage(cancellation_);  // of a loop's earlier changes
  RowGroupLimits limits;
  if (const ClusterViewPtr view = membership.Current(); view->cluster.size() > 0) {
    const auto share = static_cast<int64_t>(view->cluster.least_memory_bytes() / kGroupsInMemory);
    limits.bytes = std::clamp(share, kLeastGroupBytes, limits.bytes);
  }
  if (const std::optional<int64_t> side = state_.settings.planning.block_size; side && to_be_stored)
    limits.rows = std::min(limits.rows, *side * *side);
  return {std::move(table), limits, database_.matrices().replicas(), driver_.retry_runner()};
}

std::optional<Value> StatementContext::Lookup(const std::string& name) {
  if (state_.variables.contains(name)) return state_.variables.at(name);
  if (!IsStored(name) || IsTable(name)) return std::nullopt;
  return Stored(name);
}

std::vector<std::string> StatementContext::Names() {
  const auto variables = std::views::keys(state_.variables);
  std::vector<std::string> names(variables.begin(), variables.end());
  for (const auto& [name, entry] : StoredEntries()) names.push_back(name);
  return names;
}

std::optional<Value> StatementContext::Parameter(const std::string& name) {
  const auto found = parameters_.find(name);
  if (found == parameters_.end()) return std::nullopt;
  ParameterValue& given = found->second;
  if (given.open) given.value = Upload(*std::exchange(given.open, nullptr)());
  if (given.list && std::holds_alternative<std::monostate>(given.value)) {
    throw Error(ErrorCode::kArgument,
                Format("the parameter ${} is a list, and no matrix of float64", name),
                Format("a list of ids goes after IN, as in WHERE id IN ${}", name));
  }
  return given.value;
}

ListForm StatementContext::ListFormOf(const std::string& parameter) const {
  if (!parameters_.contains(parameter) || !parameters_.at(parameter).list) return ListForm::kNone;
  const ParameterValue& given = parameters_.at(parameter);
  const bool is_matrix = given.open || std::holds_alternative<MatrixPtr>(given.value);
  return is_matrix ? ListForm::kListAndVector : ListForm::kList;
}

std::optional<int64_t> StatementContext::LongInteger(const std::string& parameter) const {
  return parameters_.contains(parameter) ? parameters_.at(parameter).long_integer : std::nullopt;
}

std::optional<std::vector<Datum>> StatementContext::ListParameter(const std::string& name) const {
  if (!parameters_.contains(name) || !parameters_.at(name).list) return std::nullopt;
  return parameters_.at(name).list();
}

std::optional<Column::Type> StatementContext::ParameterType(const std::string& name) const {
  return parameters_.contains(name) ? parameters_.at(name).type : std::nullopt;
}

LabelReader StatementContext::OpenLabels(const LabelSetPtr& labels) {
  return DownloadLabels(labels, database_.label_cache(), driver_.retry_runner());
}

LabelSetPtr StatementContext::StoreLabels(const Labels& labels) {
  return driver_.retry_runner().Retry([&](const Attempt& attempt) {
    return UploadLabels(labels, database_.matrices().replicas(), attempt);
  });
}

LabelSetPtr StatementContext::AppendLabels(const LabelSetPtr& labels, const Labels& more) {
  return UploadAppended(OpenLabels(labels), more, database_.matrices().replicas(),
                        driver_.retry_runner());
}

uint64_t StatementContext::FreshSeed() { return FreshRandomBits(); }

}  // namespace cuboid
