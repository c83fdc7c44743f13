#include "optimizer/rewrites/loop_invariants.h"

#include <algorithm>
#include <utility>

#include "core/base/overloaded.h"
#include "optimizer/expr/traversal.h"

namespace cuboid {
namespace {

constexpr double kAlwaysKeptBytes = 16 << 20;

// A result that is much larger than what it is made from is better made tile by tile, or under a
// mask. Element-wise work is cheap, and saved only if there is memory to spare.
bool IsWorthKeeping(const Node& node, double source_bytes, const Cluster& cluster) {
  if (node.is_view() || node.As<op::Blocks>() != nullptr) return false;
  const bool product = node.As<op::Product>() != nullptr;
  if (product && node.sparse()) return true;
  const double spare = cluster.total_memory_bytes() / 8;
  if (node.bytes() > std::max(source_bytes, std::min(kAlwaysKeptBytes, spare))) return false;
  return product || node.As<op::Reduce>() != nullptr || node.bytes() <= spare;
}

}  // namespace

LoopInvariants::LoopInvariants(const syntax::Body& body, const std::string& counter) {
  if (!counter.empty()) assigned_.insert(counter);
  NoteAssignments(body);
}

void LoopInvariants::NoteAssignments(const syntax::Body& body) {
  const Overloaded note{
      [&](const syntax::Let& let) { assigned_.insert(let.name.text); },
      [&](const syntax::CreateMatrix& create) { assigned_.insert(create.name.text); },
      [&](const syntax::Insert& insert) { assigned_.insert(insert.name.text); },
      [&](const syntax::Update& update) { assigned_.insert(update.name.text); },
      [&](const syntax::Delete& deletion) { assigned_.insert(deletion.name.text); },
      [&](const syntax::CallInto& call) {
        for (const syntax::Identifier& target : call.targets) assigned_.insert(target.text);
      },
      [&](const syntax::For& loop) {
        assigned_.insert(loop.variable.text);
        NoteAssignments(loop.body);
      },
      [&](const syntax::While& loop) { NoteAssignments(loop.body); },
      [&](const syntax::If& choice) {
        for (const syntax::If::Branch& branch : choice.branches) NoteAssignments(branch.body);
        NoteAssignments(choice.otherwise);
      },
      [](const auto& /*assigns nothing*/) {},
  };
  for (const syntax::Statement& statement : body) std::visit(note, statement.form);
}

void LoopInvariants::NextIteration() {
  first_iteration_ = false;
  table_ = {};
  last_.clear();
  for (const auto& [node, value] : std::exchange(current_, {})) last_[table_.Shared(node)] = value;
}

// Also notes every invariant as seen, so that a part can be kept when the whole turns out to vary.
const LoopInvariants::Facts& LoopInvariants::Study(const NodePtr& node,
                                                   std::map<NodePtr, Facts>& known) {
  if (const auto found = known.find(node); found != known.end()) return found->second;
  if (StackIsLow()) return *OnFreshStack([&] { return &Study(node, known); });
  Facts facts;
  if (const auto* source = node->As<op::Source>())
    facts = {!assigned_.contains(source->name), node->bytes()};
  if (const auto* constant = node->As<op::Constant>())
    facts.invariant = !assigned_.contains(constant->name);
  for (const NodePtr& operand : node->operands) {
    const Facts& below = Study(operand, known);
    facts = {facts.invariant && below.invariant, facts.source_bytes + below.source_bytes};
  }
  if (facts.invariant && !node->operands.empty()) current_.try_emplace(table_.Shared(node));
  return known[node] = facts;
}

NodePtr LoopInvariants::Hoist(const NodePtr& root, const Cluster& cluster, const Compute& compute) {
  std::map<NodePtr, Facts> known;
  return RewriteDown(root, [&](const NodePtr& node) {
    const Facts& facts = Study(node, known);
    if (!facts.invariant || !IsWorthKeeping(*node, facts.source_bytes, cluster)) return node;
    const NodePtr key = table_.Shared(node);
    const auto before = last_.find(key);
    if (before == last_.end() && !first_iteration_) return node;
    NodePtr& value = current_[key];
    if (!value) value = before != last_.end() && before->second ? before->second : compute(node);
    return value;
  });
}

}  // namespace cuboid
