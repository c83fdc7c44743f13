#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "optimizer/bind/binder.h"
#include "optimizer/query/columns.h"

namespace cuboid {

// Turns the expressions of a query into formulas. What names no column goes to the `Binder`, and
// must give a number, a string or NULL. Errors point into the statement.
class FormulaBinder {
 public:
  struct Clause {
    std::string_view name;
    bool has_aggregates = false;
    bool prefers_aliases = false;  // to variables
    bool is_join = false;          // where text may equal a number
  };

  // The references must outlive it.
  FormulaBinder(const Columns& columns, Binder& binder, BindContext& context);

  FormulaPtr Bind(const syntax::Expression& expression, Clause clause);
  // Also checks that it is no text.
  FormulaPtr BindNumber(const syntax::Expression& expression, Clause clause);

  void AddAlias(const std::string& name, FormulaPtr formula) {
    aliases_[name] = std::move(formula);
  }
  // Those met so far, in the order of their fields.
  const std::vector<FormulaPtr>& aggregates() const { return aggregates_; }

 private:
  FormulaPtr Bind(const syntax::Expression& expression);
  FormulaPtr BindConstant(const syntax::Expression& expression);

  // Null for what is left to the `Binder`.
  FormulaPtr BindForm(const syntax::Name& name, size_t position);
  FormulaPtr BindForm(const syntax::Qualified& name, size_t position);
  FormulaPtr BindForm(const syntax::Operator& form, size_t position);
  FormulaPtr BindForm(const syntax::In& in, size_t position);
  FormulaPtr BindForm(const syntax::Between& between, size_t position);
  FormulaPtr BindForm(const syntax::Like& like, size_t position);
  FormulaPtr BindForm(const syntax::IsNull& test, size_t position);
  FormulaPtr BindForm(const syntax::Case& form, size_t position);
  FormulaPtr BindForm(const syntax::Cast& cast, size_t position);
  FormulaPtr BindForm(const syntax::Call& call, size_t position);
  static FormulaPtr BindForm(const auto& /*form*/, size_t /*position*/) { return nullptr; }

  FormulaPtr BindAggregate(ReduceOp op, const syntax::Call& call, size_t position);
  FormulaPtr Operate(CellOp op, std::vector<FormulaPtr> operands, size_t position) const;
  FormulaPtr Fold(CellOp op, std::span<const FormulaPtr> operands, size_t position) const;

  const Columns& columns_;
  Binder& binder_;
  BindContext& context_;
  Clause clause_;
  std::map<std::string, FormulaPtr> aliases_;
  std::vector<FormulaPtr> aggregates_;
};

}  // namespace cuboid
