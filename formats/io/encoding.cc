#include "formats/io/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <utility>

#include "core/base/text.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/io/compression.h"

namespace cuboid::formats {
namespace {

// To UTF-8, a piece at a time.
class Converter {
 public:
  Converter(const DataFile& file, std::string encoding, int64_t first_line = 1)
      : file_(file),
        encoding_(std::move(encoding)),
        iconv_(iconv_open("UTF-8", encoding_.c_str())),
        line_(first_line) {
    if (reinterpret_cast<intptr_t>(iconv_) == -1) {
      throw Options(file).Invalid("encoding", "a name such as 'latin1', 'cp1252' or 'utf-16le'");
    }
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() { iconv_close(iconv_); }

  // An empty piece is the end.
  std::string Convert(std::string_view piece) {
    raw_ += piece;
    std::string text(4 * raw_.size(), '\0');
    char* in = raw_.data();
    char* out = text.data();
    size_t in_left = raw_.size();
    size_t out_left = text.size();
    const bool stopped = iconv(iconv_, &in, &in_left, &out, &out_left) == SIZE_MAX;
    // Any other stop is in the middle of a character, which the next piece completes.
    const bool invalid = stopped && (errno == EILSEQ || piece.empty());
    text.resize(text.size() - out_left);
    line_ += std::ranges::count(text, '\n');
    if (invalid) {
      throw LineError(file_, line_, "the text is not valid " + Printable(encoding_),
                      "name the file's encoding with the option encoding");
    }
    raw_.erase(0, raw_.size() - in_left);
    return text;
  }

 private:
  DataFile file_;
  std::string encoding_;
  iconv_t iconv_;
  int64_t line_;
  std::string raw_;
};

class Transcoder final : public ByteSource {
 public:
  Transcoder(const DataFile& file, std::unique_ptr<ByteSource> bytes, std::string encoding)
      : bytes_(std::move(bytes)), converter_(file, std::move(encoding)) {}

  size_t Read(std::span<char> buffer) override {
    while (converted_.size() < buffer.size() && !ended_) {
      const std::string piece = bytes_->ReadString(size_t{1} << 16);
      converted_ += converter_.Convert(piece);
      ended_ = piece.empty();
    }
    const size_t count = converted_.copy(buffer.data(), buffer.size());
    converted_.erase(0, count);
    return count;
  }

 private:
  std::unique_ptr<ByteSource> bytes_;
  Converter converter_;
  std::string converted_;
  bool ended_ = false;
};

// Python's spellings, where iconv does not know them.
std::string IconvName(std::string name) {
  std::ranges::replace(name, '_', '-');
  if (name == "utf8" || name == "utf-8-sig") return "utf-8";
  if (name == "utf16" || name == "utf-16") return "utf-16le";
  return name == "latin-1" ? "latin1" : name;
}

// Without a mark, UTF-16 shows in the zeros beside its first letters.
std::optional<std::string> UnmarkedUtf16(std::string start) {
  for (char& c : start) c = c == '\0' ? '0' : 'x';
  if (start == "x0x0") return "utf-16le";
  if (start == "0x0x") return "utf-16be";
  return std::nullopt;
}

}  // namespace

OpenedText OpenText(const DataFile& file) {
  using std::string_view_literals::operator""sv;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kMarks = {{
      {"\xef\xbb\xbf", "utf-8"},
      {"\xff\xfe\0\0"sv, "utf-32le"},
      {"\0\0\xfe\xff"sv, "utf-32be"},
      {"\xff\xfe", "utf-16le"},
      {"\xfe\xff", "utf-16be"},
  }};
  const std::string start = OpenContent(file)->ReadString(4);
  std::optional<std::string> encoding = Options(file).Text("encoding");
  encoding = encoding ? IconvName(Lowercase(*encoding)) : UnmarkedUtf16(start);
  std::unique_ptr<ByteSource> bytes = OpenContent(file);
  for (const auto& [mark, marked_encoding] : kMarks) {
    if (!start.starts_with(mark)) continue;
    encoding = marked_encoding;
    bytes->ReadString(mark.size());
    break;
  }
  if (!encoding || encoding == "utf-8") return {std::move(bytes), encoding.has_value()};
  return {std::make_unique<Transcoder>(file, std::move(bytes), *encoding), true};
}

std::string FromWindows1252(std::string_view text, const DataFile& file, int64_t first_line) {
  return Converter(file, "windows-1252", first_line).Convert(text);
}

bool IsUtf8(std::string_view text) {
  if (IsAscii(text)) return true;
  while (const size_t length = Utf8CharacterLength(text)) text.remove_prefix(length);
  return text.empty();
}

bool IsMostlyUtf8(std::string_view text) {
  int64_t balance = 0;
  while (!text.empty()) {
    const size_t length = Utf8CharacterLength(text);
    if (length != 1) balance += length > 1 ? 1 : -1;
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return balance >= 0;
}

}  // namespace cuboid::formats
