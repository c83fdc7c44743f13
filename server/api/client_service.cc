#include <grpcpp/server_context.h>

#include <atomic>
#include <chrono>

#include "core/base/entropy.h"
#include "core/base/finally.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "cuboid/v1/cuboid.grpc.pb.h"
#include "net/rpc.h"
#include "proto/packed_cells.h"
#include "server/api/client_parameters.h"
#include "server/api/services.h"
#include "server/api/session.h"
#include "server/api/stream_port.h"

namespace cuboid {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLongestMessageBytes = 4000;
// Asking gRPC costs more than a turn of a loop on numbers.
constexpr std::chrono::milliseconds kIntervalOfAsking(10);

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

v1::Response Inspect(const v1::Inspect& inspect, Session& session) {
  v1::Response response;
  v1::Inspection& out = *response.mutable_inspection();
  out.set_unfinished(Script::EndsUnfinished(inspect.text()));
  if (!inspect.list_words()) return response;
  const Session::Words words = session.KnownWords();
  // A database may have more names than fit in a message, or than anyone would want listed.
  int64_t bytes = 0;
  for (const auto& [list, field] : {std::pair(&words.keywords, out.mutable_keywords()),
                                    {&words.functions, out.mutable_functions()},
                                    {&words.settings, out.mutable_settings()},
                                    {&words.procedures, out.mutable_procedures()},
                                    {&words.names, out.mutable_names()}}) {
    for (const std::string& word : *list) {
      bytes += std::ssize(word);
      if (bytes < kMessageBytes) *field->Add() = word;
    }
  }
  return response;
}

// Lets the `Cancel` call reach the scripts of a `Connect` call.
struct Connection {
  std::atomic<int64_t> executes = 0;
  std::atomic<int64_t> cancelled = 0;  // the number of that `Execute`
};

class ClientService final : public v1::Cuboid::Service {
 public:
  ClientService(Database& database, Credentials credentials, OwnShell own_shell)
      : database_(database), credentials_(std::move(credentials)), own_shell_(own_shell) {}

  grpc::Status Connect(grpc::ServerContext* context,
                       grpc::ServerReaderWriter<v1::Response, v1::Request>* stream) override {
    const Access access = AccessFor(*context);
    if (access == Access::kNone) return Unauthenticated(*context, credentials_);
    const std::string key = FreshSecret();
    Connection* const connection = Locked([&] {
      return std::ssize(connections_) < database_.max_connections() ? &connections_[key] : nullptr;
    });
    if (connection == nullptr) {
      return {grpc::StatusCode::RESOURCE_EXHAUSTED,
              Format("it has {} already, which is its --max-connections",
                     Counted(database_.max_connections(), "connection"))};
    }
    const Finally forget([&] { Locked([&] { connections_.erase(key); }); });
    return Guarded([&] { Serve(*context, *stream, *connection, key, access); });
  }

  grpc::Status Cancel(grpc::ServerContext* context, const v1::CancelRequest* request,
                      v1::CancelResponse* /*response*/) override {
    if (AccessFor(*context) == Access::kNone) return Unauthenticated(*context, credentials_);
    const std::scoped_lock lock(mutex_);
    if (const auto found = connections_.find(request->connection_key());
        found != connections_.end()) {
      std::atomic<int64_t>& cancelled = found->second.cancelled;
      cancelled = std::max(cancelled.load(), request->execute_number());
    }
    return grpc::Status::OK;
  }

  grpc::Status Ping(grpc::ServerContext* context, const v1::PingRequest* /*request*/,
                    v1::PingResponse* response) override {
    if (AccessFor(*context) == Access::kNone) return Unauthenticated(*context, credentials_);
    response->set_stands_by(!Guarded([&] { database_.catalog().RequireOwnership(); }).ok());
    return grpc::Status::OK;
  }

 private:
  bool IsOwnShell(const grpc::ServerContext& context) const {
    return own_shell_ != OwnShell::kNone && !CallerOf(context);
  }
  Access AccessFor(const grpc::ServerContext& context) const {
    return IsOwnShell(context) ? Access::kWrite : AccessOf(context, credentials_);
  }

  template <typename Body>
  std::invoke_result_t<Body> Locked(const Body& body) {
    const std::scoped_lock lock(mutex_);
    return body();
  }

  void Serve(grpc::ServerContext& context, ClientStream::Grpc& stream, Connection& connection,
             const std::string& key, Access access) {
    std::atomic<Clock::time_point> next_check = Clock::now();
    const auto has_gone = [&] {
      if (Clock::now() < next_check.load()) return false;
      if (context.IsCancelled()) return true;
      next_check = Clock::now() + kIntervalOfAsking;
      return false;
    };
    const CancellationPoint cancellation = [&] {
      if (connection.cancelled == connection.executes || has_gone())
        throw Error(ErrorCode::kCancelled, "the statement was cancelled");
    };
    ClientStream client(stream, cancellation);
    StreamPort port(client, /*shares_files=*/IsOwnShell(context));
    Session session(database_, port, cancellation, access == Access::kRead);
    if (own_shell_ == OwnShell::kScriptOnTemporaryDatabase) session.WarnOfTemporaryDatabase();
    for (v1::Request request; client.ReadRequest(request);) {
      if (request.has_inspect()) client.Answer(Inspect(request.inspect(), session));
      // Anything else is the rest of a transfer that an error cut short.
      if (!request.has_execute()) continue;
      const v1::Execute& execute = request.execute();
      ++connection.executes;
      port.Begin(execute);
      const auto failure =
          session.Execute(execute.text(), execute.more(), ParametersOf(execute, client));

      v1::Response response;
      v1::Done& done = *response.mutable_done();
      if (failure) Fill(*done.mutable_error(), *failure, execute.source_name());
      done.set_unfinished(session.unfinished());
      done.set_in_transaction(session.in_transaction());
      done.set_connection_key(key);
      client.Answer(response);
    }
  }

  Database& database_;
  const Credentials credentials_;
  const OwnShell own_shell_;
  std::mutex mutex_;
  std::map<std::string, Connection> connections_;  // by their keys
};

}  // namespace

std::shared_ptr<grpc::Service> MakeClientService(Database& database, const Credentials& credentials,
                                                 OwnShell own_shell) {
  return std::make_shared<ClientService>(database, credentials, own_shell);
}

}  // namespace cuboid
