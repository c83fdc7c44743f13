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
};

void RunSelect(const syntax::Select& select, const Destination& destination,
               StatementContext& context, ClientPort& client);

// For rows that are to be stored, whose values keep their types even without FROM.
void RunAsQuery(const syntax::Select& select, const std::function<void(TableSource&)>& read,
                StatementContext& context, ClientPort& client);

// What the workers would compute for it.
std::vector<NodePtr> NeedsOf(const syntax::Select& select, StatementContext& context,
                             ClientPort& client);

}  // namespace cuboid
