#include "server/execution/lineage_log.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/string_format.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"
#include "server/cluster/matrix_objects.h"
#include "server/cluster/replicator.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostEntries = 512;
// Checkpoints take a twentieth of the time, within these bounds on what lies between two.
constexpr int kWorkPerCheckpoint = 20;
constexpr Runtime::Duration kShortestInterval = 1s;
constexpr Runtime::Duration kLongestInterval = 30s;

using Substitution = std::function<MatrixPtr(const op::Source&)>;

// What does not change stays shared, within the expressions and with the originals.
std::vector<NodePtr> WithSources(std::span<const NodePtr> expressions,
                                 const Substitution& substitute) {
  std::map<const Matrix*, MatrixPtr> matrices;
  std::map<const Node*, NodePtr> nodes;
  const std::function<NodePtr(const NodePtr&)> rebuild = [&](const NodePtr& node) {
    if (const auto done = nodes.find(node.get()); done != nodes.end()) return done->second;
    if (StackIsLow()) return OnFreshStack([&] { return rebuild(node); });
    std::optional<Node> copy;
    const auto changed = [&]() -> Node& { return copy ? *copy : copy.emplace(*node); };
    if (const auto* source = node->As<op::Source>()) {
      MatrixPtr& matrix = matrices[source->matrix.get()];
      if (!matrix) matrix = substitute(*source);
      if (matrix != source->matrix) std::get<op::Source>(changed().op).matrix = matrix;
    }
    for (size_t n = 0; n < node->operands.size(); ++n) {
      if (NodePtr operand = rebuild(node->operands[n]); operand != node->operands[n])
        changed().operands[n] = std::move(operand);
    }
    if (!copy) return nodes[node.get()] = node;
    return nodes[node.get()] = FinishNode(*std::move(copy));
  };
  std::vector<NodePtr> rebuilt(expressions.size());
  std::ranges::transform(expressions, rebuilt.begin(), rebuild);
  return rebuilt;
}

// `cells`, under the labels, the schema and the delta of `like`.
MatrixPtr Relabelled(const MatrixPtr& cells, const Matrix& like) {
  Matrix matrix = *cells;
  matrix.type = like.type;
  matrix.schema = like.schema;
  matrix.delta = like.delta;
  return std::make_shared<const Matrix>(std::move(matrix));
}

MatrixPtr WithLocations(const MatrixPtr& matrix, std::string_view name, const Attempt& attempt) {
  MatrixPtr located = attempt.membership().locations().Locate(matrix);
  for (size_t n = 0; located != matrix && n < matrix->blocks.size(); ++n) {
    if (located->blocks[n].object.holders.empty())
      throw LostWithWorker(name, matrix->blocks[n].object);
  }
  return located;
}

bool IsInReach(const Holders& holders, const Attempt& attempt) {
  return std::ranges::any_of(
      holders, [&](WorkerId worker) { return attempt.view()->links.contains(worker); });
}

bool IsWhole(const Matrix& matrix, const Attempt& attempt) {
  return std::ranges::all_of(matrix.blocks, [&](const BlockEntry& block) {
    return IsInReach(attempt.membership().locations().Of(block.object).all(), attempt);
  });
}

}  // namespace

std::vector<NodePtr> LineageLog::Prepare(std::span<const NodePtr> expressions,
                                         const Attempt& attempt) {
  Membership& membership = attempt.membership();
  if (enabled() &&
      (attempt.view()->generation != generation_ || membership.locations().losses() != losses_ ||
       entries_.size() >= kMostEntries || membership.runtime().Now() >= next_due_)) {
    Checkpoint(attempt);
  }
  return WithSources(expressions, [&](const op::Source& source) {
    return WithLocations(Current(source.matrix), source.name, attempt);
  });
}

void LineageLog::Record(std::span<const NodePtr> expressions, const Settings& settings,
                        std::span<const MatrixPtr> results) {
  if (!enabled()) return;
  Entry entry{.settings = settings};
  std::set<VersionId> sources;
  entry.expressions = WithSources(expressions, [&](const op::Source& source) {
    const VersionId version = *source.matrix->pin;
    sources.insert(version);
    if (!made_by_.contains(version)) return source.matrix;
    entry.hollow_sources.push_back(version);
    return std::make_shared<const Matrix>(
        Matrix{.type = source.matrix->type, .pin = std::make_shared<const VersionId>(version)});
  });
  for (const MatrixPtr& result : results) {
    Watch(result);
    entry.results.push_back(*result->pin);
    if (!sources.contains(*result->pin)) made_by_[*result->pin] = entries_.size();
  }
  entries_.push_back(std::move(entry));
}

void LineageLog::Watch(const MatrixPtr& matrix) {
  if (enabled()) watched_.push_back(matrix);
}

MatrixPtr LineageLog::Current(const MatrixPtr& matrix) const {
  const auto found = stand_ins_.find(*matrix->pin);
  return found != stand_ins_.end() ? Relabelled(found->second, *matrix) : matrix;
}

