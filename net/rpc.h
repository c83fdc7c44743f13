#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>

#include "core/base/error.h"
#include "core/base/memory_pool.h"
#include "cuboid/internal/cluster.pb.h"
#include "net/address.h"
#include "net/credentials.h"

// What both ends of an internal call share: errors as statuses, and objects as chunks.
namespace cuboid {

grpc::Status ToStatus(const Error& error);

// Throws the `Error` that a failed status stands for. `peer` names the other end.
void ThrowIfFailed(const grpc::Status& status, std::string_view peer);

// The context of a call that `stop` cancels.
struct StoppableCall {
  explicit StoppableCall(const std::stop_token& stop,
                         std::optional<std::chrono::seconds> timeout = {})
      : on_stop(stop, [this] { context.TryCancel(); }) {
    if (timeout) context.set_deadline(std::chrono::system_clock::now() + *timeout);
  }

  grpc::ClientContext context;
  std::stop_callback<std::function<void()>> on_stop;
};

// The boundary of a handler: no exception leaves it.
template <typename Handler>
grpc::Status Guarded(const Handler& handler) {
  try {
    handler();
    return grpc::Status::OK;
  } catch (const std::exception&) {
    return ToStatus(CurrentError());
  }
}

// Where a call comes from. Empty if that is this process.
std::optional<Address> CallerOf(const grpc::ServerContext& context);
Access AccessOf(const grpc::ServerContext& context, const Credentials& credentials);
// What to tell a caller that has none.
grpc::Status Unauthenticated(const grpc::ServerContext& context, const Credentials& credentials);

// The boundary of a handler that only the members of the cluster may call.
template <typename Handler>
grpc::Status ForMembers(const grpc::ServerContext& context, const Credentials& credentials,
                        const Handler& handler) {
  return AccessOf(context, credentials) == Access::kWrite ? Guarded(handler)
                                                          : Unauthenticated(context, credentials);
}

// Sends an object after filling in `chunk`, which may hold its id, and ends the stream. Stops if
// the call has ended.
template <typename Stream>
void WriteChunks(Stream& stream, internal::Chunk chunk, std::span<const std::byte> bytes) {
  // Small enough that a chunk is still in the cache for each of gRPC's copies.
  constexpr size_t kChunkBytes = 256 << 10;
  chunk.set_size(bytes.size());
  grpc::WriteOptions options;
  do {
    const size_t size = std::min(bytes.size(), kChunkBytes);
    chunk.set_data(bytes.data(), size);
    bytes = bytes.subspan(size);
    if (bytes.empty()) options.set_last_message();  // the end of the stream goes with it
  } while (stream.Write(chunk, options) && !bytes.empty());
}

// Receives the object that starts with `chunk`. Empty if the stream breaks off or runs over.
template <typename Stream>
std::optional<Buffer> ReadChunks(Stream& stream, internal::Chunk chunk, MemoryPool& pool) {
  Buffer buffer = pool.Allocate(chunk.size());
  size_t filled = 0;
  do {
    const auto data = std::as_bytes(std::span(chunk.data()));
    if (data.size() > buffer.size() - filled) return std::nullopt;
    std::ranges::copy(data, buffer.data() + filled);
    filled += data.size();
  } while (filled < buffer.size() && stream.Read(&chunk));
  if (filled != buffer.size()) return std::nullopt;
  return buffer;
}

}  // namespace cuboid
