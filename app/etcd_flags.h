#pragma once

#include <CLI/CLI.hpp>

#include "app/options.h"

namespace cuboid {

void AddEtcdFlags(CLI::App& server, etcd::Options& etcd);
// Once all flags and variables are read. It completes the options, or throws.
void CheckEtcdFlags(const CLI::App& server, Options& options);

}  // namespace cuboid
