#include "server/session/statement_context.h"

#include <ranges>
#include <utility>

#include "core/base/entropy.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/algebra.h"
#include "server/session/schema_rule.h"
#include "server/transfer/download.h"
#include "server/transfer/upload.h"

namespace cuboid {
namespace {

// Enough for a loop that slices a few labelled matrices to fetch their labels once.
constexpr size_t kLabelSetsKept = 16;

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
      driver_(database, state_.settings, cancellation_, [this] { return VisibleMatrices(); }) {
  ForEachUnstored([&](const MatrixPtr& matrix) { driver_.Watch(matrix); });
}

void StatementContext::ForEachUnstored(const std::function<void(MatrixPtr&)>& visit) {
  for (auto& [name, value] : state_.variables) {
    if (auto* matrix = std::get_if<MatrixPtr>(&value)) visit(*matrix);
  }
  for (auto& [name, matrix] : changes_.matrices) {
    if (matrix) visit(matrix);
  }
}

void StatementContext::RequireWriteAccess(std::string_view what) const {
  if (state_.read_only)
    throw Error(ErrorCode::kPermission, Format("a read-only token cannot {}", what));
}

void StatementContext::Store(const std::string& name, MatrixPtr matrix) {
  RequireWriteAccess("change the stored matrix " + name);
  changes_.matrices[name] = std::move(matrix);
}

MatrixPtr StatementContext::MaterializeWithSchema(const NodePtr& expression) {
  return WithSchema(Materialize(expression), SchemaOf(*expression));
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
  for (const auto& [name, matrix] : changes_.matrices) {
    if (matrix) entries[name] = Summarize(*matrix);
  }
  return entries;
}

bool StatementContext::IsStored(const std::string& name) const {
  const auto changed = changes_.matrices.find(name);
  return changed != changes_.matrices.end() ? changed->second != nullptr
                                            : snapshot_->matrices.contains(name);
}

MatrixPtr StatementContext::Stored(const std::string& name) const {
  if (changes_.matrices.contains(name)) return changes_.matrices.at(name);
  return snapshot_->matrices.at(name)->Load(driver_.retry_runner().ReaderFor(name));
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
  const auto in = [&](const std::map<std::string, ProcedurePtr>& map) {
    return map.contains(key) ? map.at(key) : nullptr;
  };
  if (activity_.in_library) return in(Library());
  const ProcedurePtr own =
      in(changes_.procedures.contains(key) ? changes_.procedures : snapshot_->procedures);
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

std::vector<MatrixPtr> StatementContext::VisibleMatrices() const {
  std::vector<MatrixPtr> matrices;
  for (const auto& [name, value] : state_.variables) {
    if (const auto* matrix = std::get_if<MatrixPtr>(&value)) matrices.push_back(*matrix);
  }
  for (const auto& [name, stored] : snapshot_->matrices) {
    if (MatrixPtr matrix = stored->loaded()) matrices.push_back(std::move(matrix));
  }
  for (const auto& [name, matrix] : changes_.matrices) {
    if (matrix) matrices.push_back(matrix);
  }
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

std::unique_ptr<MatrixSource> StatementContext::Download(const NodePtr& expression) {
  return driver_.Download(EnsureReplicated(Materialize(expression)),
                          driver_.retry_runner().ReaderFor(Describe(*expression)));
}

std::optional<Value> StatementContext::Lookup(const std::string& name) {
  if (state_.variables.contains(name)) return state_.variables.at(name);
  if (!IsStored(name)) return std::nullopt;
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
  auto& [value, open, long_integer] = found->second;
  if (open) value = Upload(*std::exchange(open, nullptr)());
  return value;
}

std::optional<int64_t> StatementContext::LongInteger(const std::string& parameter) const {
  return parameters_.contains(parameter) ? parameters_.at(parameter).long_integer : std::nullopt;
}

std::shared_ptr<const Labels> StatementContext::FetchLabels(const LabelSet& labels) {
  if (const auto kept = fetched_labels_.find(labels.hash); kept != fetched_labels_.end()) {
    return kept->second;
  }
  if (fetched_labels_.size() == kLabelSetsKept) fetched_labels_.clear();
  return fetched_labels_[labels.hash] = std::make_shared<const Labels>(
             DownloadLabels(labels, driver_.retry_runner().ReaderFor("an operand's labels")));
}

LabelSetPtr StatementContext::StoreLabels(const Labels& labels) {
  return driver_.retry_runner().Retry([&](const Attempt& attempt) {
    return UploadLabels(labels, database_.matrices().replicas(), attempt);
  });
}

uint64_t StatementContext::FreshSeed() { return FreshRandomBits(); }

}  // namespace cuboid
