#pragma once

#include <grpcpp/support/sync_stream.h>

#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "core/cancellation.h"
#include "cuboid/v1/cuboid.pb.h"

namespace cuboid {

// The server's end of a `cuboid.v1.Cuboid/Connect` call. Its methods throw if the client has gone.
class ClientStream {
 public:
  using Grpc = grpc::ServerReaderWriterInterface<v1::Response, v1::Request>;

  ClientStream(Grpc& stream, CancellationPoint cancellation)
      : stream_(stream), cancellation_(std::move(cancellation)) {}

  // Any thread may write.
  void Write(const v1::Response& response);
  // Does nothing, rather than wait, while another thread writes.
  void WriteIfIdle(const v1::Response& response);

  // Reads the next message of a transfer into `request`. Throws if the client reports that it could
  // not do `what`, such as "read a.csv".
  void ReadTransfer(v1::Request& request, std::string_view what);

 private:
  Grpc& stream_;
  CancellationPoint cancellation_;
  std::mutex writing_;
};

}  // namespace cuboid
