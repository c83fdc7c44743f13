#include "optimizer/push_down/total_merger.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string_view>
#include <utility>

#include "optimizer/push_down/conditions.h"
#include "optimizer/push_down/over_cells.h"
#include "optimizer/query/coercion.h"
#include "optimizer/query/sql_functions.h"

namespace cuboid {
namespace {

using Type = Column::Type;

struct Spread {
  std::string_view name;
  int64_t ddof = 1;
  bool is_root = false;
};
constexpr auto kSpreads = std::to_array<Spread>(
    {{"var_samp"}, {"var_pop", 0}, {"stddev_samp", 1, true}, {"stddev_pop", 0, true}});

// The sum of products of integers. Only the result can overflow, as that of a plain sum does.
const SqlFunction& WeightedSum() {
  static const auto& function = *new SqlFunction{
      "weighted_sum",
      SqlFunction::Kind::kAggregate,
      {Type::kInteger, Type::kInteger},
      Type::kInteger,
      "CASE WHEN sum(CAST({0} AS HUGEINT) * {1}){over} NOT BETWEEN -9223372036854775808 AND "
      "9223372036854775807 THEN {overflow} ELSE sum(CAST({0} AS HUGEINT) * {1}){over} END"};
  return function;
}

FormulaPtr Integer(int64_t value) { return ConstantFormula(value, 0); }
FormulaPtr Widest(const FormulaPtr& number) {
  return ConvertedTo(number, Type::kNumber, /*may_round=*/true);
}

FormulaPtr Computed(CellOp op, std::vector<FormulaPtr> operands) {
  const Type type = op == CellOp::kGreater || op == CellOp::kNot || op == CellOp::kAnd
                        ? Type::kBoolean
                        : operands.back()->type;
  return MakeFormula(Formula::Apply{op}, std::move(operands), type, 0);
}

FormulaPtr IsNullTest(const FormulaPtr& formula) {
  return MakeFormula(Formula::IsNull{}, {formula}, Type::kBoolean, 0);
}

// As the operands of a FILTER: none, or one.
std::vector<FormulaPtr> FilterClause(std::span<const FormulaPtr> conditions) {
  std::vector<FormulaPtr> clause;
  for (const FormulaPtr& condition : conditions)
    clause = {clause.empty() ? condition : Computed(CellOp::kAnd, {clause[0], condition})};
  return clause;
}

FormulaPtr Aggregated(std::string_view name, const FormulaPtr& argument,
                      std::span<const FormulaPtr> conditions, size_t position) {
  return MakeCall(name, {argument}, position, {.filtered = !conditions.empty()},
                  FilterClause(conditions));
}

// The same call of other arguments, under other conditions.
FormulaPtr Recalled(const Formula& aggregate, Formula::Call call, std::vector<FormulaPtr> operands,
                    std::span<const FormulaPtr> conditions) {
  call.arguments = operands.size();
  call.filtered = !conditions.empty();
  std::ranges::copy(FilterClause(conditions), std::back_inserter(operands));
  return MakeFormula(std::move(call), std::move(operands), aggregate.type, aggregate.position);
}

}  // namespace

TotalMerger::TotalMerger(const Query& query, const Source& source, std::vector<FormulaPtr> tests)
    : query_(query), source_(source), tests_(std::move(tests)) {}

FormulaPtr TotalMerger::HasCells() {
  return Computed(CellOp::kGreater, {Total({.tests = tests_}), Integer(0)});
}

bool TotalMerger::IsOfValue(const Formula& formula) const {
  return formula.Reads(source_.id) && OverCells(formula, source_) &&
         (source_.join != syntax::JoinKind::kLeft || IsNullWithout(formula, source_.id));
}

FormulaPtr TotalMerger::Total(LaneTotal total) {
  const Type type = total.kind == LaneTotal::Kind::kCount ? Type::kInteger : Type::kNumber;
  const size_t column = std::ranges::find(totals_, total) - totals_.begin();
  if (column == totals_.size()) totals_.push_back(std::move(total));
  return FieldFormula({id_, column}, type);
}

FormulaPtr TotalMerger::CellCount(const Subset& subset) {
  FormulaPtr count = Total({.tests = subset.tests});
  if (source_.join != syntax::JoinKind::kLeft) return count;
  // It may turn out to be a constant.
  return Computed(CellOp::kSelect,
                  {IsNullTest(FieldFormula({id_, kPresence}, Type::kInteger)), Integer(0), count});
}

FormulaPtr TotalMerger::RowCount(const Subset& subset) {
  FormulaPtr count = CellCount(subset);
  const bool may_be_unmatched =
      source_.join == syntax::JoinKind::kLeft && subset.tests.size() == tests_.size();
  return may_be_unmatched ? Computed(CellOp::kGreatest, {count, Integer(1)}) : count;
}

bool TotalMerger::MergeAll(std::span<FormulaPtr> aggregates) {
  bool are_merged = true;
  for (FormulaPtr& aggregate : aggregates) {
    aggregate = Substituted(aggregate, [&](const FormulaPtr& part) -> FormulaPtr {
      if (!part->is_aggregate()) return part->has_aggregate ? nullptr : part;
      const FormulaPtr merged = Merge(part);
      are_merged = are_merged && merged;
      return merged ? merged : part;
    });
  }
  return are_merged;
}

FormulaPtr TotalMerger::Merge(const FormulaPtr& aggregate) {
  const Formula::Call& call = *aggregate->As<Formula::Call>();
  if (!call.order.empty()) return nullptr;
  Subset subset{tests_};
  for (const FormulaPtr& condition :
       Conjuncts(call.filtered ? aggregate->operands[call.arguments] : nullptr))
    (IsOfValue(*condition) ? subset.tests : subset.conditions).push_back(condition);
  if (subset.tests.size() > tests_.size())
    subset.conditions.push_back(Computed(CellOp::kGreater, {CellCount(subset), Integer(0)}));
  const bool is_of_value = call.arguments == 1 && IsOfValue(*aggregate->operands[0]);
  return is_of_value ? MergeOfValue(*aggregate, subset) : MergeOfLanes(aggregate, subset);
}

FormulaPtr TotalMerger::MergeOfValue(const Formula& aggregate, const Subset& subset) {
  using enum LaneTotal::Kind;
  const Formula::Call& call = *aggregate.As<Formula::Call>();
  const std::string_view name = call.function->name;
  const FormulaPtr& argument = aggregate.operands[0];
  const auto merged = [&](std::string_view how, const FormulaPtr& total) {
    return Aggregated(how, total, subset.conditions, aggregate.position);
  };
  if (call.distinct) return nullptr;
  if (name == "count")
    return Computed(CellOp::kCoalesce, {merged("sum", CellCount(subset)), Integer(0)});
  if (argument->type != Type::kNumber) return nullptr;
  if (name == "min" || name == "max")
    return merged(name, Total({name == "min" ? kMin : kMax, argument, subset.tests}));
  if (name != "sum" && name != "avg") return MergeSpread(aggregate, subset);
  FormulaPtr sum = merged("sum", Total({kSum, argument, subset.tests}));
  if (name == "sum") return sum;
  return Computed(CellOp::kDivide, {sum, Widest(merged("sum", CellCount(subset)))});
}

// What stands for a lane counts once for each of its rows.
FormulaPtr TotalMerger::MergeOfLanes(const FormulaPtr& aggregate, Subset subset) {
  const Formula::Call& call = *aggregate->As<Formula::Call>();
  const std::string_view name = call.function->name;
  const auto arguments = std::span(aggregate->operands).first(call.arguments);
  if (call.distinct || call.function->picks_value)  // repeats do not matter
    return Recalled(*aggregate, call, {arguments.begin(), arguments.end()}, subset.conditions);
  if (name != "count" && name != "sum" && name != "avg") return nullptr;
  const FormulaPtr rows = RowCount(subset);
  if (name == "sum" && aggregate->type == Type::kInteger)
    return Recalled(*aggregate, {&WeightedSum()}, {arguments[0], rows}, subset.conditions);
  for (const FormulaPtr& argument : arguments)
    subset.conditions.push_back(Computed(CellOp::kNot, {IsNullTest(WithoutLabel(argument))}));
  const auto sum = [&](const FormulaPtr& term) {
    return Aggregated("sum", term, subset.conditions, aggregate->position);
  };
  if (name == "count") return Computed(CellOp::kCoalesce, {sum(rows), Integer(0)});
  if (aggregate->type != Type::kNumber) return nullptr;
  FormulaPtr total = sum(Computed(CellOp::kMultiply, {Widest(arguments[0]), Widest(rows)}));
  return name == "sum" ? total : Computed(CellOp::kDivide, {total, Widest(sum(rows))});
}

// Each lane adds its own squares, and those of its mean's distance from the group's. Nothing is
// taken from a sum of squares, so nothing cancels.
FormulaPtr TotalMerger::MergeSpread(const Formula& aggregate, const Subset& subset) {
  using enum CellOp;
  const auto* spread =
      std::ranges::find(kSpreads, aggregate.As<Formula::Call>()->function->name, &Spread::name);
  if (spread == kSpreads.end()) return nullptr;
  const FormulaPtr& argument = aggregate.operands[0];
  const size_t at = aggregate.position;
  const FormulaPtr count = Widest(CellCount(subset));
  const FormulaPtr sum = Total({LaneTotal::Kind::kSum, argument, subset.tests});
  const auto of_group = [&](const FormulaPtr& term) {
    const std::vector<FormulaPtr>& keys = query_.grouping.value().keys;
    std::vector<FormulaPtr> clauses = FilterClause(subset.conditions);
    const Formula::Call window{
        .filtered = !clauses.empty(), .over = true, .partition_keys = keys.size()};
    std::ranges::copy(keys, std::back_inserter(clauses));
    return MakeCall("sum", {term}, at, window, clauses);
  };
  const FormulaPtr gap = Computed(kSubtract, {Computed(kDivide, {sum, count}),
                                              Computed(kDivide, {of_group(sum), of_group(count)})});
  const FormulaPtr squares =
      Computed(kAdd, {Total({LaneTotal::Kind::kSquares, argument, subset.tests}),
                      Computed(kMultiply, {count, Computed(kMultiply, {gap, gap})})});
  const FormulaPtr freedom = Computed(kSubtract, {Aggregated("sum", count, subset.conditions, at),
                                                  ConstantFormula(Real(spread->ddof), 0)});
  const FormulaPtr variance =
      Computed(kDivide, {Aggregated("sum", squares, subset.conditions, at), freedom});
  return Computed(
      kSelect, {Computed(kGreater, {freedom, ConstantFormula(0.0, 0)}),
                spread->is_root ? Computed(kSqrt, {variance}) : variance, ConstantFormula({}, 0)});
}

}  // namespace cuboid
