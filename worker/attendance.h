#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "worker/worker.h"

namespace cuboid {

// Keeps the worker, which listens at `address`, a member of the coordinator's cluster until `stop`,
// or until it has been drained. It waits for a coordinator that is not there, and rejoins one that
// restarts; `joined` is called each time. Throws an `Error` if the coordinator refuses the worker.
void Attend(Worker& worker, const std::string& address, const std::string& coordinator,
            const std::function<void()>& joined, const std::stop_token& stop);

// Has the coordinator move all that a worker holds to the others, and waits for that. False if
// `stop` came first, and the worker stays. Throws an `Error` if the coordinator refuses.
bool Drain(const WorkerIdentity& worker, const std::string& coordinator,
           const Credentials& credentials, const std::stop_token& stop);

}  // namespace cuboid
