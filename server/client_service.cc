#include <grpcpp/server_context.h>

#include <atomic>
#include <chrono>
#include <cmath>

#include "core/text.h"
#include "cuboid/v1/cuboid.grpc.pb.h"
#include "server/services.h"
#include "server/session.h"
#include "server/stream_port.h"

namespace cuboid {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLongestMessageBytes = 4000;
// Asking gRPC costs more than a turn of a loop on numbers.
constexpr std::chrono::milliseconds kCancellationInterval(10);

Parameters ParametersOf(const v1::Execute& execute) {
  Parameters parameters;
  for (const auto& [name, given] : execute.parameters()) {
    Value& value = parameters[name];
    if (given.has_number()) value = given.number();
    if (given.has_text()) value = given.text();
    if (!given.has_integer()) continue;
    // A long id keeps its digits as a string, which is taken for an integer where one is wanted.
    const auto number = static_cast<double>(given.integer());
    value = std::abs(number) < 0x1p53 ? Value(number) : Value(std::to_string(given.integer()));
  }
  return parameters;
}

void Fill(v1::Error& out, const Session::Failure& failure, const std::string& source_name) {
  out.set_code(static_cast<v1::Error::Code>(failure.error.code()));
  out.set_message(Printable(Abridged(failure.error.what(), kLongestMessageBytes)));
  out.set_hint(Printable(Abridged(failure.error.hint(), kLongestMessageBytes)));
  if (!failure.location) return;
  v1::Error::Location& location = *out.mutable_location();
  location.set_source_name(source_name);
  location.set_line(failure.location->line);
  location.set_column(failure.location->column);
  location.set_excerpt(failure.location->excerpt);
  location.set_caret(failure.location->caret);
}

class ClientService final : public v1::Cuboid::Service {
 public:
  ClientService(Database& database, bool embedded) : database_(database), embedded_(embedded) {}

  grpc::Status Connect(grpc::ServerContext* context,
                       grpc::ServerReaderWriter<v1::Response, v1::Request>* stream) override {
    std::atomic<Clock::time_point> next_check = Clock::now();
    const auto client_gone = [&] {
      if (Clock::now() < next_check.load()) return;
      if (context->IsCancelled()) throw Error(ErrorCode::kCancelled, "the statement was cancelled");
      next_check = Clock::now() + kCancellationInterval;
    };
    const bool by_socket = context->peer().starts_with("ipv");
    StreamPort port(*stream, /*shares_files=*/embedded_ && !by_socket);
    Session session(database_, port, client_gone);
    for (v1::Request request; stream->Read(&request);) {
      // Anything else is the rest of a transfer that an error cut short.
      if (!request.has_execute()) continue;
      const v1::Execute& execute = request.execute();
      port.set_corner_size(execute.corner_size());
      const auto failure = session.Execute(execute.text(), execute.more(), ParametersOf(execute));

      v1::Response response;
      v1::Done& done = *response.mutable_done();
      if (failure) Fill(*done.mutable_error(), *failure, execute.source_name());
      done.set_unfinished(session.unfinished());
      done.set_in_transaction(session.in_transaction());
      stream->Write(response);
    }
    return grpc::Status::OK;
  }

 private:
  Database& database_;
  bool embedded_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeClientService(Database& database, bool embedded) {
  return std::make_shared<ClientService>(database, embedded);
}

}  // namespace cuboid
