#include "client/shell/runner.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "client/cpp/local_file.h"
#include "client/shell/help.h"
#include "client/shell/printers.h"
#include "client/shell/spy.h"
#include "core/base/finally.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

// Also of the semicolon that habit adds to a command.
std::string Trimmed(std::string_view text) {
  text = text.substr(0, text.find_last_not_of(" \t\r\n;") + 1);
  return std::string(text.substr(std::min(text.find_first_not_of(kBlanks), text.size())));
}

std::string Unquoted(const std::string& text, char quote) {
  if (text.size() < 2 || text.front() != quote || text.back() != quote) return text;
  std::string content;
  for (size_t n = 1; n + 1 < text.size(); n += text[n] == quote ? 2 : 1) content += text[n];
  return content;
}

// Keeps the numbers of all results, in order.
struct Numbers final : ResultHandler {
  void OnTable(const Table& table) override {
    for (const std::vector<Value>& row : table.rows) {
      for (const Value& value : row) values.push_back(std::get<double>(value));
    }
  }
  void OnPlan(const Plan& /*plan*/) override {}
  void OnMatrixStart(MatrixHeader header) override { shape = header.shape; }
  void OnDenseValues(std::span<const double> more) override {
    values.insert(values.end(), more.begin(), more.end());
  }
  void OnSparseCell(int64_t /*row*/, int64_t /*col*/, double /*value*/) override {}
  void OnMatrixEnd() override {}

  Shape shape;
  std::vector<double> values;
};

}  // namespace

Runner::Runner(Connection& connection, Console& console, const StopFlag& interrupted,
               OutputFormat format, ExecuteOptions execute)
    : connection_(connection),
      console_(console),
      interrupted_(interrupted),
      execute_(std::move(execute)),
      output_([&console](std::string_view text) { console.Print(text); }),
      printer_(MakePrinter(format, output_)) {
  if (format == OutputFormat::kTable) execute_.corner_size = kTableCornerSize;
}

bool Runner::RunText(std::string_view text, const std::string& name) {
  Script script{name};
  return Feed(script, text, /*last=*/true);
}

bool Runner::RunStream(int fd, const std::string& name) {
  Script script{name};
  while (true) {
    std::optional<std::string> piece;
    std::exception_ptr unreadable;
    try {
      piece = ReadSome(fd, kChunkBytes, interrupted_);
    } catch (const std::system_error&) {
      unreadable = std::current_exception();
    }
    if (!piece) {
      if (script.open) connection_.Abandon();
      if (unreadable) std::rethrow_exception(unreadable);
      return false;
    }
    if (!Feed(script, *piece, piece->empty())) return false;
    if (piece->empty()) return true;
  }
}

// A line that starts with a backslash is a command, unless the server is inside a statement.
bool Runner::Feed(Script& script, std::string_view piece, bool last) {
  size_t sent = 0;
  for (size_t at = 0; at < piece.size(); ++at) {
    const char c = piece[at];
    if (c == '\\' && script.line_is_blank) {
      if (at > sent && !Send(script, piece.substr(sent, at - sent), /*last=*/false)) return false;
      sent = at;
      if (!script.unfinished) {
        if (script.open && !Send(script, "", /*last=*/true)) return false;
        script.command.emplace();
      }
    }
    script.line_is_blank =
        c == '\n' || (script.line_is_blank && kBlanks.find(c) != std::string_view::npos);
    if (!script.command) continue;
    *script.command += c;
    sent = at + 1;
    if (c != '\n') continue;
    ++script.lines;
    if (!RunCommand(*std::exchange(script.command, std::nullopt))) return false;
  }
  if (script.command) return !last || RunCommand(*script.command);
  return (sent == piece.size() && !script.open) || Send(script, piece.substr(sent), last);
}

bool Runner::Send(Script& script, std::string_view text, bool last) {
  // After a command the server starts a new script, whose lines must count on from ours.
  const std::string resumed =
      script.open || script.lines == 0 ? "" : std::string(script.lines, '\n').append(text);
  script.lines += std::ranges::count(text, '\n');
  execute_.source_name = script.name;
  const auto start = std::chrono::steady_clock::now();
  const Outcome outcome = (connection_.*(last ? &Connection::Execute : &Connection::ExecutePiece))(
      resumed.empty() ? text : resumed, execute_, *printer_);
  const std::chrono::duration<double, std::milli> elapsed =
      std::chrono::steady_clock::now() - start;
  const bool ran = text.find_first_not_of(kBlanks) != std::string_view::npos || script.unfinished;
  script.unfinished = outcome.unfinished;
  script.open = !last && !outcome.error;
  const bool succeeded = Conclude(outcome);
  if (timing_ && ran && !outcome.unfinished)
    console_.Say(Format("Time: {:.3f} ms\n", elapsed.count()));
  if (!succeeded && script.open) connection_.Abandon();
  return succeeded;
}

