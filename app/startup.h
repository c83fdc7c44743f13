#pragma once

#include <memory>

#include "app/options.h"
#include "core/base/error.h"
#include "core/base/temporary_folder.h"
#include "net/worker_link.h"

// What several roles do as they start, or fail to.
namespace cuboid {

// Gives the options a folder if they have none. It lasts as long as the result.
std::unique_ptr<TemporaryFolder> TemporaryUnlessGiven(Options& options);

// To the hard limit. The usual soft one is below `--max-connections`. Throws if that is
// too low to work with.
void RaiseDescriptorLimit();

// The line that a supervisor waits for.
void Announce(const Endpoint& endpoint);
void LogGpus(WorkerLink& worker);
void Report(const Error& error);

}  // namespace cuboid
