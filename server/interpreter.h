#pragma once

#include "parser/syntax.h"
#include "server/changes/change_tally.h"
#include "server/client_port.h"
#include "server/progress_meter.h"
#include "server/workspace.h"

namespace cuboid {

// Runs a top-level statement, and leaves its changes in the workspace.
// The coordinator steers loops and computes on numbers; all else is planned for the workers.
ChangeTally Interpret(const syntax::Statement& statement, Workspace& workspace, ClientPort& client,
                      ProgressMeter& progress);

}  // namespace cuboid