bool Runner::Conclude(const Outcome& outcome) {
  in_transaction_ = outcome.in_transaction;
  console_.HideProgress();
  if (outcome.error) output_.Discard();
  const bool dropped = console_.TakeDropped();
  if (interrupted_.raised() && isatty(STDERR_FILENO) != 0) console_.Say("\n");  // after the ^C
  if (outcome.error) {
    StatementError error = *outcome.error;
    if (interrupted_.raised()) error.location.reset();
    console_.Say(error);
  } else if (dropped) {
    console_.Say("the statement had finished; only its output was cut short\n");
  }
  return !outcome.error && !interrupted_.raised();
}

bool Runner::Fail(std::string message, std::string hint) {
  console_.Say({.message = std::move(message), .hint = std::move(hint)});
  return false;
}

bool Runner::RunCommand(std::string_view line) {
  const std::string name = Trimmed(line.substr(0, line.find_first_of(kBlanks)));
  const std::string argument = Trimmed(line.substr(name.size()));
  if (name == "\\q" || name == "\\quit") throw Exit{Status::kSuccess};
  if (name == "\\h" || name == "\\help") return Help(argument);
  if (name == "\\timing") return SetTiming(Lowercase(argument));
  if (name == "\\i") return Include(Unquoted(argument, '\''));
  if (name == "\\spy") return Spy(argument);
  if (name == "\\d") {
    return RunOwn(
        argument.empty() ? "SHOW MATRICES" : "DESCRIBE " + QuotedName(Unquoted(argument, '"')),
        *printer_, execute_.corner_size);
  }
  if (name != "\\?") return Fail("unknown command " + name, "\\? lists the commands");
  console_.Print(CommandHelp());
  return true;
}

bool Runner::RunOwn(const std::string& statement, ResultHandler& results, int32_t corner_size) {
  ExecuteOptions execute = execute_;
  execute.corner_size = corner_size;
  Outcome outcome = connection_.Execute(statement, execute, results);
  if (outcome.error) outcome.error->location.reset();
  return Conclude(outcome);
}

bool Runner::Help(const std::string& topic) {
  if (const std::optional<std::string> text = HelpOn(topic, Screen::Of(STDOUT_FILENO))) {
    console_.Print(*text);
    return true;
  }
  const std::string suggestion = SuggestSpelling(topic, HelpTopics());
  return Fail(
      "there is no help on " + topic,
      suggestion.empty() ? "\\h lists the topics, and \\d shows a stored procedure" : suggestion);
}

bool Runner::SetTiming(const std::string& choice) {
  if (!choice.empty() && choice != "on" && choice != "off")
    return Fail("\\timing takes on or off, not " + choice);
  timing_ = choice.empty() ? !timing_ : choice == "on";
  console_.Say(timing_ ? "Timing is on.\n" : "Timing is off.\n");
  return true;
}

bool Runner::Include(const std::string& path) {
  constexpr int kDeepestInclude = 32;
  if (path.empty()) return Fail("\\i needs a file");
  if (include_depth_ == kDeepestInclude)
    return Fail(Format("{} is included too deeply", Quoted(path)));
  ++include_depth_;
  const Finally leave([this] { --include_depth_; });
  try {
    return RunStream(OpenForReading(path).get(), Printable(path));
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& error) {
    return Fail(Format("cannot read {}: {}", Quoted(path), error.what()));
  }
}

bool Runner::Spy(const std::string& expression) {
  if (expression.empty())
    return Fail("\\spy needs a matrix", "as in \\spy V, or \\spy V[0:100, :]");
  Numbers facts;
  // The line breaks end a comment.
  if (!RunOwn(Format("WITH spied AS ({}\n) SELECT nrow(spied), ncol(spied), issparse(spied)",
                     expression),
              facts))
    return false;
  const Shape shape{static_cast<int64_t>(facts.values.at(0)),
                    static_cast<int64_t>(facts.values.at(1))};
  if (shape.empty())
    return Fail(Format("{} ({}) has no cells to draw", expression, FormatShape(shape)));

  const Screen screen = Screen::Of(STDOUT_FILENO);
  const Shape pixels = FitPicture(shape, FrameOn(screen));
  Numbers bins{};
  if (!RunOwn(Format("SELECT spy(({}\n), {}, {})", expression, pixels.rows, pixels.cols), bins))
    return false;
  const Picture picture(facts.values.at(2) != 0 ? Kind::kSparse : Kind::kDense, bins.shape,
                        std::move(bins.values), pixels);
  console_.Print(FormatPicture(picture, shape, screen));
  return true;
}

}  // namespace cuboid::client
