#pragma once

#include "parser/syntax.h"
#include "server/changes/change_tally.h"
#include "server/session/client_port.h"
#include "server/session/progress_meter.h"
#include "server/session/statement_context.h"

namespace cuboid {

// Runs a top-level statement, and leaves its changes in the context.
// The coordinator steers loops and computes on numbers; all else is planned for the workers.
ChangeTally Interpret(const syntax::Statement& statement, StatementContext& context,
                      ClientPort& client, ProgressMeter& progress);

}  // namespace cuboid
