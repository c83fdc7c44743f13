#include "parser/script.h"

#include <algorithm>

#include "core/base/text.h"
#include "parser/scanner.h"
#include "parser/statement_size.h"

namespace cuboid {
namespace {

// How much of a long line an excerpt shows on each side of the place.
constexpr size_t kExcerptReachBytes = 60;

bool StartsCharacter(char c) { return (static_cast<unsigned char>(c) & 0xc0U) != 0x80; }

int64_t CountCharacters(std::string_view text) {
  return std::ranges::count_if(text, StartsCharacter);
}

// A tab would put the caret out of line.
std::string Displayed(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(spaced, IsSpace, ' ');
  return Printable(spaced);
}

// With $ and digits, so that neither `$end` nor `2end` holds a keyword.
bool IsWordOrParameterByte(char c) { return IsWordByte(c) || c == '$'; }

}  // namespace

SourceLocation StatementText::Locate(size_t position) const {
  std::string_view before = std::string_view(text).substr(0, position);
  std::string_view after = std::string_view(text).substr(before.size());
  const int64_t lines_before = std::ranges::count(before, '\n');
  if (lines_before > 0) before.remove_prefix(before.rfind('\n') + 1);
  after = after.substr(0, after.find('\n'));

  SourceLocation location{.line = line + lines_before,
                          .column = (lines_before == 0 ? column : 1) + CountCharacters(before)};

  while (!before.empty() && IsSpace(before.front())) before.remove_prefix(1);
  while (!after.empty() && IsSpace(after.back())) after.remove_suffix(1);
  size_t from = before.size() - std::min(before.size(), kExcerptReachBytes);
  while (from > 0 && from < before.size() && !StartsCharacter(before[from])) ++from;
  size_t to = std::min(after.size(), kExcerptReachBytes);
  while (to > 1 && to < after.size() && !StartsCharacter(after[to])) --to;

  location.excerpt = (from > 0 ? "..." : "") + Displayed(before.substr(from));
  location.caret = CountCharacters(location.excerpt);
  location.excerpt += Displayed(after.substr(0, to)) + (to < after.size() ? "..." : "");
  return location;
}

void Script::Append(std::string_view text) {
  // Dropping what is done with only once it is half of the buffer keeps the copying linear.
  const size_t done = start_ ? start_->offset : cursor_;
  if (done > buffer_.size() / 2) {
    buffer_.erase(0, done);
    cursor_ -= done;
    if (start_) start_->offset = 0;
  }
  buffer_ += text;
}

void Script::Close() { closed_ = true; }

std::optional<StatementText> Script::Next() {
  while (!complete_ && !unread().empty() && Read()) {
    if (start_) CheckStatementSize(cursor_ - start_->offset);
  }
  if (!start_ || !(complete_ || closed_)) return std::nullopt;
  const Start start = *start_;
  start_.reset();
  has_tokens_ = complete_ = false;
  return StatementText{buffer_.substr(start.offset, cursor_ - start.offset), start.line,
                       start.column};
}

bool Script::EndsUnfinished(std::string_view text) {
  if (text.size() > kMaxStatementBytes) return false;
  Script script;
  script.Append(text);
  while (script.Next()) {
  }
  return script.unfinished();
}

bool Script::unfinished() const { return start_.has_value() || !unread().empty(); }

bool Script::MayBecome(std::string_view marker) const {
  return !closed_ && unread().size() < marker.size() && marker.starts_with(unread());
}

void Script::Advance(size_t bytes) {
  for (const char c : unread().substr(0, bytes)) {
    if (c == '\n') {
      ++line_;
      column_ = 1;
    } else if (StartsCharacter(c)) {
      ++column_;
    }
  }
  cursor_ += bytes;
}

bool Script::Read() {
  switch (mode_) {
    case Mode::kFirstByte:
      if (MayBecome(kByteOrderMark)) return false;
      if (unread().starts_with(kByteOrderMark)) cursor_ += kByteOrderMark.size();
      mode_ = Mode::kCode;
      return true;
    case Mode::kCode:
      return ReadCode();
    case Mode::kWord:
      ReadWord();
      return true;
    case Mode::kQuoted:
      // A doubled quote reads as one string ending and the next beginning.
      return ReadThrough({&quote_, 1});
    case Mode::kLineComment:
      return ReadThrough("\n");
    case Mode::kBlockComment:
      return ReadThrough("*/");
  }
  return false;
}

bool Script::ReadCode() {
  if (MayBecome("--") || MayBecome("/*")) return false;
  const char c = unread().front();
  if (IsSpace(c) || (c == ';' && !has_tokens_)) {
    Advance(1);
    return true;
  }
  if (unread().starts_with("--")) {
    mode_ = Mode::kLineComment;
    return true;
  }

  if (!start_) start_ = Start{cursor_, line_, column_};
  if (unread().starts_with("/*")) {
    mode_ = Mode::kBlockComment;
    Advance(2);
    return true;
  }
  has_tokens_ = true;
  if (IsWordOrParameterByte(c)) {
    mode_ = Mode::kWord;
    word_bytes_ = 0;
    return true;
  }
  if (c == '\'' || c == '"') {
    mode_ = Mode::kQuoted;
    quote_ = c;
  }
  blocks_.Take({&c, 1});
  complete_ = c == ';' && blocks_.depth() == 0;
  Advance(1);
  return true;
}

void Script::ReadWord() {
  const std::string_view text = unread();
  const auto bytes =
      static_cast<size_t>(std::ranges::find_if_not(text, IsWordOrParameterByte) - text.begin());
  Advance(bytes);
  word_bytes_ += bytes;
  if (bytes == text.size()) return;  // the next piece may continue it
  blocks_.Take(std::string_view(buffer_).substr(cursor_ - word_bytes_, word_bytes_));
  mode_ = Mode::kCode;
}

bool Script::ReadThrough(std::string_view terminator) {
  if (MayBecome(terminator)) return false;
  const size_t found = unread().find(terminator);
  if (found == std::string_view::npos) {
    // The last byte may be the first half of the terminator, so it is read on its own.
    Advance(std::max<size_t>(unread().size() - 1, 1));
    return true;
  }
  Advance(found + terminator.size());
  if (!has_tokens_) start_.reset();
  mode_ = Mode::kCode;
  return true;
}

}  // namespace cuboid
