#include "client/shell/shell.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <optional>
#include <system_error>
#include <utility>

#include "client/cpp/connection.h"
#include "client/cpp/local_file.h"
#include "client/shell/display.h"
#include "client/shell/interrupts.h"
#include "client/shell/line_editor.h"
#include "client/shell/parameter.h"
#include "client/shell/printers.h"
#include "core/format.h"
#include "core/text.h"

namespace cuboid {
namespace client {
namespace {

enum class Status : uint8_t {
  kSuccess = 0,
  kFailed = 1,
  kWrongUsage = 2,
  kNoConnection = 3,
  kInterrupted = 128 + SIGINT,
  kOutputClosed = 128 + SIGPIPE,
};

// Thrown to end the shell, once whatever there is to say has been said.
struct Exit {
  Status status;
};

void Say(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

[[noreturn]] void Fail(Status status, const std::string& message) {
  Say(FormatError({.message = message}));
  throw Exit{status};
}

// A pipe that polls as writable takes PIPE_BUF bytes without blocking, so a reader that has stalled
// cannot keep SIGINT waiting.
void WriteStandardOutput(std::string_view text) {
  while (!text.empty()) {
    if (!Interrupts::stop().WaitUnlessRaised(STDOUT_FILENO, POLLOUT))
      throw Exit{Status::kInterrupted};
    const std::string_view part = text.substr(0, PIPE_BUF);
    if (const ssize_t count = write(STDOUT_FILENO, part.data(), part.size()); count >= 0) {
      text.remove_prefix(count);
    } else if (errno == EPIPE) {
      throw Exit{Status::kOutputClosed};
    } else if (errno != EINTR && errno != EAGAIN) {
      Fail(Status::kFailed,
           "cannot write to standard output: " + std::generic_category().message(errno));
    }
  }
}

// Runs `step`, which reads the script called `name`.
auto Reading(const std::string& name, const auto& step) {
  try {
    return step();
  } catch (const std::runtime_error& error) {
    Fail(Status::kWrongUsage, Format("cannot read {}: {}", name, error.what()));
  }
}

bool IsUtf8(std::string_view text) {
  while (const size_t length = Utf8CharacterLength(text)) text.remove_prefix(length);
  return text.empty();
}

std::unique_ptr<ResultHandler> MakePrinter(OutputFormat format, Output& output) {
  if (format == OutputFormat::kJson) return MakeJsonPrinter(output);
  if (format == OutputFormat::kCsv) return MakeCsvPrinter(output, isatty(STDOUT_FILENO) != 0);
  return MakeTablePrinter(output);
}

class Shell {
 public:
  Shell(Connection& connection, const ShellOptions& options)
      : connection_(connection),
        options_(options),
        output_(WriteStandardOutput),
        printer_(MakePrinter(options.format, output_)) {}

  Status Run() {
    try {
      RunAll();
      if (in_transaction_) Say("warning: there was no COMMIT, so the transaction is rolled back\n");
      return Status::kSuccess;
    } catch (const Exit& exit) {
      return exit.status;
    } catch (const ConnectionError& error) {
      if (Interrupts::stop().raised()) return Status::kInterrupted;
      Say(FormatError({.message = Format(
                           "{} {}: {}", connected_ ? "lost the connection to" : "cannot connect to",
                           options_.server_name, error.what())}));
      return Status::kNoConnection;
    } catch (const std::exception&) {
      const Error error = CurrentError();
      Say(FormatError({error.code(), error.what(), error.hint()}));
      return Status::kFailed;
    }
  }

 private:
  void RunAll() {
    Configure();
    std::vector<Descriptor> files;
    for (const auto& [form, path] : options_.scripts) {
      if (form != ScriptSource::Form::kFile) continue;
      files.push_back(Reading(Quoted(path), [&] { return OpenForReading(path); }));
    }
    connection_.Open();
    connected_ = true;

    auto file = files.begin();
    for (const auto& [form, value] : options_.scripts) {
      if (form == ScriptSource::Form::kFile) {
        RunStream((file++)->get(), Printable(value));
      } else {
        execute_.source_name = "<command>";
        StopOnError(connection_.Execute(value, execute_, *printer_));
      }
    }
    if (!options_.scripts.empty()) return;
    if (isatty(STDIN_FILENO) != 0) {
      Converse();
    } else {
      RunStream(STDIN_FILENO, "<stdin>");
    }
  }

  void Configure() {
    for (const auto& [name, text] : options_.parameters) {
      if (!IsUtf8(name) || !IsUtf8(text)) {
        Fail(Status::kWrongUsage, Format("the parameter {} is not valid UTF-8", name));
      }
      execute_.parameters[name] = ParameterValue(text);
    }
    if (options_.format == OutputFormat::kTable) execute_.corner_size = kTableCornerSize;
    execute_.on_notice = [](std::string_view notice) { Say(PrintableLines(notice)); };
  }

  // Sends text as it arrives, so that a program can write one statement and wait for its answer.
  void RunStream(int fd, const std::string& name) {
    execute_.source_name = name;
    while (true) {
      const std::optional<std::string> piece =
          Reading(name, [&] { return ReadSome(fd, kChunkBytes, Interrupts::stop()); });
      if (!piece) throw Exit{Status::kInterrupted};
      if (piece->empty()) break;
      StopOnError(connection_.ExecutePiece(*piece, execute_, *printer_));
    }
    StopOnError(connection_.Execute("", execute_, *printer_));
  }

  void Converse() {
    execute_.source_name = "<input>";
    LineEditor editor;
    bool unfinished = false;
    while (true) {
      if (Interrupts::stop().raised()) throw Exit{Status::kInterrupted};
      const std::optional<std::string> line =
          editor.ReadLine(unfinished ? "   ...> " : "cuboid> ", Interrupts::Diversion().flag());
      if (!line) {
        Say("\n");
        if (std::exchange(unfinished, false)) connection_.Abandon();
        continue;
      }
      if (line->empty()) break;
      const Outcome outcome = connection_.ExecutePiece(*line, execute_, *printer_);
      unfinished = !Report(outcome) && outcome.unfinished;
      // Each entry is a script of its own, so that its lines count from 1.
      if (!unfinished) Report(connection_.Execute("", execute_, *printer_));
    }
    Say("\n");
    Report(connection_.Execute("", execute_, *printer_));
  }

  // Whether there was an error to report.
  bool Report(const Outcome& outcome) {
    in_transaction_ = outcome.in_transaction;
    if (!outcome.error) return false;
    output_.Discard();
    Say(FormatError(*outcome.error));
    return true;
  }

  void StopOnError(const Outcome& outcome) {
    if (Report(outcome)) throw Exit{Status::kFailed};
  }

  Connection& connection_;
  const ShellOptions& options_;
  Output output_;
  std::unique_ptr<ResultHandler> printer_;
  ExecuteOptions execute_;
  bool connected_ = false;
  bool in_transaction_ = false;
};

}  // namespace
}  // namespace client

int RunShell(const std::shared_ptr<grpc::Channel>& channel, const ShellOptions& options) {
  client::Connection connection(channel);
  const client::Interrupts interrupts([&] { connection.Cancel(); });
  return static_cast<int>(client::Shell(connection, options).Run());
}

}  // namespace cuboid
