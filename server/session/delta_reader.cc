#include "server/session/delta_reader.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/rewrites/rewrite.h"
#include "server/session/overlay.h"

namespace cuboid {
namespace {

bool HasDelta(const Node* node) {
  const auto* source = node->As<op::Source>();
  return source != nullptr && source->matrix->delta != nullptr;
}

// Only the shape of blocks is taken over, since that changes no cell.
SessionState PlainState(const Settings& settings) {
  SessionState state;
  state.settings.planning.block_size = settings.planning.block_size;
  return state;
}

}  // namespace

std::vector<NodePtr> DeltaReader::Resolve(std::span<const NodePtr> expressions) {
  std::vector<NodePtr> roots(expressions.begin(), expressions.end());
  if (std::ranges::none_of(OperandsFirst(expressions), HasDelta)) return roots;
  const Rule resolve = [this](const NodePtr& node) {
    if (std::ranges::none_of(node->operands,
                             [](const NodePtr& operand) { return HasDelta(operand.get()); }))
      return node;
    if (NodePtr patched = node->As<op::Slice>() != nullptr ? PatchedSlice(*node) : nullptr)
      return patched;
    Node copy = *node;
    for (NodePtr& operand : copy.operands) {
      if (!HasDelta(operand.get())) continue;
      const auto& [matrix, name] = *operand->As<op::Source>();
      operand = WithLabels(MakeSource(Merged(matrix, name), name), operand->type.row_labels,
                           operand->type.col_labels);
    }
    return FinishNode(std::move(copy));
  };
  return RewriteDown(FinishNode({.op = op::Stack{}, .operands = std::move(roots)}), resolve)
      ->operands;
}

// A look-up must not wait for all that has changed elsewhere in the matrix.
NodePtr DeltaReader::PatchedSlice(const Node& slice) {
  constexpr double kMostCells = 1 << 16;
  const auto& [matrix, name] = *slice.operands[0]->As<op::Source>();
  const Region& window = slice.As<op::Slice>()->window;
  const Edits edits = matrix->delta->In(window);
  const Shape base = matrix->delta->base_shape;
  const auto within = [](Range range, int64_t length) {
    return Range{std::min(range.begin, length), std::min(range.end, length)};
  };
  const Region old{within(window.rows, base.rows), within(window.cols, base.cols)};
  const bool unchanged = edits.empty() && old == window;
  if (!unchanged && (slice.cells > kMostCells || merged_.contains(matrix->delta))) return nullptr;

  Node part = slice;
  part.op = op::Slice{old};
  part.type = {old.shape(), slice.type.kind, slice.type.element};
  part.cells = std::min(slice.cells, old.shape().area());
  part.operands = {MakeSource(
      unchanged ? std::make_shared<const Matrix>(BaseOf(*matrix)) : SafeBaseOf(*matrix), name)};
  NodePtr cells = FinishNode(std::move(part));
  if (unchanged) return cells;
  Parameters none;
  StatementContext context(database_, PlainState(driver_.settings()), none,
                           driver_.retry_runner().cancellation());
  const MatrixPtr patched = context.EnsureReplicated(context.Materialize(
      Patched(cells, window.shape(), UploadPatch(edits, window, context), context)));
  driver_.Watch(patched);
  return MakeSource(patched, Describe(slice));
}

MatrixPtr DeltaReader::Merged(const MatrixPtr& matrix, const std::string& name) {
  if (!matrix->delta) return matrix;
  std::erase_if(merged_, [](const auto& entry) { return entry.first.expired(); });
  MatrixPtr& known = merged_[matrix->delta];
  if (!known || !IsInReach(*known, /*copies=*/1)) {
    Matrix merged = *Merge(*matrix, name);
    merged.type = matrix->type;
    merged.schema = matrix->schema;
    driver_.Watch(known = std::make_shared<const Matrix>(std::move(merged)));
  }
  return known;
}

MatrixPtr DeltaReader::Merge(const Matrix& matrix, const std::string& name) {
  const Delta& delta = *matrix.delta;
  const Shape shape = matrix.type.shape;
  const CancellationPoint& cancellation = driver_.retry_runner().cancellation();
  DeltaMemo& memo = *delta.memo;
  AwaitLock(memo.mutex, database_.membership().runtime(), cancellation);
  const std::scoped_lock lock(std::adopt_lock, memo.mutex);

  // One that has lost a replica would let the next failure end a read of a stored matrix.
  const int64_t copies =
      std::min<int64_t>(database_.matrices().replicas(),
                        std::ssize(database_.membership().Current()->ReplicaTargets()));
  const bool helps = memo.merged && Covers(shape, memo.merged->type.shape) &&
                     IsInReach(*memo.merged, std::max<int64_t>(copies, 1));
  const std::optional<Edits> fresh = helps ? delta.Since(memo.runs) : std::nullopt;
  if (fresh && fresh->empty() && memo.merged->type.shape == shape) return memo.merged;

  const Region whole = Region::Of(shape);
  const MatrixPtr start = fresh ? memo.merged : SafeBaseOf(matrix);
  Parameters none;
  StatementContext context(database_, PlainState(driver_.settings()), none, cancellation);
  memo.merged = context.EnsureReplicated(
      Overlay(start, name, {shape, matrix.type.kind, matrix.type.element},
              UploadPatch(fresh ? *fresh : delta.In(whole), whole, context), context));
  memo.runs.clear();
  for (const DeltaRun& run : delta.runs) memo.runs.push_back({run.edits});
  return memo.merged;
}

// The statement may have computed it, and only the statement could do so again.
MatrixPtr DeltaReader::SafeBaseOf(const Matrix& matrix) {
  const MatrixPtr base = std::make_shared<const Matrix>(BaseOf(matrix));
  driver_.Watch(base);
  driver_.Checkpoint();
  return driver_.Current(base);
}

bool DeltaReader::IsInReach(const Matrix& matrix, int64_t copies) const {
  Membership& membership = database_.membership();
  const ClusterViewPtr view = membership.Current();
  return std::ranges::all_of(matrix.blocks, [&](const BlockEntry& block) {
    const Copies held = membership.locations().Of(block.object);
    return std::ranges::count_if(held.all(), [&](WorkerId worker) {
             return view->links.contains(worker);
           }) >= (held.stored.empty() ? copies : 1);
  });
}

}  // namespace cuboid
