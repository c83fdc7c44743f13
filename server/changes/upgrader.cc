#include "server/changes/upgrader.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/string_format.h"
#include "core/data/delta.h"
#include "optimizer/expr/algebra.h"
#include "server/session/statement_context.h"

namespace cuboid {
namespace {

bool IsFormat1(const LabelSetPtr& labels) { return labels && labels->is_format1(); }

bool NeedsUpgrade(const CatalogEntry& entry) {
  return entry.has_format1_blocks || IsFormat1(entry.type.row_labels) ||
         IsFormat1(entry.type.col_labels);
}

bool AreOneRecord(const LabelSetPtr& a, const LabelSetPtr& b) {
  return IsFormat1(a) && IsFormat1(b) && a->segments[0].version == b->segments[0].version;
}

// Matrices that shared their labels go on doing so.
LabelSetPtr Paged(const LabelSetPtr& old, StatementContext& context) {
  if (!IsFormat1(old)) return old;
  const Labels labels = context.OpenLabels(old).ReadAll();
  const LabelHash hash = LabelDigest::Of(labels).hash;
  const MatrixStore::Snapshot snapshot = context.database().matrices().Current();
  for (const auto& [name, stored] : snapshot->matrices) {
    const MatrixType& type = stored->entry().type;
    for (const LabelSetPtr& other : {type.row_labels, type.col_labels}) {
      if (other && !other->is_format1() && other->digest.hash == hash) return other;
    }
  }
  return context.StoreLabels(labels);
}

// The matrix in format 2, without its delta. Its cells are cut into blocks as an import's are.
Matrix Rewritten(const Matrix& old, const std::string& name, StatementContext& context) {
  Matrix fresh = BaseOf(old);
  if (old.has_format1_blocks) {
    const NodePtr base = MakeSource(std::make_shared<const Matrix>(std::move(fresh)), name);
    fresh = *context.Upload(*context.Download(base));
  }
  const auto& [shape, kind, element, rows, cols] = old.type;
  fresh.type.row_labels = Paged(rows, context);
  fresh.type.col_labels = AreOneRecord(rows, cols) ? fresh.type.row_labels : Paged(cols, context);
  return fresh;
}

// `current`, with the parts of `fresh` in the place of those that it still has from `old`.
Matrix Substituted(const Matrix& current, const Matrix& old, const Matrix& fresh) {
  const auto id_of = [](const BlockEntry& block) { return block.object.id; };
  Matrix next = current;
  if (current.has_format1_blocks && *current.pin == *old.pin &&
      std::ranges::equal(current.blocks, old.blocks, {}, id_of, id_of)) {
    next = fresh;
    next.type = current.type;
    next.schema = current.schema;
    // The memo is made of the old blocks, and so stays behind.
    if (const auto& delta = current.delta)
      next.delta = std::make_shared<const Delta>(delta->base_shape, delta->cells, delta->runs);
  }
  for (const auto axis : {&MatrixType::row_labels, &MatrixType::col_labels}) {
    if (AreOneRecord(current.type.*axis, old.type.*axis)) next.type.*axis = fresh.type.*axis;
  }
  return next;
}

}  // namespace

void Upgrader::Round(const CancellationPoint& cancellation) {
  constexpr Runtime::Duration kShortestDelay = std::chrono::seconds(10);
  Membership& membership = database_.membership();
  const Runtime::Time start = membership.runtime().Now();
  const int64_t generation = membership.SoFar()->generation;
  if (generation == generation_ && start < next_try_) return;

  std::vector<std::string> names;
  for (const MatrixStore::Snapshot snapshot = database_.matrices().Current();
       const auto& [name, stored] : snapshot->matrices) {
    if (NeedsUpgrade(stored->entry())) names.push_back(name);
  }
  bool all = true;
  for (const std::string& name : names) {
    try {
      all = Upgrade(name, cancellation) && all;
      membership.CollectGarbage(cancellation);
    } catch (const std::exception&) {
      const Error error = CurrentError();
      if (error.code() == ErrorCode::kCancelled) return;
      all = false;
      if (std::exchange(last_complaint_, error.what()) != error.what())
        Log(LogLevel::kWarning, Format("{} stays in format 1 for now: {}", name, error.what()));
    }
  }
  if (all) return;
  const Runtime::Time now = membership.runtime().Now();
  generation_ = generation;
  next_try_ = now + std::max(kShortestDelay, 10 * (now - start));
}

bool Upgrader::Upgrade(const std::string& name, const CancellationPoint& cancellation) {
  database_.RequireCurrentCatalog();
  MatrixStore& store = database_.matrices();
  const auto is_done = [&] {
    const MatrixStore::Snapshot snapshot = store.Current();
    const StoredPtr* found = snapshot->matrices.Find(name);
    return found == nullptr || !NeedsUpgrade((*found)->entry());
  };
  Parameters none;
  StatementContext context(database_, {}, none, cancellation);
  if (!context.IsStored(name) || is_done()) return true;
  const MatrixPtr old = context.Stored(name);
  const Matrix fresh = Rewritten(*old, name, context);
  const auto rebase = [&](const MatrixPtr& current) {
    return std::make_shared<const Matrix>(Substituted(*current, *old, fresh));
  };
  store.Reorganize(name, fresh, rebase, context.driver().retry_runner());
  if (!is_done()) return false;
  Log(LogLevel::kInfo, Format("rewrote {} in format 2", name));
  return true;
}

}  // namespace cuboid
