#pragma once

#include <grpcpp/support/sync_stream.h>

#include <mutex>
#include <optional>
#include <string_view>
#include <utility>

#include "core/base/cached_thread_pool.h"
#include "core/base/cancellation.h"
#include "cuboid/v1/cuboid.pb.h"

namespace cuboid {

// The server's end of a `cuboid.v1.Cuboid/Connect` call. Its methods throw if the client has gone.
//
// Nothing but the end of the call interrupts one of gRPC's reads or writes. So those of a statement
// run on other threads: it can end while its client is stalled, and the connection goes on.
class ClientStream {
 public:
  using Grpc = grpc::ServerReaderWriterInterface<v1::Response, v1::Request>;

  ClientStream(Grpc& stream, CancellationPoint cancellation)
      : stream_(stream), cancellation_(std::move(cancellation)) {}

  // Between statements, these wait for as long as the client takes. False if it has gone.
  bool ReadRequest(v1::Request& request);
  void Answer(const v1::Response& response);

  // Says, between statements, what ends the waiting of the methods below.
  void WaitUnless(CancellationPoint cancellation) { cancellation_ = std::move(cancellation); }

  // Waits only for the response before. Any thread may write.
  void Write(const v1::Response& response);
  // Does nothing, rather than wait.
  void WriteIfIdle(const v1::Response& response);

  // Reads the next message of a transfer into `request`. Throws if the client reports that it could
  // not do `what`, such as "read a.csv".
  void ReadTransfer(v1::Request& request, std::string_view what);

 private:
  void StartRead();
  void FinishWriteLocked();
  void StartWriteLocked(const v1::Response& response);

  Grpc& stream_;
  CancellationPoint cancellation_;
  BackgroundJob<std::optional<v1::Request>> reading_;
  std::mutex mutex_;
  BackgroundJob<bool> writing_;
};

}  // namespace cuboid
