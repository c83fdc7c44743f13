#pragma once

#include <memory>

#include "net/endpoint.h"
#include "net/fence.h"
#include "net/worker_link.h"

namespace cuboid {

// Offers `worker` to other processes. Incoming objects are received into `pool`.
// Those and the fence must outlive the endpoint that serves it.
std::shared_ptr<grpc::Service> MakeWorkerService(WorkerLink& worker, MemoryPool& pool,
                                                 const Credentials& credentials,
                                                 const Fence& fence);

}  // namespace cuboid
