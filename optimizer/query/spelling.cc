#include "optimizer/query/spelling.h"

#include <algorithm>
#include <array>

#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/conversion.h"
#include "optimizer/expr/cell_operators.h"
#include "optimizer/query/sql_functions.h"

namespace cuboid {
namespace {

constexpr int kLevelsSpelled = 8;
constexpr size_t kBytesSpelled = 300;

std::string SpellConstant(const Datum& value, Column::Type type) {
  if (value.index() == 0) return "NULL";
  const std::string text = Abridged(TextOf(value, type), kBytesSpelled);
  const bool is_quoted = type == Column::Type::kText || type == Column::Type::kDate ||
                         type == Column::Type::kTimestamp;
  return is_quoted ? Quoted(text) : text;
}

std::string SpellMembers(const std::vector<Datum>& values, Column::Type type) {
  constexpr size_t kMostSpelled = 3;
  if (values.size() > kMostSpelled) return Counted(std::ssize(values), "value");
  std::vector<std::string> members;
  members.reserve(values.size());
  for (const Datum& value : values) members.push_back(SpellConstant(value, type));
  return Joined(members);
}

// Empty for a column that no statement names.
std::string ColumnName(const Source& source, size_t column, bool as_label) {
  const auto axis = [&](bool rows) {
    return std::string(rows ? "row" : "col") + (as_label ? "" : "_index");
  };
  const auto output = [&](const Query& query) {
    return column < query.names.size() ? query.names[column] : "";
  };
  const Overloaded name{
      [&](const Source::Cells&) {
        return column == Source::Cells::kValue ? "value" : axis(column == Source::Cells::kRow);
      },
      [&](const Source::Lanes& lanes) {
        return column == Source::Lanes::kPosition ? axis(lanes.are_rows) : "group";
      },
      [&](const Source::Rows& rows) {
        const std::vector<Column>& columns = rows.relation->columns();
        return column < columns.size() ? columns[column].name : "";
      },
      [&](const Source::Nested& nested) { return output(*nested.query); },
      [&](const Source::Combined& combined) { return output(*combined.queries.front()); },
  };
  return std::visit(name, source.form);
}

}  // namespace

std::string Spelling::Of(const Formula& formula) const {
  return Abridged(Spell(formula, kLevelsSpelled), kBytesSpelled);
}

std::string Spelling::Of(const SortKey& key) const {
  return Of(*key.formula) + (key.direction.descending ? " DESC" : "") +
         (key.direction.nulls_first ? " NULLS FIRST" : "");
}

std::string Spelling::SpellField(Formula::Field field, bool as_label, int levels) const {
  if (query_.grouping && query_.grouping->id == field.source) {
    const auto& [id, keys, aggregates] = *query_.grouping;
    const size_t n = field.column;
    const Formula& formula = *(n < keys.size() ? keys[n] : aggregates[n - keys.size()]);
    const auto* inner = formula.As<Formula::Field>();
    return inner != nullptr ? SpellField(*inner, as_label, levels) : SpellOperand(formula, levels);
  }
  const auto source = std::ranges::find(query_.sources, field.source, &Source::id);
  if (source == query_.sources.end())
    return outer_ != nullptr ? outer_->SpellField(field, as_label, levels) : "…";
  const auto* lanes = source->As<Source::Lanes>();
  if (lanes != nullptr && field.column >= Source::Lanes::kFirstVector)
    return Format("total_{}", field.column - Source::Lanes::kFirstVector + 1);
  const std::string column = ColumnName(*source, field.column, as_label);
  return (source->name.empty() ? "" : source->name + ".") + (column.empty() ? "number" : column);
}

std::string Spelling::SpellOperand(const Formula& operand, int levels) const {
  const auto* apply = operand.As<Formula::Apply>();
  const bool is_infix = apply != nullptr && !IsFunction(apply->op) && apply->op != CellOp::kSelect;
  return is_infix ? "(" + Spell(operand, levels) + ")" : Spell(operand, levels);
}

std::string Spelling::SpellList(std::span<const FormulaPtr> formulas, int levels) const {
  std::vector<std::string> parts;
  parts.reserve(formulas.size());
  for (const FormulaPtr& formula : formulas) parts.push_back(Spell(*formula, levels));
  return Joined(parts);
}

std::string Spelling::SpellOperator(CellOp op, const Formula& formula, int levels) const {
  const auto operand = [&](size_t n) { return SpellOperand(*formula.operands[n], levels); };
  if (IsFunction(op)) return Format("{}({})", NameOf(op), SpellList(formula.operands, levels));
  if (op == CellOp::kSelect)
    return Format("CASE WHEN {} THEN {} ELSE {} END", operand(0), operand(1), operand(2));
  if (formula.operands.size() == 2) return Format("{} {} {}", operand(0), NameOf(op), operand(1));
  return Format("{}{}{}", NameOf(op), op == CellOp::kNot ? " " : "", operand(0));
}

std::string Spelling::SpellCall(const Formula::Call& call, const Formula& formula,
                                int levels) const {
  std::span<const FormulaPtr> rest = formula.operands;
  const auto take = [&](size_t count) {
    std::string list = SpellList(rest.first(count), levels);
    rest = rest.subspan(count);
    return list;
  };
  const bool counts_rows = call.arguments == 0 && call.function->name == "count";
  std::string text = Format("{}({}{})", call.function->name, call.distinct ? "DISTINCT " : "",
                            counts_rows ? "*" : take(call.arguments));
  if (call.filtered) text += " FILTER (WHERE " + take(1) + ")";
  if (!call.over) return text;
  text += call.partition_keys > 0 ? " OVER (PARTITION BY " + take(call.partition_keys) : " OVER (";
  for (size_t n = 0; n < call.order.size(); ++n) {
    text += n > 0 ? ", " : call.partition_keys > 0 ? " ORDER BY " : "ORDER BY ";
    text += take(1) + (call.order[n].descending ? " DESC" : "");
  }
  return text + ")";
}

std::string Spelling::Spell(const Formula& formula, int levels) const {
  if (levels == 0 && !formula.operands.empty()) return "…";
  const int below = std::max(levels - 1, 0);
  const auto operand = [&](size_t n) { return SpellOperand(*formula.operands[n], below); };
  const Overloaded spell{
      [&](const Formula::Constant& constant) {
        return SpellConstant(constant.value, formula.type);
      },
      [&](const Formula::Field& field) { return SpellField(field, /*as_label=*/false, levels); },
      [&](const Formula::LabelAt&) {
        const auto* field = formula.operands[0]->As<Formula::Field>();
        return field != nullptr ? SpellField(*field, /*as_label=*/true, below) : operand(0);
      },
      [&](const Formula::PositionOf&) { return "index_of(" + operand(0) + ")"; },
      [&](const Formula::Apply& apply) { return SpellOperator(apply.op, formula, below); },
      [&](const Formula::Convert&) { return operand(0); },
      [&](const Formula::Among& among) {
        return Format("{} IN ({})", operand(0),
                      SpellMembers(*among.values, formula.operands[0]->type));
      },
      [&](const Formula::Like&) { return operand(0) + " LIKE " + operand(1); },
      [&](const Formula::IsNull&) { return operand(0) + " IS NULL"; },
      [&](const Formula::Call& call) { return SpellCall(call, formula, below); },
      [&](const Formula::Subquery& subquery) {
        using enum Formula::Subquery::Test;
        const std::string test = subquery.test == kExists ? "EXISTS " : "";
        return (subquery.test == kContains ? operand(0) + " IN " : test) + "(SELECT …)";
      },
  };
  return std::visit(spell, formula.form);
}

}  // namespace cuboid
