#include "formats/io/text_reader.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/text.h"
#include "formats/base/messages.h"
#include "formats/base/words.h"
#include "formats/io/encoding.h"

namespace cuboid::formats {
namespace {

// Counting in bytes lets the compiler compare a whole vector at once.
int64_t CountLines(std::string_view text) {
  constexpr size_t kStride = 128;
  int64_t count = 0;
  for (; text.size() >= kStride; text.remove_prefix(kStride)) {
    uint8_t some = 0;
    for (const char c : std::span(text).first<kStride>()) some += c == '\n' ? 1 : 0;
    count += some;
  }
  return count + std::ranges::count(text, '\n');
}

}  // namespace

TextChunk::TextChunk(std::string lines, int64_t first_line)
    : buffer_(std::move(lines)), size_(buffer_.size()), first_line_(first_line) {
  buffer_.resize(size_ + kPaddingBytes);
}

TextReader::TextReader(const DataFile& file, int64_t skip, Foreign foreign)
    : file_(&file), skip_(skip) {
  OpenedText text = OpenText(file);
  bytes_ = std::move(text.bytes);
  may_guess_ = foreign == Foreign::kWindows1252 && !text.declared;
}

bool TextReader::Next(TextChunk& chunk) {
  do {
    ReadLines(chunk);
    if (chunk.size_ == 0) return false;
    chunk.first_line_ = lines_ + 1;
    if (const size_t zero = chunk.text().find('\0'); zero != std::string_view::npos) {
      throw LineError(*file_, lines_ + 1 + CountLines(chunk.text().substr(0, zero)),
                      "a zero byte: this is not text",
                      "if it is UTF-16, read it WITH (encoding = 'utf-16le')");
    }
    Decode(chunk);
    lines_ += CountLines(chunk.text());
  } while (lines_ <= skip_);
  if (chunk.first_line_ <= skip_) {
    std::string_view text = chunk.text();
    for (int64_t line = chunk.first_line_; line <= skip_; ++line) TakeLine(text);
    chunk = TextChunk(std::string(text), skip_ + 1);
  }
  return true;
}

void TextReader::ReadLines(TextChunk& chunk) {
  const FileLimits& limits = file_->limits();
  std::string& buffer = chunk.buffer_;
  size_t size = started_line_.size();
  if (buffer.size() < size) buffer.resize(size);
  std::ranges::copy(started_line_, buffer.begin());
  while (true) {
    const size_t wanted = std::max<size_t>(limits.chunk_bytes, size / 2);
    const size_t room = size + wanted + 1 + TextChunk::kPaddingBytes;
    if (buffer.size() < room) buffer.resize(room + room / 16);
    const size_t added = bytes_->Read(std::span(buffer).subspan(size, wanted));
    size += added;
    if (line_end_ == LineEnd::kUnknown) DetectLineEnd({buffer.data(), size});
    if (line_end_ == LineEnd::kReturn) std::replace(buffer.data(), &buffer[size], '\r', '\n');
    if (added < wanted && size > 0 && buffer[size - 1] != '\n') buffer[size++] = '\n';

    const std::string_view text(buffer.data(), size);
    if (std::cmp_greater(std::min(text.find('\n'), size), limits.line_bytes)) {
      throw LimitError(LineError(*file_, lines_ + 1,
                                 "the line is longer than " + FormatBytes(limits.line_bytes)));
    }
    chunk.size_ = text.rfind('\n') + 1;
    if (chunk.size_ > 0 || size == 0) {
      started_line_ = text.substr(chunk.size_);
      return;
    }
  }
}

// Spreadsheets on a Mac still end their lines in CR alone.
void TextReader::DetectLineEnd(std::string_view text) {
  const size_t end = text.find_first_of("\r\n");
  const size_t next = text.find_first_not_of('\r', end);
  if (next == std::string_view::npos) return;
  // One CR may also be part of a quoted name.
  const bool returns = text[next] != '\n' && std::ranges::count(text, '\r') > CountLines(text);
  line_end_ = returns ? LineEnd::kReturn : LineEnd::kFeed;
}

// The first chunk that is not ASCII decides for the rest.
void TextReader::Decode(TextChunk& chunk) {
  if (may_guess_ && !IsAscii(chunk.text())) {
    may_guess_ = false;
    guessed_ = !IsMostlyUtf8(chunk.text());
  }
  if (!guessed_) return;
  chunk = TextChunk(FromWindows1252(chunk.text(), *file_, chunk.first_line_), chunk.first_line_);
}

}  // namespace cuboid::formats
