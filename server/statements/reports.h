#pragma once

#include <string>

#include "server/session/client_port.h"
#include "server/session/statement_context.h"

// The tables of SHOW and DESCRIBE.
namespace cuboid {

Report ShowTopic(const std::string& topic, StatementContext& context);
// As SHOW WORKERS, but it opens no GPU.
Report WatchWorkers(StatementContext& context);
Report ListVersions(const std::string& name, StatementContext& context);
Report DescribeName(const std::string& name, StatementContext& context);

}  // namespace cuboid
