#include "formats/io/record_reader.h"

#include <algorithm>
#include <utility>

#include "core/base/string_format.h"
#include "formats/base/eight_bytes.h"
#include "formats/base/messages.h"
#include "formats/base/words.h"
#include "formats/io/encoding.h"

namespace cuboid::formats {

RecordReader::RecordReader(const DataFile& file, Dialect dialect, const TextChunk& lines)
    : file_(&file),
      dialect_(std::move(dialect)),
      any_blanks_(dialect_.delimiter == " "),
      delimiters_{Eightfold(dialect_.delimiter[0]),
                  Eightfold(any_blanks_ ? '\t' : dialect_.delimiter[0])},
      ascii_(IsAscii(lines.text())),
      record_(lines.text().begin()),
      next_(record_),
      end_(lines.text().end()),
      next_line_(lines.first_line()) {}

inline bool RecordReader::IsDelimiterAt(const char* at) const {
  if (any_blanks_) return IsSpace(*at);
  return std::string_view(at, end_).starts_with(dialect_.delimiter);
}

inline const char* RecordReader::SkipPadding(const char* at) const {
  while (IsSpace(*at) && (any_blanks_ || !IsDelimiterAt(at))) ++at;
  return at;
}

// The next delimiter or LF.
inline const char* RecordReader::FindFieldEnd(const char* at) const {
  while (true) {
    const uint64_t bytes = LoadEight(at);
    const uint64_t marks = MarkZeros(bytes ^ delimiters_[0]) | MarkZeros(bytes ^ delimiters_[1]) |
                           MarkZeros(bytes ^ Eightfold('\n'));
    if (marks == 0) {
      at += 8;  // which the next load need not wait for
      continue;
    }
    at += FirstMark(marks);
    if (dialect_.delimiter.size() == 1 || *at == '\n' || IsDelimiterAt(at)) return at;
    ++at;
  }
}

inline bool RecordReader::Split() {
  size_t count = 0;
  malformed_ = false;
  unquoted_.clear();
  const char* at = record_;
  for (;; at += dialect_.delimiter.size()) {
    at = SkipPadding(at);
    if (any_blanks_ && *at == '\n' && count > 0) break;
    if (count == fields_.size()) MakeRoom();
    Field& field = fields_[count];
    count_ = ++count;
    const Quote quote = *at == '"' ? TakeQuoted(at, field) : Quote::kStray;
    if (quote == Quote::kOpen) return false;
    if (quote == Quote::kStray) {
      const char* begin = std::exchange(at, FindFieldEnd(at));
      const char* end = at;
      while (end > begin && IsSpace(end[-1])) --end;
      field = {{begin, end}};
    }
    if (*at == '\n') break;
  }
  next_ = at + 1;
  ++next_line_;
  return true;
}

bool RecordReader::Next() {
  while (true) {
    record_ = next_;
    line_ = next_line_;
    if (record_ == end_) return false;
    // Blanks and both signs of a comment come before any digit or letter.
    const bool plain = static_cast<uint8_t>(*record_) > '%';
    if (!plain && SkipIdleLine()) continue;
    if (!Split()) return false;
    if (plain || dialect_.width == 0 || !starts_like_comment()) return true;
    if (!malformed_ && std::cmp_greater_equal(count_, dialect_.width) &&
        count_ - dialect_.width <= (fields().back().text.empty() ? 1 : 0)) {
      return true;
    }
    ++comments_;
  }
}

bool RecordReader::SkipIdleLine() {
  if (*record_ == '"' || dialect_.comments == Dialect::Comments::kNone) return false;
  std::string_view rest(record_, end_);
  const std::string_view line = TakeLine(rest);
  const bool comment = dialect_.comments == Dialect::Comments::kAll && starts_like_comment() &&
                       !line.starts_with("#N/A");
  if (!comment && !IsBlankOrComment(line)) return false;
  comments_ += line.find_first_of("#%") != std::string_view::npos ? 1 : 0;
  next_ = rest.data();
  ++next_line_;
  return true;
}

// Moves `at` from the opening quote to the delimiter or LF that ends the field, unless it is stray.
RecordReader::Quote RecordReader::TakeQuoted(const char*& at, Field& field) {
  const std::string_view rest(at + 1, end_);
  bool doubled = false;
  size_t close = rest.find('"');
  for (; close != std::string_view::npos && rest[close + 1] == '"';
       close = rest.find('"', close + 2)) {
    doubled = true;
  }
  if (close == std::string_view::npos) return Quote::kOpen;
  const char* after = any_blanks_ ? &rest[close + 1] : SkipPadding(&rest[close + 1]);
  if (*after != '\n' && !IsDelimiterAt(after)) {
    if (dialect_.delimiter == "\t" || dialect_.delimiter == "::") return Quote::kStray;
    malformed_ = true;
    after = std::find(after, end_, '\n');
  }
  field = {rest.substr(0, close), true};
  if (field.text.find('\n') != std::string_view::npos)
    next_line_ += std::ranges::count(field.text, '\n');
  if (doubled) {
    std::string& text = unquoted_.emplace_front();
    for (size_t n = 0; n < close; n += rest[n] == '"' ? 2 : 1) text += rest[n];
    field.text = text;
  }
  at = after;
  return Quote::kClosed;
}

void RecordReader::MakeRoom() {
  const int64_t most = file_->limits().line_fields;
  if (std::ssize(fields_) == most) {
    throw LimitError(LineError(*file_, line_, Format("the line has more than {} fields", most)));
  }
  fields_.resize(std::min(2 * std::ssize(fields_) + 8, most));
}

bool RecordReader::blank() const {
  return std::ranges::all_of(fields(), [](const Field& field) { return field.text.empty(); });
}

Error MalformedRecord(const RecordReader& record, const DataFile& file) {
  return LineError(file, record.line(),
                   "text follows the closing quote of " + Excerpt(record.fields().back().text),
                   "a quote inside a quoted field is written twice");
}

Error OpenQuote(const DataFile& file, int64_t line) {
  return LineError(file, line, "a quote is never closed");
}

bool IsBlankOrComment(std::string_view line) {
  while (!line.empty() && (line.front() == ' ' || line.front() == '\r')) line.remove_prefix(1);
  if (line.empty()) return true;
  // The end-of-file mark of DOS, on a line of its own.
  if (line == "\x1a") return true;
  if (line[0] != '#' && line[0] != '%') return false;
  return line.size() == 1 || line[1] == ' ' || line[1] == '\r' || line[1] == line[0];
}

}  // namespace cuboid::formats
