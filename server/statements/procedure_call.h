#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "optimizer/bind/binder.h"
#include "server/session/statement_context.h"

namespace cuboid {

// Calls procedures for one top-level statement. An error inside one points at the call, and says
// where it arose.
class ProcedureCalls {
 public:
  using BodyRunner = std::function<void(const syntax::Body&)>;

  // The context must outlive it.
  ProcedureCalls(StatementContext& context, BodyRunner run);

  // Throws unless it has that many results.
  std::vector<Value> Call(const syntax::Call& call, size_t results, Binder& binder);
  // Empty if it is no procedure.
  std::optional<Value> CallAsFunction(const syntax::Call& call, Binder& binder);
  // The results of a decomposition, not yet computed. Throws for any other procedure.
  std::vector<NodePtr> Plan(const syntax::Call& call, size_t results, Binder& binder);

  // The procedure that the statement itself called, while that runs; else "".
  std::string outermost() const { return running_.empty() ? "" : running_.front(); }

 private:
  std::vector<Value> Run(const Procedure& procedure, const Arguments& arguments);
  std::vector<Value> RunInScope(const syntax::CreateProcedure& definition);
  Error WithLocations(const Error& error, const Procedure& procedure, bool from_library);

  StatementContext& context_;
  BodyRunner run_;
  std::vector<std::string> running_;
  bool located_ = false;  // an error is on its way out, and already says where
};

}  // namespace cuboid
