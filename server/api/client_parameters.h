#pragma once

#include "server/api/client_stream.h"
#include "server/session/statement_context.h"

namespace cuboid {

// Matrices and lists are fetched from the client when they are first used. Both arguments must
// outlive the result.
Parameters ParametersOf(const v1::Execute& execute, ClientStream& client);

}  // namespace cuboid
