#include "client/cpp/connection.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>
#include <future>
#include <stop_token>
#include <thread>
#include <utility>

#include "client/cpp/descriptor.h"
#include "client/cpp/local_file.h"
#include "client/cpp/matrix_receiver.h"
#include "client/cpp/messages.h"
#include "client/cpp/path_guard.h"
#include "core/check.h"
#include "core/file_list.h"
#include "core/format.h"
#include "core/text.h"
#include "cuboid/v1/cuboid.grpc.pb.h"

namespace cuboid::client {
namespace {

constexpr std::chrono::seconds kOpenTimeout{5};
constexpr const char* kNotSent = "the client did not send this path as a string or a parameter";

// Why `step` failed, or "".
std::string FailureOf(const auto& step) {
  try {
    step();
    return {};
  } catch (const std::runtime_error& error) {
    return Printable(error.what());
  }
}

[[noreturn]] void FailOutOfTurn() { throw ConnectionError("it sent a message out of turn"); }

}  // namespace

class Connection::Call {
 public:
  explicit Call(const std::shared_ptr<grpc::Channel>& channel) : stub_(channel) {}

  ~Call() {
    if (!stream_) return;
    if (busy_) {
      Cancel();
    } else {
      stream_->WritesDone();
    }
    Finish();
  }

  void Open() {
    // A deadline would hold for the whole call, so the first answer is timed from outside.
    std::future<void> greeting = std::async(std::launch::async, [this] {
      stream_ = stub_.Connect(&context_);
      ExchangeSilently("");
    });
    if (greeting.wait_for(kOpenTimeout) == std::future_status::timeout) {
      Cancel();
      throw ConnectionError(Format("no answer within {} seconds", kOpenTimeout.count()));
    }
    greeting.get();
  }

  Outcome Execute(std::string_view text, bool more, const ExecuteOptions& options,
                  ResultHandler& results) {
    for (const auto& [name, value] : options.parameters) {
      if (const auto* path = std::get_if<std::string>(&value)) guard_.Allow(*path);
      if (const auto* number = std::get_if<double>(&value)) guard_.Allow(FormatNumber(*number));
    }
    while (true) {
      const std::string_view piece = text.substr(0, kChunkBytes);
      text.remove_prefix(piece.size());
      const bool last = text.empty() && !more;
      guard_.Read(piece);
      if (last) guard_.EndScript();

      Begin(ExecuteRequest(piece, !last, options));
      Outcome outcome = ReceiveOutcome(options, results);
      if (outcome.error) guard_.EndScript();
      if (outcome.error || text.empty()) return outcome;
    }
  }

  // No statement can hold a byte that is not UTF-8, so the unfinished one fails before it runs.
  void Abandon() {
    guard_.EndScript();
    ExchangeSilently("\xff");
  }

  void Cancel() { context_.TryCancel(); }

 private:
  // Ends a script with text that runs nothing.
  void ExchangeSilently(std::string_view text) {
    Begin(ExecuteRequest(text, /*more=*/false, {}));
    if (!ReceivePart({}).has_done()) FailOutOfTurn();
    busy_ = false;
  }

  void Begin(const v1::Request& request) {
    CUBOID_CHECK(stream_ && !busy_);
    busy_ = true;
    stream_->Write(request);  // a failure shows, with its reason, in the next read
  }

  v1::Response Receive() {
    v1::Response response;
    if (stream_->Read(&response)) return response;
    const grpc::Status status = Finish();
    if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) {
      throw ConnectionError("it is not a Cuboid server");
    }
    throw ConnectionError(status.error_message().empty() ? "it closed the connection"
                                                         : status.error_message());
  }

  grpc::Status Finish() {
    upload_ = {};
    for (v1::Response unread; stream_->Read(&unread);) {
    }
    return std::exchange(stream_, nullptr)->Finish();
  }

  Outcome ReceiveOutcome(const ExecuteOptions& options, ResultHandler& results) {
    for (v1::Response response = Receive();;) {
      // Done can cut a matrix or a file short, so these two return the response that follows them.
      if (response.has_matrix_start()) {
        response = ReceiveMatrix(response.matrix_start(), options, results);
      } else if (response.has_write_file()) {
        response = ReceiveFile(response.write_file().path(), options);
      } else if (response.has_done()) {
        upload_ = {};
        busy_ = in_table_ = false;
        return Decode(response.done());
      } else {
        Handle(response, options, results);
        response = Receive();
      }
    }
  }

  void Handle(const v1::Response& response, const ExecuteOptions& options, ResultHandler& results) {
    if (response.has_notice()) {
      if (options.on_notice) options.on_notice(response.notice());
    } else if (response.has_table()) {
      Table table = Decode(response.table());
      table.is_start = !std::exchange(in_table_, !table.is_end);
      results.OnTable(table);
    } else if (response.has_plan()) {
      results.OnPlan({response.plan().text(), response.plan().json()});
    } else if (response.has_read_file()) {
      StartUpload(response.read_file());
    } else if (response.kind_case() != v1::Response::KIND_NOT_SET) {  // else from a newer server
      FailOutOfTurn();
    }
  }

