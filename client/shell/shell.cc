#include "client/shell/shell.h"

#include <unistd.h>

#include <chrono>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

#include "client/cpp/connection.h"
#include "client/cpp/local_file.h"
#include "client/shell/console.h"
#include "client/shell/display.h"
#include "client/shell/interrupts.h"
#include "client/shell/line_editor.h"
#include "client/shell/parameter.h"
#include "client/shell/runner.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace client {
namespace {

bool WasHungUpOn(std::string_view cause) {
  return cause.find("Socket closed") != std::string_view::npos ||
         cause.find("Connection reset") != std::string_view::npos;
}

using Clock = std::chrono::steady_clock;

// Ctrl-C ends the shell if the statement has ignored an earlier one for this long.
constexpr std::chrono::seconds kPatience(2);

// The first word of a text, in lower case.
std::string FirstWord(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  return Lowercase(text.substr(0, text.find_first_of(" \t\n;")));
}

// What people type at a prompt that they do not know yet, as the command that they mean.
std::string Understood(const std::string& entry) {
  const std::string word = FirstWord(entry);
  const bool alone = entry.find_first_not_of(" \t\n;", entry.find_first_not_of(" \t\n") +
                                                           word.size()) == std::string::npos;
  if (alone && (word == "quit" || word == "exit")) return "\\q";
  if (alone && word == "help") return "\\?";
  return entry;
}

class Shell {
 public:
  Shell(const std::shared_ptr<grpc::Channel>& channel, const ShellOptions& options)
      : options_(options),
        interactive_(options.IsInteractive()),
        connection_(channel),
        console_(interrupted_),
        interrupts_([this] { OnInterrupt(); }) {}

  Status Run() {
    try {
      RunAll();
      return Status::kSuccess;
    } catch (const Exit& exit) {
      return exit.status;
    } catch (const ConnectionError& error) {
      console_.HideProgress();
      if (interrupted_.raised()) return Status::kInterrupted;
      console_.Say({.message = Format("{} {}: {}",
                                      connected_ ? "lost the connection to" : "cannot connect to",
                                      options_.server_name, error.what()),
                    .hint = !connected_ && WasHungUpOn(error.what())
                                ? "if the server uses TLS, give --tls-ca FILE or --tls"
                                : ""});
      return Status::kNoConnection;
    } catch (const std::exception&) {
      const Error error = CurrentError();
      console_.Say({error.code(), error.what(), error.hint()});
      return Status::kFailed;
    }
  }

 private:
  void OnInterrupt() {
    const std::scoped_lock lock(mutex_);
    const bool again = interrupted_.raised();
    if (!again) interrupted_at_ = Clock::now();
    interrupted_.Raise();
    if (!interactive_ || !connected_ || Clock::now() > interrupted_at_ + kPatience) {
      connection_.Abort();
    } else if (!again) {
      connection_.Cancel();
    }
  }

  [[noreturn]] void Misused(std::string message) {
    console_.Say({.message = std::move(message)});
    throw Exit{Status::kWrongUsage};
  }

  void RunAll() {
    Runner runner(connection_, console_, interrupted_, options_.format, Configure());
    std::vector<Descriptor> files;
    for (const auto& [form, path] : options_.scripts) {
      try {
        if (form == ScriptSource::Form::kFile) files.push_back(OpenForReading(path));
      } catch (const std::runtime_error& error) {
        Misused(Format("cannot read {}: {}", Quoted(path), error.what()));
      }
    }
    connection_.Open();
    connected_ = true;
    try {
      interactive_ ? Converse(runner) : RunScripts(runner, files);
    } catch (const Exit& exit) {
      if (exit.status != Status::kSuccess) throw;
    }
    if (!runner.in_transaction()) return;
    constexpr const char* kRolledBack = "there was no COMMIT, so the transaction is rolled back";
    if (!interactive_) throw Error(ErrorCode::kArgument, kRolledBack);
    console_.Say(Format("warning: {}\n", kRolledBack));
  }

  ExecuteOptions Configure() {
    ExecuteOptions execute;
    for (const auto& [name, text] : options_.parameters) {
      if (!IsUtf8(name) || !IsUtf8(text))
        Misused(Format("the parameter {} is not valid UTF-8", name));
      execute.parameters[name] = ParameterValue(text);
      if (text.starts_with('[')) execute.lists[name] = std::bind_front(ParameterList, text);
    }
    execute.on_notice = [this](std::string_view notice) { console_.Say(PrintableLines(notice)); };
    if (!interactive_ && !Console::ShowsProgress()) return execute;
    execute.on_progress = [this](const Progress& progress) {
      // A Ctrl-C just before the statement was sent has cancelled nothing.
      interrupted_.raised() ? connection_.Cancel() : console_.ShowProgress(progress);
    };
    return execute;
  }

  void RunScripts(Runner& runner, const std::vector<Descriptor>& files) {
    const auto require = [this](bool succeeded) {
      if (!succeeded) throw Exit{interrupted_.raised() ? Status::kInterrupted : Status::kFailed};
    };
    const auto run_stream = [&](int fd, const std::string& name) {
      try {
        require(runner.RunStream(fd, name));
      } catch (const std::system_error& error) {
        Misused(Format("cannot read {}: {}", name, error.what()));
      }
    };
    if (options_.scripts.empty()) run_stream(STDIN_FILENO, "<stdin>");
    for (auto file = files.begin(); const auto& [form, value] : options_.scripts) {
      if (form == ScriptSource::Form::kFile) {
        run_stream((file++)->get(), Printable(value));
      } else {
        require(runner.RunText(value, "<command>"));
      }
    }
  }

  void Converse(Runner& runner) {
    const auto is_unfinished = [this](std::string_view text) {
      if (FirstWord(Understood(std::string(text))).starts_with('\\')) return false;
      return !text.ends_with("\n\\q\n") && connection_.IsUnfinished(text);
    };
    const auto complete = [this](std::string_view text) {
      return Complete(text, connection_.ListWords());
    };
    LineEditor editor({is_unfinished, complete}, interrupted_);
    console_.Say(options_.greeting + " \\? is for help, and \\q leaves.\n");
    while (true) {
      const std::optional<std::string> entry =
          editor.Read(runner.in_transaction() ? "cuboid*> " : "cuboid> ");
      if (!entry || entry->empty()) console_.Say("\n");
      if (entry && (entry->empty() || entry->ends_with("\n\\q\n"))) return;
      // Each entry is a script of its own, so that its lines count from 1.
      if (entry) runner.RunText(Understood(*entry), "<input>");
      const std::scoped_lock lock(mutex_);
      interrupted_.Lower();
    }
  }

  const ShellOptions& options_;
  const bool interactive_;
  Connection connection_;
  std::atomic<bool> connected_ = false;
  StopFlag interrupted_;
  Console console_;
  std::mutex mutex_;  // keeps a late reaction to Ctrl-C from cancelling the next statement
  Clock::time_point interrupted_at_;
  Interrupts interrupts_;  // last, since its thread uses the rest
};

}  // namespace
}  // namespace client

bool ShellOptions::IsInteractive() const { return scripts.empty() && isatty(STDIN_FILENO) != 0; }

int RunShell(const std::shared_ptr<grpc::Channel>& channel, const ShellOptions& options) {
  return static_cast<int>(client::Shell(channel, options).Run());
}

}  // namespace cuboid
