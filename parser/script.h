#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "parser/block_tracker.h"

namespace cuboid {

inline constexpr size_t kMaxStatementBytes = 16'000'000;

// A place in a script, ready to be shown under an error.
struct SourceLocation {
  int64_t line = 1;     // from 1
  int64_t column = 1;   // from 1, in characters
  std::string excerpt;  // that line, or the part around the place if it is long; printable
  int64_t caret = 0;    // how many characters of the excerpt come before the place
};

// One top-level statement, from its first token, and where in the script that is.
struct StatementText {
  std::string text;
  int64_t line = 1;
  int64_t column = 1;

  SourceLocation Locate(size_t position) const;
};

// Cuts text that arrives in arbitrary pieces into top-level statements, in linear time, so that
// each can run before the next has arrived. A loop or an IF is one statement.
class Script {
 public:
  void Append(std::string_view text);
  // No more text follows: what is left counts as a statement, even without a semicolon.
  void Close();

  // The next complete statement; empty ones are skipped. Throws an `Error` as soon as a statement,
  // complete or not, exceeds `kMaxStatementBytes`.
  std::optional<StatementText> Next();

  // Whether a statement or a block comment has begun and not ended, once `Next` has run dry.
  bool unfinished() const;

  // The same for a whole text. One that is too long to run counts as finished.
  static bool EndsUnfinished(std::string_view text);

 private:
  // What the next byte is part of.
  enum class Mode : uint8_t { kFirstByte, kCode, kWord, kQuoted, kLineComment, kBlockComment };

  std::string_view unread() const { return std::string_view(buffer_).substr(cursor_); }
  // Whether only text that is yet to come can tell if the unread text starts with `marker`.
  bool MayBecome(std::string_view marker) const;
  void Advance(size_t bytes);
  // Each reads a little. False if it needs more text first.
  bool Read();
  bool ReadCode();
  void ReadWord();
  bool ReadThrough(std::string_view terminator);

  std::string buffer_;
  bool closed_ = false;

  size_t cursor_ = 0;  // in `buffer_`, of the next byte to read
  int64_t line_ = 1;   // of that byte
  int64_t column_ = 1;
  Mode mode_ = Mode::kFirstByte;
  char quote_ = '\0';      // in `kQuoted`
  size_t word_bytes_ = 0;  // in `kWord`: how many have been read

  // Where the statement starts, or a block comment before it, which is an error if it never ends.
  struct Start {
    size_t offset;
    int64_t line, column;
  };
  std::optional<Start> start_;
  bool has_tokens_ = false;
  bool complete_ = false;
  BlockTracker blocks_;
};

}  // namespace cuboid
