#include "server/statements/procedure_call.h"

#include <algorithm>
#include <list>
#include <utility>

#include "core/base/finally.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/traversal.h"

namespace cuboid {
namespace {

constexpr size_t kDeepestCall = 100;

void RequireResults(const std::string& name, std::span<const std::string> results, size_t wanted) {
  if (results.size() == wanted) return;
  const std::string into = results.empty() ? "" : " INTO " + Joined(results);
  throw Error(ErrorCode::kArgument,
              Format("{} has {}, not {}", name, Counted(std::ssize(results), "result"), wanted),
              Format("write CALL {}(...){}", name, into));
}

}  // namespace

ProcedureCalls::ProcedureCalls(StatementContext& context, BodyRunner run)
    : context_(context), run_(std::move(run)) {}

std::vector<NodePtr> ProcedureCalls::Plan(const syntax::Call& call, size_t results,
                                          Binder& binder) {
  if (context_.FindProcedure(call.function)) {
    throw Error(ErrorCode::kArgument,
                Format("the plans of {} are only known as it runs", call.function),
                "EXPLAIN ANALYZE runs it, and shows them");
  }
  const Decomposition* decomposition = FindDecomposition(call.function);
  if (decomposition == nullptr) throw UnknownCallee(call.function, "procedure", context_);
  RequireResults(decomposition->name, decomposition->results, results);
  return decomposition->bind(binder.BindArguments(call, *decomposition));
}

std::vector<Value> ProcedureCalls::Call(const syntax::Call& call, size_t results, Binder& binder) {
  const ProcedurePtr procedure = context_.FindProcedure(call.function);
  if (!procedure || context_.only_plans()) {
    const std::vector<MatrixPtr> matrices =
        context_.driver().Materialize(Plan(call, results, binder));
    return {matrices.begin(), matrices.end()};
  }
  const Signature signature = procedure->signature();
  std::vector<std::string> names;
  for (const syntax::Identifier& result : procedure->definition().results)
    names.push_back(result.text);
  RequireResults(signature.name, names, results);
  return Run(*procedure, binder.BindArguments(call, signature));
}

std::optional<Value> ProcedureCalls::CallAsFunction(const syntax::Call& call, Binder& binder) {
  if (!context_.FindProcedure(call.function) && FindDecomposition(call.function) == nullptr)
    return std::nullopt;
  return Call(call, 1, binder).front();
}

std::vector<Value> ProcedureCalls::Run(const Procedure& procedure, const Arguments& arguments) {
  if (StackIsLow()) return OnFreshStack([&] { return Run(procedure, arguments); });
  const syntax::CreateProcedure& definition = procedure.definition();
  if (running_.size() == kDeepestCall) {
    throw Error(ErrorCode::kLimit,
                Format("procedures are nested too deeply: {} calls", running_.size()));
  }
  std::map<std::string, Value> variables;
  for (const auto& [name, otherwise] : definition.parameters) {
    // The library takes NULL for a default, as functions do.
    const bool given =
        procedure.in_library() ? arguments.Has(name.text) : arguments.WasGiven(name.text);
    if (otherwise && !given) continue;
    const BoundValue& term = arguments[name.text];
    variables[name.text] = PointingAt(term.position, [&] { return context_.Evaluate(term); });
  }

  SessionState& state = context_.state();
  Settings settings = state.settings;
  std::list<LoopInvariants> loops;
  bool in_procedure = true;
  bool in_library = procedure.in_library();
  const auto exchange_scopes = [&] {
    std::swap(state.variables, variables);
    std::swap(state.settings, settings);
    std::swap(context_.activity().in_procedure, in_procedure);
    std::swap(context_.activity().in_library, in_library);
    context_.driver().SwapLoops(loops);
  };
  try {
    running_.push_back(definition.name.text);
    exchange_scopes();
    const Finally leave([&] {
      exchange_scopes();
      running_.pop_back();
    });
    return RunInScope(definition);
  } catch (const Error& error) {
    throw WithLocations(error, procedure, context_.activity().in_library);
  }
}

std::vector<Value> ProcedureCalls::RunInScope(const syntax::CreateProcedure& definition) {
  std::map<std::string, Value>& variables = context_.state().variables;
  for (const auto& [name, otherwise] : definition.parameters) {
    if (variables.contains(name.text)) continue;
    Value value = context_.Evaluate(Binder(context_).Bind(*otherwise));
    variables[name.text] = std::move(value);
  }
  run_(definition.body);
  std::vector<Value> results;
  for (const auto& [name, position] : definition.results) {
    if (!variables.contains(name))
      throw Error(ErrorCode::kName, Format("the result {} was never set", name),
                  Format("set it with LET {} = ...", name))
          .At(position);
    results.push_back(variables.at(name));
  }
  return results;
}

// The library goes by the name that the user called. Of the user's own, the innermost is named.
Error ProcedureCalls::WithLocations(const Error& error, const Procedure& procedure,
                                    bool from_library) {
  const std::string& name = procedure.definition().name.text;
  std::string message = error.what();
  if (procedure.in_library()) {
    if (!from_library) message = Format("{}: {}", name, message);
  } else if (!std::exchange(located_, true)) {
    const std::string_view before =
        std::string_view(procedure.text()).substr(0, error.position().value_or(0));
    message += Format(" (in {}, line {})", name, std::ranges::count(before, '\n') + 1);
  }
  return {error.code(), message, error.hint()};
}

}  // namespace cuboid
