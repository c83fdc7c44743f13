// The C++ client of a Cuboid server. It needs C++20, and only the standard library's headers.
//
//   find_package(Cuboid REQUIRED)
//   target_link_libraries(program PRIVATE Cuboid::client)

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace cuboid::sdk {

struct Cell {
  int64_t row = 0;  // a position, from 0
  int64_t col = 0;
  double value = 0;

  bool operator==(const Cell&) const = default;
};

struct Matrix {
  using Dense = std::vector<double>;  // every cell, row by row
  // The stored cells, each once. A download has them row by row; an upload takes any order.
  using Sparse = std::vector<Cell>;
  // None, or one for each position, all different.
  using Labels = std::variant<std::monostate, std::vector<int64_t>, std::vector<std::string>>;

  int64_t rows = 0;
  int64_t cols = 0;
  std::variant<Dense, Sparse> cells = {};
  Labels row_labels = {};
  Labels col_labels = {};
  bool float32 = false;  // the database's element type, to which an upload rounds

  bool operator==(const Matrix&) const = default;
};

// NULL, a number, a string, or an integer such as a label.
using Value = std::variant<std::monostate, double, std::string, int64_t>;

// A boolean is the integer 0 or 1. A date is a string such as "2024-01-31", and a timestamp one
// such as "2024-01-31 23:59:00.25".
enum class Type : uint8_t { kNumber, kInteger, kText, kBoolean, kDate, kTimestamp };

struct Table {
  std::vector<std::string> columns;
  std::vector<std::vector<Value>> rows;
  std::vector<Type> types = {};  // one for each column; none in a report, such as that of SHOW
};

// The result of EXPLAIN.
struct Plan {
  std::string text;
  std::string json;
};

using Result = std::variant<Table, Matrix, Plan>;

// The values of `$name`. They travel beside the text, so nothing needs escaping.
// A vector is a list, for `IN $name`.
using Parameter = std::variant<std::monostate, double, std::string, int64_t,
                               std::reference_wrapper<const Matrix>, std::vector<int64_t>,
                               std::vector<double>, std::vector<std::string>, std::vector<Value>>;
using Parameters = std::map<std::string, Parameter>;

struct Progress {
  double seconds = 0;
  int64_t iteration = 0;   // of the outermost loop, from 1; 0 outside loops
  int64_t iterations = 0;  // 0 if unknown
  std::optional<double> seconds_left;
};

class Error : public std::runtime_error {
 public:
  // All but the last are those of `cuboid.v1.Error.Code`, and leave the client usable.
  enum class Code : uint8_t {
    kInternal = 0,
    kSyntax = 1,
    kName = 2,
    kShape = 3,
    kArgument = 4,
    kFile = 5,
    kLimit = 6,
    kStorage = 7,
    kUnavailable = 8,
    kCancelled = 9,
    kConflict = 10,
    kRaised = 11,
    kPermission = 12,
    kConnection = 255,  // it cannot be made, was refused, or is lost
  };

  Error(Code code, const std::string& message, std::string hint = {}, int64_t line = 0,
        int64_t column = 0)
      : std::runtime_error(message),
        code_(code),
        hint_(std::move(hint)),
        line_(line),
        column_(column) {}

  Code code() const { return code_; }
  // What might fix it. May be empty.
  const std::string& hint() const { return hint_; }
  // The place in the script, from 1, or 0 if there is none.
  int64_t line() const { return line_; }
  int64_t column() const { return column_; }

 private:
  Code code_;
  std::string hint_;
  int64_t line_, column_;
};

struct Options {
  std::string token = {};  // if empty, that in CUBOID_TOKEN, if any
  bool tls = false;
  std::string tls_ca = {};  // a PEM file to trust in place of the system's; it implies `tls`
  // Called on the thread that executes. If one throws, the connection is lost.
  std::function<void(std::string_view)> on_notice = {};
  std::function<void(const Progress&)> on_progress = {};
};

// One connection: its variables, settings and open transaction last as long as this object.
// One thread at a time may use it, and any may call `Cancel`. Every failure throws an `Error`.
class Client {
 public:
  // `address` is HOST:PORT. Of several, with commas between them, it connects to the one that
  // leads.
  explicit Client(const std::string& address, Options options = {});
  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  // Runs statements, and gives the results of those that have one. The first error ends the script,
  // and what earlier statements did stands. Paths name this machine's files.
  std::vector<Result> Execute(std::string_view script, const Parameters& parameters = {});
  // Likewise, for a script whose last result is a table.
  Table Query(std::string_view script, const Parameters& parameters = {});

  // Stores the matrix durably, in place of any other of that name.
  void Upload(const std::string& name, const Matrix& matrix);
  // A stored matrix or a variable.
  Matrix Download(const std::string& name);

  // Makes the call in progress, if there is one, throw `kCancelled` soon.
  void Cancel();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace cuboid::sdk
