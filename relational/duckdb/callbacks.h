#pragma once

#include <duckdb.h>

#include "relational/duckdb/runs.h"

namespace cuboid::duck {

// Registers the functions by which a `SqlProgram` reaches its inputs and kernels. `runs` must
// outlive the database.
void RegisterCallbacks(duckdb_connection connection, Runs& runs);

}  // namespace cuboid::duck
