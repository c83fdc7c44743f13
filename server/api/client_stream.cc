#include "server/api/client_stream.h"

#include "core/base/error.h"
#include "core/base/string_format.h"

namespace cuboid {
namespace {

Error ClientGone() { return {ErrorCode::kCancelled, "the client has gone"}; }

}  // namespace

bool ClientStream::ReadRequest(v1::Request& request) {
  if (!reading_.pending()) return stream_.Read(&request);
  std::optional<v1::Request> read = reading_.Take();
  if (!read) return false;
  request = *std::move(read);
  return true;
}

void ClientStream::Answer(const v1::Response& response) {
  const std::scoped_lock lock(mutex_);
  FinishWriteLocked();
  if (!stream_.Write(response)) throw ClientGone();
}

void ClientStream::FinishWriteLocked() {
  if (writing_.pending() && !writing_.Take()) throw ClientGone();
}

void ClientStream::StartWriteLocked(const v1::Response& response) {
  FinishWriteLocked();
  writing_.Start([this, response] { return stream_.Write(response); });
}

void ClientStream::Write(const v1::Response& response) {
  const std::scoped_lock lock(mutex_);
  while (!writing_.EndsWithin(kCancellationInterval)) cancellation_();
  StartWriteLocked(response);
}

void ClientStream::WriteIfIdle(const v1::Response& response) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && writing_.EndsWithin({})) StartWriteLocked(response);
}

void ClientStream::StartRead() {
  reading_.Start([this]() -> std::optional<v1::Request> {
    v1::Request read;
    if (!stream_.Read(&read)) return std::nullopt;
    return read;
  });
}

void ClientStream::ReadTransfer(v1::Request& request, std::string_view what) {
  if (!reading_.pending()) StartRead();
  while (!reading_.EndsWithin(kCancellationInterval)) cancellation_();
  if (!ReadRequest(request)) throw ClientGone();
  if (request.has_cells()) StartRead();  // more must follow, and arrives while these are used
  cancellation_();                       // a client that cancels cuts its transfer short
  if (request.has_execute() || request.has_inspect())
    throw Error(ErrorCode::kFile,
                Format("cannot {}: the client did not finish the transfer", what));
  if (const std::string& failure = request.file_end().failure(); !failure.empty())
    throw Error(ErrorCode::kFile, Format("cannot {}: {}", what, failure));
}

}  // namespace cuboid
