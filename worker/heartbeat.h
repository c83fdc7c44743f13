#pragma once

#include <functional>
#include <span>
#include <stop_token>

#include "net/address.h"
#include "worker/worker.h"

namespace cuboid {

// Keeps the worker, which others reach at `address`, a member of the cluster of whichever of the
// coordinators leads, until `stop` or until it has been drained. It waits while none does, and
// rejoins after a restart or a takeover; `joined` is called each time, by one thread at a time.
// Throws an `Error` if all of the coordinators refuse the worker.
void KeepAlive(Worker& worker, const Address& address, std::span<const Address> coordinators,
               const std::function<void()>& joined, const std::stop_token& stop);

// Has the leader move all that a worker holds to the others, and waits for that. False if `stop`
// came first, and the worker stays. Throws an `Error` if the leader refuses.
// Once it has begun, also in an earlier call that is `resumed`, it outlasts restarts.
bool Drain(const WorkerIdentity& worker, std::span<const Address> coordinators,
           const Credentials& credentials, bool resumed, const std::stop_token& stop);

}  // namespace cuboid
