#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "optimizer/bind/bound_value.h"
#include "optimizer/bind/functions.h"
#include "optimizer/expr/bind_context.h"
#include "parser/syntax.h"

namespace cuboid {

Error UnknownName(const std::string& name, BindContext& context);
// `noun` is what the call would need: a function or a procedure.
Error UnknownCallee(const std::string& name, std::string_view noun, BindContext& context);

// Integer labels have 64 bits, and a number only 53, so a literal one is taken from the text.
std::optional<int64_t> WrittenInteger(const syntax::Expression& expression);

struct NamedQuery;
struct Query;

// Turns the expressions of one statement into nodes. Errors point into the statement.
class Binder {
 public:
  explicit Binder(BindContext& context) : context_(context) {}

  BoundValue Bind(const syntax::Expression& expression);
  // An integer with all its digits, or a string. `among_strings`, a long integer from a parameter
  // or a query is spelled.
  Label BindId(const syntax::Expression& expression, std::string_view role, bool among_strings);
  // A query in parentheses that has several columns states its cells.
  NodePtr BindMatrix(const syntax::Expression& expression, std::string_view role);
  Moment BindMoment(const syntax::AsOf& as_of);
  // The values of IN $list.
  std::vector<Datum> BindList(const syntax::Parameter& parameter);
  Arguments BindArguments(const syntax::Call& call, const Signature& signature);

  // Lets names stand for expressions, which are computed only as part of those that use them.
  void Define(std::span<const syntax::Binding> bindings);
  bool Defines(const std::string& name) const {
    return defined_.contains(name) || queries_.contains(name);
  }
  // Null unless such a name stands for a query.
  NamedQuery* QueryNamed(const std::string& name) const;
  bool Knows(const std::string& name) const {
    return names_.contains(name) || queries_.contains(name) || context_.Lookup(name);
  }
  // As a number, a string or NULL.
  bool KnowsValue(const std::string& name) const;
  // From now on this name is a column of a query, and no value. Unless it `hides`, a matrix or a
  // variable of that name is still found.
  void Reserve(const std::string& column, bool hides) { columns_[column] |= hides; }

 private:
  using Bound = BoundValue::Value;

  Bound BindForm(const syntax::Number& number);
  Bound BindForm(const syntax::String& string);
  Bound BindForm(const syntax::Null& null);
  BoundValue BindForm(const syntax::Name& name);
  Bound BindForm(const syntax::Qualified& name);
  Bound BindForm(const syntax::AsOf& as_of);
  BoundValue BindForm(const syntax::Parameter& parameter);
  Bound BindForm(const syntax::MatrixLiteral& literal);
  Bound BindForm(const syntax::Operator& form);
  Bound BindForm(const syntax::Product& product);
  Bound BindForm(const syntax::Transpose& transpose);
  Bound BindForm(const syntax::In& in);
  Bound BindForm(const syntax::InSet& in);
  Bound BindForm(const syntax::Between& between);
  Bound BindForm(const syntax::Like& like);
  Bound BindForm(const syntax::IsNull& test);
  Bound BindForm(const syntax::Case& form);
  Bound BindForm(const syntax::Cast& cast);
  Bound BindForm(const syntax::Call& call);
  Bound BindForm(const syntax::Subscript& subscript);
  BoundValue BindForm(const syntax::Subquery& subquery);
  BoundValue BindForm(const syntax::With& with);

  // Empty unless the expression is a query in parentheses, or names one. It must not outlive this.
  RowSet BindRows(const syntax::Expression& expression) const;
  RowSet RowsOf(const syntax::Select& select) const;
  RowSet RowsOf(const syntax::Parameter& list);
  BoundValue BindScalar(const syntax::Select& select) const;
  // For an argument that takes rows. A list may be both.
  BoundValue BindRowsOrValue(const syntax::Expression& expression);
  NodePtr BindMembership(const syntax::Expression& operand, const RowSet& set);

  NodePtr Operate(CellOp op, const std::vector<BoundValue>& operands);

  BindContext& context_;
  // One node a name, so that two mentions of a matrix are seen to be the same.
  std::map<std::string, Bound> names_, parameters_, versions_;
  std::map<std::string, std::shared_ptr<NamedQuery>> queries_;
  std::map<std::string, bool> columns_;
  std::set<std::string> defined_;
};

// A query that WITH has named. It is bound when it is first used.
struct NamedQuery {
  const syntax::Select& select;
  Binder binder;  // as it was then
  std::shared_ptr<const Query> bound;
  std::optional<BoundValue> value;  // once it has stood for one
};

}  // namespace cuboid
