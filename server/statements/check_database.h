#pragma once

#include "server/session/client_port.h"
#include "server/session/statement_context.h"

namespace cuboid {

// Checks and repairs all that is committed, tells the client how much that was, and gives a row for
// each problem.
Report CheckDatabase(StatementContext& context, ClientPort& client);

}  // namespace cuboid
