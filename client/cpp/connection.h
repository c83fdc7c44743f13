#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <vector>
#include "client/cpp/results.h"
#include "core/data/matrix_source.h"
#include "core/exchange/progress.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace cuboid::client {

// No message carries more of a script or of a file.
inline constexpr size_t kChunkBytes = size_t{1} << 20;

// The server cannot be reached, has gone or breaks the protocol, or the connection was aborted.
class ConnectionError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct ExecuteOptions {
  std::string source_name;                        // what errors call the script; UTF-8
  std::map<std::string, Value> parameters;        // the values of `$name`; UTF-8
  std::map<std::string, MatrixSource*> matrices;  // more of them
  // Those that are lists, besides or only. Each is called when the server asks, and may throw a
  // `std::runtime_error`.
  std::map<std::string, std::function<std::vector<Value>()>> lists;
  // If positive, only this many positions at each end of a matrix's axes are sent.
  int32_t corner_size = 0;
  // Called with each line for the user that is no result. May be empty.
  std::function<void(std::string_view)> on_notice;
  std::function<void(const Progress&)> on_progress;  // likewise
};

struct Outcome {
  // Set if a statement failed. That ends the script, but not the connection.
  std::optional<StatementError> error;
  bool unfinished = false;  // the text so far ends inside a statement
  bool in_transaction = false;
};

// What could be typed. Each list is sorted.
struct Words {
  std::vector<std::string> keywords, functions, procedures, names, settings;
};

// A session with a server: its variables and settings last as long as this object.
//
// The server may read and write this machine's files, but only those whose paths were sent to it
// as a string literal or as a parameter. One thread at a time may use a connection, and any may
// cancel or abort it. After any exception, a handler's included, it can only be destroyed.
class Connection {
 public:
  explicit Connection(const std::shared_ptr<grpc::Channel>& channel);
  ~Connection();

  // Call it first. Throws a `ConnectionError` unless the server answers within a few seconds.
  void Open();

  // Runs a script, or the last piece of one.
  Outcome Execute(std::string_view text, const ExecuteOptions& options, ResultHandler& results);
  // Runs the statements that this piece of a script completes. It may end anywhere.
  Outcome ExecutePiece(std::string_view text, const ExecuteOptions& options,
                       ResultHandler& results);

  // Ends a script without running its unfinished statement, as an error would.
  void Abandon();

  // Whether the text ends inside a statement. This and the next run nothing.
  bool IsUnfinished(std::string_view text);
  Words ListWords();

  // Has the script in progress, if any, end soon with an error. The connection stays usable.
  void Cancel();
  // Ends the connection at once: a call in progress throws.
  void Abort();

 private:
  class Call;
  std::unique_ptr<Call> call_;
};

}  // namespace cuboid::client
