#pragma once

#include <functional>
#include <vector>

#include "parser/syntax.h"
#include "server/session/client_port.h"
#include "server/session/statement_context.h"

namespace cuboid {

// Where the result of a SELECT goes: one of these is called.
struct Destination {
  std::function<void(const NodePtr&)> matrix;  // not yet computed
  std::function<void(TableSource&)> table;
  // Then a number that stands alone and has no alias is a matrix, and such a NULL is an error.
  bool is_file = false;
  // Else an output that is only a test gives 1 or 0.
  bool keeps_booleans = false;
};

void RunSelect(const syntax::Select& select, const Destination& destination,
               StatementContext& context, ClientPort& client);

// What the workers would compute for it.
std::vector<NodePtr> NeedsOf(const syntax::Select& select, StatementContext& context,
                             ClientPort& client);

}  // namespace cuboid
