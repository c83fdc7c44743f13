#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "optimizer/bind/bound_value.h"
#include "optimizer/expr/bind_context.h"
#include "parser/syntax.h"

namespace cuboid {

class Arguments;

// Of a function or a procedure.
struct Signature {
  std::string name;
  std::vector<std::string> parameters;  // none if a function takes one or more operands, all alike
  bool variadic = parameters.empty();
  std::vector<std::string> take_rows;  // the parameters that take all rows of a query or a list

  // "A, axis, mask".
  std::string Spelled() const;
};

struct Function : Signature {
  Function(std::string name, std::vector<std::string> parameters,
           std::function<BoundValue::Value(const Arguments&)> bind,
           std::vector<std::string> take_rows = {})
      : Signature{.name = std::move(name),
                  .parameters = std::move(parameters),
                  .take_rows = std::move(take_rows)},
        bind(std::move(bind)) {}

  std::function<BoundValue::Value(const Arguments&)> bind;
};

// What is built in and has several results, and so is called like a procedure.
struct Decomposition : Signature {
  std::vector<std::string> results;
  std::function<std::vector<NodePtr>(const Arguments&)> bind;
};
const std::vector<Decomposition>& AllDecompositions();

// Sorted by name.
const std::vector<Function>& AllFunctions();
// In any case. Null if there is none.
const Function* FindFunction(std::string_view name);
const Decomposition* FindDecomposition(std::string_view name);
// Whether no procedure may have the name. One that a release has left free stays so.
bool IsReserved(std::string_view name);

// The groups that make up `AllFunctions`, one file each.
std::vector<Function> ShapeFunctions();
std::vector<Function> MakeFunctions();
std::vector<Function> CellFunctions();
std::vector<Function> ReduceFunctions();
std::vector<Function> OrderFunctions();
std::vector<Function> SelectFunctions();
std::vector<Function> LabelFunctions();
std::vector<Function> SolveFunctions();
std::vector<Function> GraphFunctions();
std::vector<Function> QueryFunctions();

// The arguments of one call, matched to the function's parameters. NULL counts as left out.
// The accessors throw if the argument is of the wrong type, or left out and without a default.
class Arguments {
 public:
  Arguments(const Signature& function, BindContext& context)
      : function_(function), context_(context) {}

  // Of the next argument, which may have a name.
  bool TakesRows(const std::optional<syntax::Identifier>& name) const;
  void Add(const std::optional<syntax::Identifier>& name, BoundValue term);

  BindContext& context() const { return context_; }

  bool Has(const std::string& parameter) const;
  // Even as NULL.
  bool WasGiven(const std::string& parameter) const { return named_.contains(parameter); }
  const BoundValue& operator[](const std::string& parameter) const;
  const NodePtr& Numeric(const std::string& parameter) const;
  double Number(const std::string& parameter, double otherwise) const;
  int64_t Integer(const std::string& parameter) const;
  // What `axis` names, or the whole matrix.
  ReduceAxis Lanes() const;
  // The same for a function that runs along its lanes, where only a vector `A` can do without.
  ReduceAxis LanesAlong() const;
  // Null if there is none.
  NodePtr Mask() const { return Has("mask") ? Numeric("mask") : nullptr; }
  // Of a function without named parameters.
  std::vector<NodePtr> Operands() const;

  // An error that points at the argument: "`parameter` of `function` must be `requirement`".
  Error Invalid(const std::string& parameter, std::string_view requirement,
                std::string hint = {}) const;

  // "the argument `parameter` of `function`".
  std::string Role(const std::string& parameter) const;

 private:
  // Null if the function has none for the next argument.
  const std::string* ParameterFor(const std::optional<syntax::Identifier>& name) const;

  const Signature& function_;
  BindContext& context_;
  std::map<std::string, BoundValue> named_;
  std::vector<BoundValue> operands_;
  bool seen_name_ = false;
};

}  // namespace cuboid
