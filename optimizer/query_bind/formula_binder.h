#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "optimizer/bind/binder.h"
#include "optimizer/query/query_context.h"
#include "optimizer/query_bind/scope.h"

namespace cuboid {

// Converts the operands as the operator needs them. Throws if they do not fit it.
FormulaPtr Operate(CellOp op, std::vector<FormulaPtr> operands, size_t position);
// An associative one over one or more operands, as a balanced tree.
FormulaPtr Fold(CellOp op, std::span<const FormulaPtr> operands, size_t position);

// Turns the expressions of one query into formulas. A part that names no column is a matrix
// expression, which is computed now and must give one value.
class FormulaBinder {
 public:
  // Where an expression stands.
  struct Clause {
    std::string_view name;
    bool has_aggregates = false;
    bool has_windows = false;
    bool prefers_aliases = false;  // to variables
  };

  // The query has its sources. The references must outlive it.
  FormulaBinder(const Query& query, const Scope& scope, const Binder& binder,
                QueryContext& context);

  FormulaPtr Bind(const syntax::Expression& expression, Clause clause);
  // The parts between its ANDs. Null gives none.
  std::vector<FormulaPtr> BindConditions(const syntax::Expression* expression, Clause clause);

  void AddAlias(const std::string& name, FormulaPtr formula) {
    aliases_.emplace(name, std::move(formula));
  }

 private:
  FormulaPtr Bind(const syntax::Expression& expression);
  FormulaPtr BindConstant(const syntax::Expression& expression);

  // Each gives null if the expression is left to the binder of matrices.
  FormulaPtr BindForm(const auto& /*form*/, size_t /*position*/) { return nullptr; }
  FormulaPtr BindForm(const syntax::Name& name, size_t position);
  FormulaPtr BindForm(const syntax::Qualified& name, size_t position);
  FormulaPtr BindForm(const syntax::Transpose& transpose, size_t /*position*/) {
    return scope_.FindColumnT(transpose);
  }
  FormulaPtr BindForm(const syntax::Operator& form, size_t position);
  FormulaPtr BindForm(const syntax::In& in, size_t position);
  FormulaPtr BindForm(const syntax::InSet& in, size_t position);
  FormulaPtr BindForm(const syntax::Between& between, size_t position);
  FormulaPtr BindForm(const syntax::Like& like, size_t position);
  FormulaPtr BindForm(const syntax::IsNull& test, size_t position);
  FormulaPtr BindForm(const syntax::Case& form, size_t position);
  FormulaPtr BindForm(const syntax::Cast& cast, size_t position);
  FormulaPtr BindForm(const syntax::Subquery& subquery, size_t position);

  // One that reads no outer field is computed now.
  FormulaPtr BindScalar(Query query, size_t position);

  // In call_binder.cc.
  FormulaPtr BindForm(const syntax::Call& call, size_t position);
  FormulaPtr BindCellFunction(CellOp op, const syntax::Call& call, size_t position);
  FormulaPtr BindSqlFunction(const SqlFunction& function, const syntax::Call& call,
                             size_t position);
  // These add to the call, and to the operands that follow its arguments.
  void BindOrder(std::span<const syntax::SortKey> keys, Formula::Call& call,
                 std::vector<FormulaPtr>& clauses);
  void BindWindow(const syntax::Window& window, Formula::Call& call,
                  std::vector<FormulaPtr>& clauses);
  // Whether it names a column or an alias, or has an aggregate.
  bool IsAboutRows(const syntax::Expression& expression) const;

  const Query& query_;
  const Scope& scope_;
  const Binder& outer_binder_;
  Binder binder_;  // which refuses the columns
  QueryContext& context_;
  Clause clause_;
  bool in_aggregate_ = false;
  std::map<std::string, FormulaPtr> aliases_;
};

}  // namespace cuboid