  // The next response that is not a notice.
  v1::Response ReceivePart(const ExecuteOptions& options) {
    v1::Response response = Receive();
    for (; response.has_notice(); response = Receive()) {
      if (options.on_notice) options.on_notice(response.notice());
    }
    return response;
  }

  v1::Response ReceiveMatrix(const v1::MatrixStart& start, const ExecuteOptions& options,
                             ResultHandler& results) {
    MatrixReceiver matrix(Decode(start), options.corner_size, results);
    while (true) {
      v1::Response part = ReceivePart(options);
      if (part.has_row_labels()) {
        for (Label& label : Decode(part.row_labels())) matrix.AddRowLabel(std::move(label));
      } else if (part.has_col_labels()) {
        for (Label& label : Decode(part.col_labels())) matrix.AddColLabel(std::move(label));
      } else if (part.has_dense_values()) {
        matrix.AddDense(AsSpan(part.dense_values().values()));
      } else if (part.has_sparse_cells()) {
        const v1::SparseCells& cells = part.sparse_cells();
        matrix.AddSparse(AsSpan(cells.rows()), AsSpan(cells.cols()), AsSpan(cells.values()));
      } else if (part.has_matrix_end()) {
        matrix.End();
        return Receive();
      } else {
        if (!part.done().has_error()) FailOutOfTurn();
        return part;
      }
    }
  }

  v1::Response ReceiveFile(const std::string& path, const ExecuteOptions& options) {
    upload_ = {};
    std::optional<ReplacementFile> file;
    std::string failure = guard_.Allows(path) ? FailureOf([&] { file.emplace(path); }) : kNotSent;
    v1::Response part = ReceivePart(options);
    for (; part.has_file_data(); part = ReceivePart(options)) {
      if (failure.empty()) failure = FailureOf([&] { file->Write(part.file_data()); });
    }
    if (part.done().has_error()) return part;
    if (!part.has_file_end()) FailOutOfTurn();

    if (failure.empty()) failure = part.file_end().failure();
    if (failure.empty()) failure = FailureOf([&] { file->Commit(); });
    file.reset();
    stream_->Write(FileEndRequest(failure));
    return Receive();
  }

  // On a thread of its own, so that an error in a large file's first line is seen at once.
  void StartUpload(const v1::ReadFile& wanted) {
    upload_ = {};
    upload_ = std::jthread(
        [this, wanted, allowed = guard_.Allows(wanted.path())](const std::stop_token& stop) {
          stream_->Write(FileEndRequest(allowed ? UploadAll(wanted, stop) : kNotSent));
        });
  }

  // Why it failed, or "".
  std::string UploadAll(const v1::ReadFile& wanted, const std::stop_token& stop) {
    std::string culprit;
    const std::string failure = FailureOf([&] {
      for (const std::string& name : ListFiles(wanted.path())) {
        culprit = name == wanted.path() ? "" : Printable(name) + ": ";
        Upload(name, wanted.in_place(), stop);
      }
    });
    return failure.empty() ? "" : culprit + failure;
  }

  void Upload(const std::string& name, bool in_place, const std::stop_token& token) {
    const Descriptor file = OpenForReading(name);
    v1::Request request;
    v1::FileStart& start = *request.mutable_file_start();
    // A name that is not UTF-8 cannot travel as it is.
    start.set_name(Printable(name));
    start.set_in_place(in_place && start.name() == name && std::filesystem::is_regular_file(name));
    stream_->Write(request);
    if (start.in_place()) return;

    const StopFlag stop;
    const std::stop_callback forward(token, [&] { stop.Raise(); });
    while (std::optional<std::string> chunk = ReadSome(file.get(), kChunkBytes, stop)) {
      if (chunk->empty()) return;
      request.set_file_data(*std::move(chunk));
      if (!stream_->Write(request)) break;
    }
    throw std::runtime_error("the transfer was cut short");
  }

  v1::Cuboid::Stub stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::Request, v1::Response>> stream_;
  bool busy_ = false;  // between an Execute and its Done
  bool in_table_ = false;
  PathGuard guard_;
  // The only writer of `stream_` while it runs. Assigning to it stops and joins it.
  std::jthread upload_;
};

Connection::Connection(const std::shared_ptr<grpc::Channel>& channel)
    : call_(std::make_unique<Call>(channel)) {}

Connection::~Connection() = default;

void Connection::Open() { call_->Open(); }

Outcome Connection::Execute(std::string_view text, const ExecuteOptions& options,
                            ResultHandler& results) {
  return call_->Execute(text, /*more=*/false, options, results);
}

Outcome Connection::ExecutePiece(std::string_view text, const ExecuteOptions& options,
                                 ResultHandler& results) {
  return call_->Execute(text, /*more=*/true, options, results);
}

void Connection::Abandon() { call_->Abandon(); }

void Connection::Cancel() { call_->Cancel(); }

}  // namespace cuboid::client
