#pragma once

#include "server/session/client_port.h"
#include "server/session/statement_context.h"
#include "server/session/user_file.h"

namespace cuboid {

// Writes the stored matrices and procedures, as the statement's snapshot has them.
void Backup(const UserFile& file, StatementContext& context, ClientPort& client);

// Stores all that the backup holds, spread over the workers that are up.
void Restore(const UserFile& file, StatementContext& context, ClientPort& client);

}  // namespace cuboid
