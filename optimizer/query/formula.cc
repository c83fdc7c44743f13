#include "optimizer/query/formula.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "optimizer/query/kernels.h"
#include "optimizer/query/query.h"
#include "optimizer/query/sql_functions.h"

namespace cuboid {
namespace {

constexpr int64_t kLargestFormula = 100'000;
constexpr int kTallestFormula = 2000;

ElementType ElementOf(const Formula& formula) {
  using enum Column::Type;
  const auto* call = formula.As<Formula::Call>();
  const auto* convert = formula.As<Formula::Convert>();
  const bool inherits = formula.As<Formula::Apply>() != nullptr ||
                        (call != nullptr && call->function->picks_value) ||
                        (convert != nullptr && !convert->may_round);
  const auto is_narrow = [](const FormulaPtr& one) {
    return one->element == ElementType::kFloat32;
  };
  const auto fits = [&](const FormulaPtr& one) { return is_narrow(one) || one->is_constant(); };
  const auto values = std::span(formula.operands)
                          .first(call != nullptr ? call->arguments : formula.operands.size());
  const bool narrow = inherits && (formula.type == kNumber || formula.type == kBoolean) &&
                      std::ranges::any_of(values, is_narrow) && std::ranges::all_of(values, fits);
  return narrow ? ElementType::kFloat32 : ElementType::kFloat64;
}

void DeriveFromParts(Formula& formula) {
  if (const auto* subquery = formula.As<Formula::Subquery>()) {
    formula.reads = OuterFields(*subquery->query);
    formula.has_subquery = true;
  }
  formula.has_aggregate = formula.is_aggregate();
  formula.has_window = formula.As<Formula::Call>() != nullptr && formula.As<Formula::Call>()->over;
  for (const FormulaPtr& operand : formula.operands) {
    formula.reads.insert(formula.reads.end(), operand->reads.begin(), operand->reads.end());
    formula.has_aggregate |= operand->has_aggregate;
    formula.has_window |= operand->has_window;
    formula.has_subquery |= operand->has_subquery;
    formula.size += operand->size;
    formula.height = std::max(formula.height, operand->height + 1);
  }
  std::ranges::sort(formula.reads);
  formula.reads.erase(std::ranges::unique(formula.reads).begin(), formula.reads.end());
}

// Null unless a kernel computes it from constants.
FormulaPtr Folded(const Formula& formula) {
  if (formula.has_aggregate || formula.has_window ||
      !std::ranges::all_of(formula.operands, &Formula::is_constant))
    return nullptr;
  const Kernel kernel = KernelFor(formula);
  if (!kernel) return nullptr;
  Batch arguments{.rows = 1};
  for (const FormulaPtr& operand : formula.operands) {
    ColumnBuilder argument(operand->type);
    argument.Add(operand->As<Formula::Constant>()->value);
    arguments.columns.push_back(argument.Finish());
  }
  ColumnVector result;
  kernel(arguments, result);
  return ConstantFormula(result.At(0), formula.type, formula.position);
}

}  // namespace

SourceId NewSourceId() {
  static std::atomic<SourceId> last = 0;
  return ++last;
}

double Formula::Call::Bound::offset() const {
  using enum syntax::Window::Bound::Side;
  if (side == kCurrent) return 0;
  return distance.value_or(std::numeric_limits<double>::infinity()) * (side == kPreceding ? -1 : 1);
}

bool Formula::is_aggregate() const {
  const auto* call = As<Call>();
  return call != nullptr && call->function->kind == SqlFunction::Kind::kAggregate && !call->over;
}

bool Formula::Reads(SourceId source) const {
  return std::ranges::binary_search(reads, source, {}, &Field::source);
}

bool Formula::DependsOnlyOn(Field field) const {
  return !has_aggregate && !has_window &&
         std::ranges::all_of(reads, [&](Field read) { return read == field; });
}

FormulaPtr ConstantFormula(Datum value, size_t position, bool is_parameter) {
  Formula formula{.position = position};
  if (std::holds_alternative<std::string>(value)) formula.type = Column::Type::kText;
  if (std::holds_alternative<int64_t>(value)) formula.type = Column::Type::kInteger;
  formula.form = Formula::Constant{std::move(value), is_parameter};
  return std::make_shared<const Formula>(std::move(formula));
}

FormulaPtr ConstantFormula(Datum value, Column::Type type, size_t position) {
  return std::make_shared<const Formula>(Formula{
      .form = Formula::Constant{std::move(value), false}, .type = type, .position = position});
}

FormulaPtr FieldFormula(Formula::Field field, Column::Type type, ElementType element,
                        size_t position) {
  return std::make_shared<const Formula>(Formula{
      .form = field, .type = type, .element = element, .position = position, .reads = {field}});
}

FormulaPtr MakeFormula(Formula::Form form, std::vector<FormulaPtr> operands, Column::Type type,
                       size_t position) {
  Formula formula{
      .form = std::move(form), .operands = std::move(operands), .type = type, .position = position};
  formula.element = ElementOf(formula);
  DeriveFromParts(formula);
  if (formula.size > kLargestFormula || formula.height > kTallestFormula) {
    throw Error(ErrorCode::kLimit,
                Format("the expression unfolds to more than {} operators or {} levels",
                       kLargestFormula, kTallestFormula));
  }
  if (FormulaPtr constant = Folded(formula)) return constant;
  return std::make_shared<const Formula>(std::move(formula));
}

FormulaPtr WithoutLabel(const FormulaPtr& formula) {
  return formula->As<Formula::LabelAt>() != nullptr ? formula->operands[0] : formula;
}

bool AreSame(const Formula& a, const Formula& b) {
  return a.size == b.size && a.type == b.type && a.form == b.form &&
         std::ranges::equal(a.operands, b.operands, [](const FormulaPtr& x, const FormulaPtr& y) {
           return x == y || AreSame(*x, *y);
         });
}

std::vector<FormulaPtr> Conjuncts(const FormulaPtr& condition) {
  if (!condition) return {};
  if (!condition->Applies(CellOp::kAnd)) return {condition};
  std::vector<FormulaPtr> all = Conjuncts(condition->operands[0]);
  std::ranges::move(Conjuncts(condition->operands[1]), std::back_inserter(all));
  return all;
}

bool AnyPart(const Formula& formula, const std::function<bool(const Formula&)>& holds) {
  return holds(formula) || std::ranges::any_of(formula.operands, [&](const FormulaPtr& operand) {
           return AnyPart(*operand, holds);
         });
}

FormulaPtr Substituted(const FormulaPtr& formula, const Substitution& substitute) {
  if (FormulaPtr replacement = substitute(formula)) return replacement;
  std::vector<FormulaPtr> operands;
  operands.reserve(formula->operands.size());
  for (const FormulaPtr& operand : formula->operands)
    operands.push_back(Substituted(operand, substitute));
  Formula::Form form = formula->form;
  if (auto* subquery = std::get_if<Formula::Subquery>(&form)) {
    subquery->query = Substituted(*subquery->query, substitute);
  } else if (operands == formula->operands) {
    return formula;
  }
  return MakeFormula(std::move(form), std::move(operands), formula->type, formula->position);
}

}  // namespace cuboid