std::map<VersionId, MatrixPtr> LineageLog::InUse() {
  std::erase_if(watched_, [](const auto& matrix) { return matrix.expired(); });
  std::map<VersionId, MatrixPtr> in_use;
  for (const auto& watched : watched_) {
    if (const MatrixPtr matrix = watched.lock()) in_use[*matrix->pin] = matrix;
  }
  std::erase_if(stand_ins_, [&](const auto& entry) { return !in_use.contains(entry.first); });
  return in_use;
}

void LineageLog::Checkpoint(const Attempt& attempt) {
  Runtime& runtime = attempt.membership().runtime();
  const int64_t losses = attempt.membership().locations().losses();
  const std::map<VersionId, MatrixPtr> in_use = InUse();
  Recompute(in_use, attempt);
  const Runtime::Time start = runtime.Now();
  for (const auto& [version, matrix] : in_use) {
    try {
      Replicate(*Current(matrix), attempt);
    } catch (const Error& error) {
      if (error.transient() ||
          (error.code() != ErrorCode::kLimit && error.code() != ErrorCode::kStorage))
        throw;
      Log(LogLevel::kWarning, Format("a variable is left without a replica: {}", error.what()));
    }
  }
  attempt.cancellation()();
  entries_.clear();
  made_by_.clear();
  generation_ = attempt.view()->generation;
  losses_ = losses;
  next_due_ = runtime.Now() + std::clamp(kWorkPerCheckpoint * (runtime.Now() - start),
                                         kShortestInterval, kLongestInterval);
}

void LineageLog::Recompute(const std::map<VersionId, MatrixPtr>& in_use, const Attempt& attempt) {
  std::map<VersionId, MatrixPtr> at_hand;
  std::map<VersionId, size_t> needed_until;  // the last entry that reads it
  for (const auto& [version, matrix] : in_use) {
    if (!made_by_.contains(version)) continue;
    if (IsWhole(*Current(matrix), attempt)) {
      at_hand[version] = Current(matrix);
    } else {
      needed_until[version] = entries_.size();
    }
  }
  std::set<size_t> steps;
  for (size_t n = entries_.size(); n-- > 0;) {
    const auto is_needed = [&](VersionId result) {
      return needed_until.contains(result) && made_by_.at(result) == n;
    };
    if (std::ranges::none_of(entries_[n].results, is_needed)) continue;
    steps.insert(n);
    for (const VersionId source : entries_[n].hollow_sources) {
      if (!at_hand.contains(source)) needed_until.try_emplace(source, n);
    }
  }
  if (!steps.empty()) Log(LogLevel::kInfo, Format("computing {} lost results again", steps.size()));

  for (const size_t n : steps) {
    const Entry& entry = entries_[n];
    const std::vector<NodePtr> expressions =
        WithSources(entry.expressions, [&](const op::Source& source) {
          const auto made = at_hand.find(*source.matrix->pin);
          return WithLocations(
              made != at_hand.end() ? Relabelled(made->second, *source.matrix) : source.matrix,
              source.name, attempt);
        });
    const std::vector<MatrixPtr> results = compute_(expressions, entry.settings, attempt);
    for (size_t k = 0; k < results.size(); ++k) {
      const VersionId version = entry.results[k];
      if (!needed_until.contains(version) || made_by_.at(version) != n) continue;
      at_hand[version] = results[k];
      if (in_use.contains(version)) stand_ins_[version] = results[k];
    }
    for (const VersionId source : entry.hollow_sources) {
      if (needed_until.contains(source) && needed_until.at(source) == n) at_hand.erase(source);
    }
  }
}

// Stored objects have their own copies, and what is already lost for good is left to its reader.
void LineageLog::Replicate(const Matrix& matrix, const Attempt& attempt) const {
  BlockLocations& locations = attempt.membership().locations();
  const Holders targets = attempt.view()->ReplicaTargets();

  // What would only be spilled had better be stored, which a commit may want anyway.
  const bool large =
      static_cast<double>(matrix.bytes()) > attempt.view()->cluster.total_memory_bytes() / 8;
  Replicator replicator(attempt, large);
  std::vector<std::pair<PlacedObject, Holders>> added;
  ForEachObject(matrix, [&](const PlacedObject& object, int64_t bytes) {
    const Copies copies = locations.Of(object);
    if (!copies.stored.empty() || !IsInReach(copies.ephemeral, attempt)) return;
    Holders fresh = ChooseReplicaTargets(copies.ephemeral, targets, replicas_);
    std::erase_if(fresh, [&](WorkerId worker) { return Has(copies.ephemeral, worker); });
    if (fresh.empty()) return;
    replicator.Add(object, bytes, fresh, "a variable");
    added.emplace_back(object, std::move(fresh));
  });
  replicator.Write();
  attempt.cancellation()();  // a worker that has restarted since does not have them
  for (const auto& [object, holders] : added) locations.AddEphemeral(object, holders);
}

}  // namespace cuboid
