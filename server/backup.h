#pragma once

#include "server/client_port.h"
#include "server/user_file.h"
#include "server/workspace.h"

namespace cuboid {

// Writes the stored matrices and procedures, as the statement's snapshot has them.
void Backup(const UserFile& file, Workspace& workspace, ClientPort& client);

// Stores all that the backup holds, spread over the workers that are up.
void Restore(const UserFile& file, Workspace& workspace, ClientPort& client);

}  // namespace cuboid
