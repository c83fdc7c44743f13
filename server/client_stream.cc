#include "server/client_stream.h"

#include "core/error.h"
#include "core/format.h"

namespace cuboid {
namespace {

Error ClientGone() { return {ErrorCode::kCancelled, "the client has gone"}; }

}  // namespace

void ClientStream::Write(const v1::Response& response) {
  const std::scoped_lock lock(writing_);
  if (!stream_.Write(response)) throw ClientGone();
}

void ClientStream::WriteIfIdle(const v1::Response& response) {
  const std::unique_lock lock(writing_, std::try_to_lock);
  if (lock && !stream_.Write(response)) throw ClientGone();
}

void ClientStream::ReadTransfer(v1::Request& request, std::string_view what) {
  if (!stream_.Read(&request)) throw ClientGone();
  cancellation_();  // a client that cancels cuts its transfer short
  if (request.has_execute() || request.has_inspect())
    throw Error(ErrorCode::kFile,
                Format("cannot {}: the client did not finish the transfer", what));
  if (const std::string& failure = request.file_end().failure(); !failure.empty())
    throw Error(ErrorCode::kFile, Format("cannot {}: {}", what, failure));
}

}  // namespace cuboid
