#pragma once

#include "app/options.h"

// What the program is, for each of `Options::Role` that computes. Each gives the exit status.
namespace cuboid {

int ShellMain(Options options);
int ServerMain(Options options);
int WorkerMain(const Options& options);

}  // namespace cuboid
