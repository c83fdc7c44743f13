#include "optimizer/lower/plan_cache.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/traversal.h"
#include "optimizer/lower/planner.h"

namespace cuboid {
namespace {

constexpr size_t kMostPlans = 128;

bool AboutEqual(double a, double b) {
  constexpr double kTolerance = 1.25;
  return a <= kTolerance * b && b <= kTolerance * a;
}

bool LieAlike(const Matrix& a, const Matrix& b) {
  const auto alike = [](const BlockEntry& x, const BlockEntry& y) {
    return std::tie(x.object.id.row, x.object.id.col, x.object.holders) ==
               std::tie(y.object.id.row, y.object.id.col, y.object.holders) &&
           AboutEqual(static_cast<double>(x.cells), static_cast<double>(y.cells));
  };
  return a.blocking == b.blocking && std::ranges::equal(a.blocks, b.blocks, alike);
}

// But for their operands. A plan that is shown must also read the same.
bool ArePlannedAlike(const Node& a, const Node& b, bool shown) {
  if (a.op.index() != b.op.index() || a.operands.size() != b.operands.size() ||
      a.shape() != b.shape() || a.type.kind != b.type.kind || a.type.element != b.type.element ||
      !AboutEqual(a.cells, b.cells))
    return false;
  if (const auto* source = a.As<op::Source>()) {
    const auto& [matrix, name] = *b.As<op::Source>();
    return source->name == name && LieAlike(*source->matrix, *matrix);
  }
  if (a.As<op::Constant>() != nullptr) return !shown || Describe(a) == Describe(b);
  if (const auto* generate = a.As<op::Generate>()) {
    const Generator& other = b.As<op::Generate>()->generator;
    return generate->generator.formula == other.formula && (!shown || Describe(a) == Describe(b));
  }
  if (const auto* product = a.As<op::Product>()) {
    const auto [symmetric, skew] = *b.As<op::Product>();
    return product->symmetric == symmetric && AboutEqual(product->skew, skew);
  }
  return a.op == b.op;
}

MatrixType Unlabelled(const MatrixType& type) { return {type.shape, type.kind, type.element}; }

}  // namespace

PlanCache::Listing::Listing(std::span<const NodePtr> expressions)
    : nodes(OperandsFirst(expressions)) {
  std::unordered_map<const Node*, size_t> places;
  for (const Node* node : nodes) {
    for (const NodePtr& operand : node->operands) edges.push_back(places.at(operand.get()));
    places.emplace(node, places.size());
  }
  for (const NodePtr& root : expressions) edges.push_back(places.at(root.get()));
}

PlanCache::Entry PlanCache::MakeEntry(const Listing& listing, const PlanContext& context) {
  Entry entry{.edges = listing.edges, .settings = context.settings};
  auto edge = listing.edges.begin();
  for (const Node* node : listing.nodes) {
    Node copy = *node;
    copy.type = Unlabelled(copy.type);
    copy.zero_image.reset();
    for (NodePtr& operand : copy.operands) operand = entry.nodes[*edge++];
    if (auto* source = std::get_if<op::Source>(&copy.op)) {
      const Matrix& matrix = *source->matrix;
      source->matrix = std::make_shared<const Matrix>(copy.type, matrix.blocking, matrix.blocks,
                                                      std::make_shared<VersionId>(*matrix.pin));
    }
    entry.nodes.push_back(FinishNode(std::move(copy)));
  }
  std::vector<NodePtr> roots;
  for (; edge != listing.edges.end(); ++edge) roots.push_back(entry.nodes[*edge]);
  entry.plan = MakePlan(roots, context);
  return entry;
}

bool PlanCache::Serves(const Entry& entry, const Listing& listing, const PlanContext& context) {
  const auto alike = [&](const NodePtr& planned, const Node* node) {
    if (!ArePlannedAlike(*planned, *node, context.is_shown)) return false;
    const auto* source = planned->As<op::Source>();
    if (source == nullptr) return true;
    const auto slot = std::ranges::find(entry.plan.slots, source->matrix, &Slot::matrix);
    return slot == entry.plan.slots.end() ||
           slot->on_cards == context.cluster.WithOnCards(*node->As<op::Source>()->matrix->pin);
  };
  return entry.edges == listing.edges && entry.settings == context.settings &&
         std::ranges::equal(entry.nodes, listing.nodes, alike);
}

Plan PlanCache::Bind(const Entry& entry, const Listing& listing) {
  std::unordered_map<const Node*, const Node*> actual;
  std::unordered_map<const Matrix*, const Node*> sources;
  for (size_t n = 0; const Node* node : listing.nodes) {
    const Node& planned = *entry.nodes[n++];
    if (node->operands.empty()) actual[&planned] = node;
    if (const auto* source = planned.As<op::Source>()) sources[source->matrix.get()] = node;
  }
  Plan plan = entry.plan;
  for (Slot& slot : plan.slots) {
    if (slot.is_source) slot.matrix = sources.at(slot.matrix.get())->As<op::Source>()->matrix;
  }
  for (Stage& stage : plan.stages) {
    for (const auto& [planned, index, instruction] : stage.parameters) {
      const Node& node = *actual.at(planned);
      Step& step = stage.program.steps[index];
      if (const auto* generate = node.As<op::Generate>()) {
        step = GenerateStep{generate->generator};
      } else {
        std::get<MapStep>(step).program.instructions[instruction].constant =
            node.As<op::Constant>()->value;
      }
    }
  }
  for (size_t n = 0; const size_t root : std::span(listing.edges).last(plan.results.size()))
    plan.slots[plan.results[n++]].type = listing.nodes[root]->type;
  return plan;
}

Plan PlanCache::PlanFor(std::span<const NodePtr> expressions, const PlanContext& context) {
  const Listing listing(expressions);
  const auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return Serves(entry, listing, context); });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    entries_.push_front(MakeEntry(listing, context));
    ++plans_made_;
    if (entries_.size() > kMostPlans) entries_.pop_back();
  }
  return Bind(entries_.front(), listing);
}

}  // namespace cuboid
