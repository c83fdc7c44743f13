#include "optimizer/bind/functions.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {

std::string Signature::Spelled() const {
  std::string signature;
  for (const std::string& parameter : parameters) {
    signature += (signature.empty() ? "" : ", ") + parameter;
  }
  return variadic ? "A, ..." : signature;
}

const std::vector<Function>& AllFunctions() {
  static const std::vector<Function> functions = [] {
    std::vector<Function> all;
    for (const auto& group : {ShapeFunctions(), MakeFunctions(), CellFunctions(), ReduceFunctions(),
                              OrderFunctions(), SelectFunctions(), LabelFunctions(),
                              SolveFunctions(), GraphFunctions(), QueryFunctions()}) {
      all.insert(all.end(), group.begin(), group.end());
    }
    std::ranges::sort(all, {}, &Function::name);
    return all;
  }();
  return functions;
}

const Function* FindFunction(std::string_view name) {
  const auto found = std::ranges::find(AllFunctions(), Lowercase(name), &Function::name);
  return found != AllFunctions().end() ? &*found : nullptr;
}

const Decomposition* FindDecomposition(std::string_view name) {
  const auto found = std::ranges::find(AllDecompositions(), Lowercase(name), &Decomposition::name);
  return found != AllDecompositions().end() ? &*found : nullptr;
}

bool IsReserved(std::string_view name) {
  constexpr std::array kLeftFree = {
      "all",    "any",       "append_row", "argsort",       "clip",     "corr",  "cos",
      "cov",    "erf",       "expm1",      "ismatrix",      "ln",       "log10", "logdet",
      "median", "nnls_rows", "overlap",    "pinv",          "position", "pow",   "quantile",
      "ranks",  "relax",     "reshape",    "row_distances", "sin",      "sort",  "spread_min",
      "tril",   "triu",      "exists",     "matrix"};
  return (FindFunction(name) != nullptr || FindDecomposition(name) != nullptr) &&
         std::ranges::find(kLeftFree, Lowercase(name)) == kLeftFree.end();
}

const std::string* Arguments::ParameterFor(const std::optional<syntax::Identifier>& name) const {
  const auto& parameters = function_.parameters;
  auto parameter = parameters.begin() + std::ssize(named_);
  if (name) {
    parameter = std::ranges::find(parameters, name->text);
    if (parameter == parameters.end())
      parameter = std::ranges::find(parameters, Lowercase(name->text), Lowercase);
  }
  return parameter != parameters.end() ? &*parameter : nullptr;
}

bool Arguments::TakesRows(const std::optional<syntax::Identifier>& name) const {
  const std::string* parameter = ParameterFor(name);
  return parameter != nullptr && std::ranges::count(function_.take_rows, *parameter) > 0;
}

void Arguments::Add(const std::optional<syntax::Identifier>& name, BoundValue term) {
  const auto refuse = [&](const std::string& message) {
    return Error(ErrorCode::kArgument, message,
                 Format("it is {}({})", function_.name, function_.Spelled()))
        .At(name ? name->position : term.position);
  };
  if (!name && function_.variadic) {
    operands_.push_back(std::move(term));
    return;
  }
  if (!name && seen_name_) throw refuse("an argument without a name cannot follow a named one");
  seen_name_ = name.has_value();
  const std::string* parameter = ParameterFor(name);
  if (parameter == nullptr) {
    throw refuse(name ? Format("{} has no argument named {}", function_.name, name->text)
                      : Format("{} takes at most {}", function_.name,
                               Counted(std::ssize(function_.parameters), "argument")));
  }
  if (named_.contains(*parameter)) throw refuse(Role(*parameter) + " is given twice");
  named_.emplace(*parameter, std::move(term));
}

bool Arguments::Has(const std::string& parameter) const {
  const auto found = named_.find(parameter);
  return found != named_.end() && (!found->second.is_null() || found->second.rows);
}

const BoundValue& Arguments::operator[](const std::string& parameter) const {
  const auto found = named_.find(parameter);
  if (found != named_.end()) return found->second;
  throw Error(ErrorCode::kArgument, Role(parameter) + " is missing",
              Format("it is {}({})", function_.name, function_.Spelled()));
}

const NodePtr& Arguments::Numeric(const std::string& parameter) const {
  return (*this)[parameter].Numeric(Role(parameter));
}

double Arguments::Number(const std::string& parameter, double otherwise) const {
  return Has(parameter) ? (*this)[parameter].Number(Role(parameter), context_) : otherwise;
}

int64_t Arguments::Integer(const std::string& parameter) const {
  return (*this)[parameter].Integer(Role(parameter), context_);
}

ReduceAxis Arguments::Lanes() const {
  if (!Has("axis")) return ReduceAxis::kWhole;
  const int64_t axis = Integer("axis");
  if (axis == 0 || axis == -2) return ReduceAxis::kColumns;
  if (axis == 1 || axis == -1) return ReduceAxis::kRows;
  throw Invalid("axis", Format("0 or 1, not {}", axis));
}

ReduceAxis Arguments::LanesAlong() const {
  if (Has("axis")) return Lanes();
  const Node& operand = *Numeric("A");
  if (operand.shape().cols == 1) return ReduceAxis::kColumns;
  if (operand.shape().rows == 1) return ReduceAxis::kRows;
  throw Error(ErrorCode::kArgument,
              Format("{} of {} needs an axis", function_.name, DescribeWithShape(operand)),
              "axis => 0 runs down each column, and axis => 1 along each row");
}

std::vector<NodePtr> Arguments::Operands() const {
  if (operands_.empty()) {
    throw Error(ErrorCode::kArgument, function_.name + " needs at least one argument");
  }
  std::vector<NodePtr> nodes;
  nodes.reserve(operands_.size());
  for (const BoundValue& term : operands_)
    nodes.push_back(term.Numeric("an argument of " + function_.name));
  return nodes;
}

Error Arguments::Invalid(const std::string& parameter, std::string_view requirement,
                         std::string hint) const {
  const Error error(ErrorCode::kArgument, Format("{} must be {}", Role(parameter), requirement),
                    std::move(hint));
  return Has(parameter) ? error.At((*this)[parameter].position) : error;
}

std::string Arguments::Role(const std::string& parameter) const {
  return Format("the argument {} of {}", parameter, function_.name);
}

}  // namespace cuboid
