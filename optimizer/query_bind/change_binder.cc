#include "optimizer/query_bind/change_binder.h"

#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/subquery.h"
#include "optimizer/query/coercion.h"
#include "optimizer/query_bind/formula_binder.h"
#include "optimizer/query_bind/from_binder.h"

namespace cuboid {

Query BindMatrixChange(const NodePtr& matrix, std::span<const syntax::Option> assignments,
                       const syntax::Expression* where, QueryContext& context) {
  const Binder binder(context.matrices());
  Scope scope(nullptr);
  Query query{.names = {"row", "col", "value"}};
  AddMatrix(matrix, Describe(*matrix), 0, context.matrices(), scope, query);
  FormulaBinder formulas(query, scope, binder, context);
  query.outputs = {scope.Find({"row_index"}), scope.Find({"col_index"}), ConstantFormula(1.0, 0)};
  for (const auto& [column, value] : assignments) {
    if (column.text != "value") {
      throw Error(ErrorCode::kSyntax, "UPDATE can only set value, not " + column.text,
                  "to move a cell, DELETE it and INSERT it")
          .At(column.position);
    }
    query.outputs.back() =
        AsNumber(Numeric(formulas.Bind(*value, {"SET"}), "the expression in SET"));
  }
  query.filters = formulas.BindConditions(where, {"WHERE"});
  return query;
}

Query BindTableChange(const RelationPtr& table, const std::string& name,
                      std::span<const syntax::Option> assignments, const syntax::Expression* where,
                      QueryContext& context) {
  const Binder binder(context.matrices());
  Scope scope(nullptr);
  Query query{.names = {"row"}};
  AddTable(table, name, 0, scope, query);
  FormulaBinder formulas(query, scope, binder, context);
  query.outputs = {query.natural_order.front().formula};
  for (const auto& [written, value] : assignments) {
    const FormulaPtr field = scope.Get({{name}, written});
    const Column& column = table->columns()[field->As<Formula::Field>()->column];
    if (std::ranges::count(std::span(query.names).subspan(1), column.name) > 0) {
      throw Error(ErrorCode::kName, Format("the column {} is set twice", column.name))
          .At(written.position);
    }
    query.names.push_back(column.name);
    query.outputs.push_back(AssignedTo(formulas.Bind(*value, {"SET"}), column));
  }
  query.filters = formulas.BindConditions(where, {"WHERE"});
  return query;
}

Row BindTuple(std::span<const syntax::ExpressionPtr> tuple, std::span<const Column> columns,
              QueryContext& context) {
  const Binder binder(context.matrices());
  const Scope scope(nullptr);
  const Query nothing;
  FormulaBinder formulas(nothing, scope, binder, context);
  Row row;
  for (size_t n = 0; n < tuple.size(); ++n) {
    const FormulaPtr value = AssignedTo(formulas.Bind(*tuple[n], {"VALUES"}), columns[n]);
    row.push_back(value->is_constant() ? value->As<Formula::Constant>()->value
                                       : OnlyValueOf(*context.Run(
                                             {.names = {columns[n].name}, .outputs = {value}})));
  }
  return row;
}

FormulaPtr AssignedTo(const FormulaPtr& value, const Column& column) {
  const auto* constant = value->As<Formula::Constant>();
  const auto* number = constant != nullptr ? std::get_if<double>(&constant->value) : nullptr;
  if (number != nullptr && constant->is_parameter && column.type == Column::Type::kText)
    return ConstantFormula(SpellAsId(*number), value->position);
  if (number != nullptr && !constant->is_parameter && column.type == Column::Type::kInteger)
    RequireExactId(*number, value->position);
  return ConvertedTo(value, column.type, /*may_round=*/false);
}

}  // namespace cuboid
