#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace grpc {
class Channel;
}  // namespace grpc

namespace cuboid {

enum class OutputFormat : uint8_t { kTable, kCsv, kJson };

// A -c or a -f.
struct ScriptSource {
  enum class Form : uint8_t { kText, kFile };
  Form form = Form::kText;
  std::string value;  // the statements, or the path of their file
};

struct ShellOptions {
  std::vector<ScriptSource> scripts;              // run in order; if none, standard input
  std::map<std::string, std::string> parameters;  // the values of `$name`, as they were typed
  OutputFormat format = OutputFormat::kTable;
  std::string server_name;  // for messages
  std::string greeting;     // a sentence, for a terminal

  // Whether a person types the statements.
  bool IsInteractive() const;
};

// Runs statements on one connection: results go to standard output, all else to standard error.
// Returns the exit status: 0, 1 a statement failed, 2 a script cannot be read, 3 no connection,
// 130 interrupted, or 141 if nobody reads standard output any more, as for other commands.
// It handles SIGINT and ignores SIGPIPE until it returns, so only one may run at a time.
int RunShell(const std::shared_ptr<grpc::Channel>& channel, const ShellOptions& options);

}  // namespace cuboid
