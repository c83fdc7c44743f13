#pragma once

namespace cuboid {

// Shuts down this process's sockets on a port, which wakes whoever waits on one. Neither gRPC nor
// httplib lists its connections, and as they stop, both wait for a peer that is slow to read.
void HangUpConnectionsTo(int port);

}  // namespace cuboid
