#include "client/cpp/connection.h"

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <chrono>
#include <future>
#include <stop_token>
#include <thread>
#include <utility>

#include <atomic>
#include "client/cpp/descriptor.h"
#include "client/cpp/local_file.h"
#include "client/cpp/matrix_receiver.h"
#include "client/cpp/matrix_sender.h"
#include "client/cpp/messages.h"
#include "client/cpp/path_guard.h"
#include "core/base/check.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/exchange/file_list.h"
#include "cuboid/v1/cuboid.grpc.pb.h"

namespace cuboid::client {
namespace {

constexpr std::chrono::seconds kOpenTimeout{5};
constexpr const char* kCutShort = "the transfer was cut short";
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
      Abort();
    } else {
      stream_->WritesDone();
    }
    Finish();
  }

  void Open() {
    // A deadline would hold for the whole call, so the first answer is timed from outside.
    std::future<void> greeting = std::async(std::launch::async, [this] {
      stream_ = stub_.Connect(&context_);
      key_ = ExchangeSilently("").connection_key();
    });
    if (greeting.wait_for(kOpenTimeout) == std::future_status::timeout) {
      Abort();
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
    cancelled_ = false;
    while (true) {
      const std::string_view piece = text.substr(0, kChunkBytes);
      text.remove_prefix(piece.size());
      const bool last = text.empty() && !more;
      guard_.Read(piece);
      if (last) guard_.EndScript();

      Begin(ExecuteRequest(piece, !last, options));
      if (cancelled_) Cancel();  // it came between two pieces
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

  v1::Inspection Inspect(std::string_view text, bool list_words) {
    v1::Request request;
    request.mutable_inspect()->set_text(text);
    request.mutable_inspect()->set_list_words(list_words);
    CUBOID_CHECK(stream_ && !busy_);
    stream_->Write(request);
    const v1::Response answer = Receive({});
    if (!answer.has_inspection()) FailOutOfTurn();
    return answer.inspection();
  }

  void Cancel() {
    cancelled_ = true;
    v1::CancelRequest request;
    request.set_execute_number(executes_);
    if (request.execute_number() <= 1) return;  // the greeting, before which there is no key
    request.set_connection_key(key_);
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + kOpenTimeout);
    v1::CancelResponse response;
    if (!stub_.Cancel(&context, request, &response).ok()) Abort();
    // Only now, so that the server knows why.
    if (request.execute_number() == executes_) stop_transfer_.Raise();
  }

  void Abort() { context_.TryCancel(); }

 private:
  // Ends a script with text that runs nothing.
  v1::Done ExchangeSilently(std::string_view text) {
    Begin(ExecuteRequest(text, /*more=*/false, {}));
    const v1::Response answer = Receive({});
    if (!answer.has_done()) FailOutOfTurn();
    busy_ = false;
    return answer.done();
  }

  void Begin(const v1::Request& request) {
    CUBOID_CHECK(stream_ && !busy_);
    busy_ = true;
    ++executes_;
    stop_transfer_.Lower();
    stream_->Write(request);  // a failure shows, with its reason, in the next read
  }

  // The next response, after passing on notices and progress.
  v1::Response Receive(const ExecuteOptions& options) {
    for (v1::Response response; stream_->Read(&response);) {
      if (response.has_notice()) {
        if (options.on_notice) options.on_notice(response.notice());
      } else if (response.has_progress()) {
        if (options.on_progress) options.on_progress(Decode(response.progress()));
      } else if (response.kind_case() != v1::Response::KIND_NOT_SET) {  // else from a newer server
        return response;
      }
    }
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
    for (v1::Response response = Receive(options);;) {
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
        response = Receive(options);
      }
    }
  }

  void Handle(const v1::Response& response, const ExecuteOptions& options, ResultHandler& results) {
    if (response.has_table()) {
      Table table = Decode(response.table());
      table.is_start = !std::exchange(in_table_, !table.is_end);
      results.OnTable(table);
    } else if (response.has_plan()) {
      results.OnPlan({response.plan().text(), response.plan().json()});
    } else if (response.has_read_file()) {
      StartUpload(response.read_file());
    } else if (response.has_read_matrix()) {
      SendMatrix(response.read_matrix(), options);
    } else {
      FailOutOfTurn();
    }
  }

  void SendMatrix(const v1::ReadMatrix& wanted, const ExecuteOptions& options) {
    upload_ = {};
    const std::string& name = wanted.parameter();
    const bool is_list = wanted.part() == v1::ReadMatrix::LIST;
    if (is_list ? !options.lists.contains(name) : !options.matrices.contains(name)) FailOutOfTurn();
    const auto send = [&](const v1::Request& part) {
      if (stop_transfer_.raised() || !stream_->Write(part)) throw std::runtime_error(kCutShort);
    };
    stream_->Write(FileEndRequest(FailureOf([&] {
      is_list ? SendList(options.lists.at(name)(), send)
              : SendMatrixPart(*options.matrices.at(name), wanted, send);
    })));
  }

  v1::Response ReceiveMatrix(const v1::MatrixStart& start, const ExecuteOptions& options,
                             ResultHandler& results) {
    MatrixReceiver matrix(Decode(start), options.corner_size, results);
    while (true) {
      v1::Response part = Receive(options);
      if (part.has_row_labels()) {
        for (Label& label : Decode(part.row_labels())) matrix.AddRowLabel(std::move(label));
      } else if (part.has_col_labels()) {
        for (Label& label : Decode(part.col_labels())) matrix.AddColLabel(std::move(label));
      } else if (part.has_dense_values()) {
        matrix.AddDense(AsSpan(part.dense_values().values()));
      } else if (part.has_sparse_cells()) {
        matrix.AddSparse(Decode(part.sparse_cells()));
      } else if (part.has_packed_cells()) {
        matrix.AddPacked(part.packed_cells());
      } else if (part.has_matrix_end()) {
        matrix.End();
        return Receive(options);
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
    v1::Response part = Receive(options);
    for (; part.has_file_data(); part = Receive(options)) {
      if (failure.empty()) failure = FailureOf([&] { file->Write(part.file_data()); });
    }
    if (part.done().has_error()) return part;
    if (!part.has_file_end()) FailOutOfTurn();

    if (failure.empty()) failure = part.file_end().failure();
    if (failure.empty()) failure = FailureOf([&] { file->Commit(); });
    file.reset();
    stream_->Write(FileEndRequest(failure));
    return Receive(options);
  }

  // On a thread of its own, so that an error in a large file's first line is seen at once.
  void StartUpload(const v1::ReadFile& wanted) {
    upload_ = {};
    upload_ = std::jthread(
        [this, wanted, allowed = guard_.Allows(wanted.path())](const std::stop_token& stop) {
          std::string failure = kNotSent;
          if (allowed) {
            const std::stop_callback forward(stop, [this] { stop_transfer_.Raise(); });
            failure = UploadAll(wanted);
          }
          stream_->Write(FileEndRequest(failure));
        });
  }

  // Why it failed, or "".
  std::string UploadAll(const v1::ReadFile& wanted) {
    std::string culprit;
    const std::string failure = FailureOf([&] {
      for (const std::string& name : ListFiles(wanted.path())) {
        culprit = name == wanted.path() ? "" : Printable(name) + ": ";
        Upload(name, wanted.in_place());
      }
    });
    return failure.empty() ? "" : culprit + failure;
  }

  void Upload(const std::string& name, bool in_place) {
    const Descriptor file = OpenForReading(name);
    v1::Request request;
    v1::FileStart& start = *request.mutable_file_start();
    // A name that is not UTF-8 cannot travel as it is.
    start.set_name(Printable(name));
    start.set_in_place(in_place && start.name() == name && std::filesystem::is_regular_file(name));
    stream_->Write(request);
    if (start.in_place()) return;

    while (std::optional<std::string> chunk = ReadSome(file.get(), kChunkBytes, stop_transfer_)) {
      if (chunk->empty()) return;
      request.set_file_data(*std::move(chunk));
      if (!stream_->Write(request)) break;
    }
    throw std::runtime_error(kCutShort);
  }

  v1::Cuboid::Stub stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::Request, v1::Response>> stream_;
  bool busy_ = false;  // between an Execute and its Done
  bool in_table_ = false;
  std::string key_;
  std::atomic<int64_t> executes_ = 0;
  std::atomic<bool> cancelled_ = false;  // during this script
  StopFlag stop_transfer_;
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

// Nobody types more than fits in a message.

bool Connection::IsUnfinished(std::string_view text) {
  return text.size() <= kChunkBytes && call_->Inspect(text, /*list_words=*/false).unfinished();
}

Words Connection::ListWords() { return Decode(call_->Inspect("", /*list_words=*/true)); }

void Connection::Cancel() { call_->Cancel(); }

void Connection::Abort() { call_->Abort(); }

}  // namespace cuboid::client
