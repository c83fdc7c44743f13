#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/cpp/connection.h"
#include "client/cpp/descriptor.h"
#include "client/shell/console.h"
#include "client/shell/output.h"
#include "client/shell/shell.h"

namespace cuboid::client {

// Runs scripts, which are statements for the server and backslash commands for the shell itself.
// An error ends a script, and is reported. `\q` throws an `Exit`.
class Runner {
 public:
  // The references must outlive it. It stops early while `interrupted` is raised.
  Runner(Connection& connection, Console& console, const StopFlag& interrupted, OutputFormat format,
         ExecuteOptions execute);

  // These tell whether all of it succeeded. `name` is for errors.
  bool RunText(std::string_view text, const std::string& name);
  // Sends text as it arrives, so that a program can write one statement and wait for its answer.
  // Throws a `std::system_error` if it cannot be read.
  bool RunStream(int fd, const std::string& name);

  bool in_transaction() const { return in_transaction_; }

 private:
  // How far a script has been read.
  struct Script {
    std::string name;
    int64_t lines = 0;
    bool line_is_blank = true;
    bool unfinished = false;             // inside a statement
    bool open = false;                   // the server awaits more of it
    std::optional<std::string> command;  // the part so far, if this line is one
  };

  bool Feed(Script& script, std::string_view piece, bool last);
  bool Send(Script& script, std::string_view text, bool last);
  bool Conclude(const Outcome& outcome);
  bool Fail(std::string message, std::string hint = {});

  bool RunCommand(std::string_view line);
  // A statement of the shell's own making, so errors point nowhere.
  bool RunOwn(const std::string& statement, ResultHandler& results, int32_t corner_size = 0);
  bool Help(const std::string& topic);
  bool SetTiming(const std::string& choice);
  bool Include(const std::string& path);
  bool Spy(const std::string& expression);

  Connection& connection_;
  Console& console_;
  const StopFlag& interrupted_;
  ExecuteOptions execute_;
  Output output_;
  std::unique_ptr<ResultHandler> printer_;
  bool in_transaction_ = false;
  bool timing_ = false;
  int include_depth_ = 0;
};

}  // namespace cuboid::client
