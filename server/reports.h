#pragma once

#include <string>

#include "server/client_port.h"
#include "server/workspace.h"

// The tables of SHOW and DESCRIBE.
namespace cuboid {

Report ShowTopic(const std::string& topic, Workspace& workspace);
Report DescribeName(const std::string& name, Workspace& workspace);

}  // namespace cuboid
