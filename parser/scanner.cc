#include "parser/scanner.h"

#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

// ANTLR's tree takes hundreds of bytes a token, so a limit on bytes alone would not bound memory.
constexpr size_t kMaxTokens = 2'500'000;

// Longer ones first.
constexpr std::array<std::string_view, 26> kSymbols = {
    "..", "::", "=>", "<=", ">=", "<>", "!=", "||", ",", "(", ")", "[", "]",
    ";",  ":",  "+",  "-",  "*",  "/",  "%",  "@",  "^", "=", "<", ">", "."};

// What other languages and word processors write, and what to write instead.
constexpr std::array<std::pair<std::string_view, std::string_view>, 15> kForeignSymbols = {{
    {"==", "equality is written ="},
    {"**", "a power is written ^"},
    {"&&", "write AND"},
    {"//", "a comment starts with --"},
    {"#", "a comment starts with --"},
    {"&", "write AND"},
    {"|", "write OR"},
    {"`", "a name is quoted with \""},
    {"$", "a parameter is written $name"},
    {"‘", "a string is quoted with '"},
    {"’", "a string is quoted with '"},
    {"“", "a name is quoted with \", a string with '"},
    {"”", "a name is quoted with \", a string with '"},
    {"×", "write * for the element-wise product, or @ for the matrix product"},
    {"−", "write -"},
}};

// Non-ASCII spaces, punctuation and operators, which would otherwise hide inside a name.
constexpr std::array<std::pair<char32_t, char32_t>, 9> kNotLetters = {{
    {0x80, 0xa0},
    {U'×', U'×'},
    {U'÷', U'÷'},
    {0x2000, 0x200b},
    {0x200e, 0x206f},
    {U'−', U'−'},
    {U'≠', U'≥'},
    {0x3000, 0x3002},
    {0xfeff, 0xfeff},
}};

// The first character of valid UTF-8.
char32_t Decode(std::string_view text) {
  const size_t length = Utf8CharacterLength(text);
  char32_t code = static_cast<unsigned char>(text[0]) & (length == 1 ? 0x7fU : 0x7fU >> length);
  for (size_t i = 1; i < length; ++i) code = code << 6 | (static_cast<uint8_t>(text[i]) & 0x3fU);
  return code;
}

void CheckEncoding(std::string_view text) {
  for (size_t i = 0; i < text.size();) {
    const size_t length = Utf8CharacterLength(text.substr(i));
    if (length == 0) {
      throw Error(ErrorCode::kSyntax, "the statement is not valid UTF-8", "save it as UTF-8").At(i);
    }
    i += length;
  }
}

class Scanner {
 public:
  explicit Scanner(std::string_view text)
      : text_(text), position_(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0) {}

  // Moves to the next token. False if there is none.
  bool SkipBlanks() {
    while (position_ < text_.size()) {
      if (IsSpace(text_[position_])) {
        ++position_;
      } else if (LookingAt("--")) {
        position_ = std::min(text_.find('\n', position_), text_.size());
      } else if (LookingAt("/*")) {
        const size_t close = text_.find("*/", position_ + 2);
        if (close == std::string_view::npos) Fail("this comment is never closed", "end it with */");
        position_ = close + 2;
      } else {
        return true;
      }
    }
    return false;
  }

  Token Next() {
    using enum Token::Form;
    const char c = At(position_);
    if (IsDigit(c) || (c == '.' && IsDigit(At(position_ + 1)))) return Take(kNumber, NumberEnd());
    if (c == '\'') return Take(kString, QuotedEnd("string"));
    if (c == '"') {
      const size_t end = QuotedEnd("name");
      if (end == position_ + 2) Fail("a name cannot be empty", "the empty string is written ''");
      return Take(kQuotedName, end);
    }
    if (const size_t end = WordEnd(position_); end > position_) return Take(kWord, end);
    if (c == '$') {
      if (const size_t end = WordEnd(position_ + 1); end > position_ + 1) {
        return Take(kParameter, end);
      }
    }
    if (IsTranspose(position_)) return Take(kSymbol, position_ + 2);
    return Take(kSymbol, SymbolEnd());
  }

 private:
  char At(size_t i) const { return i < text_.size() ? text_[i] : '\0'; }
  bool LookingAt(std::string_view text) const { return text_.substr(position_).starts_with(text); }
  bool IsTranspose(size_t i) const {
    return At(i) == '.' && ToUpper(At(i + 1)) == 'T' && WordEnd(i + 1) == i + 2;
  }

  [[noreturn]] void Fail(const std::string& message, std::string_view hint = {}) const {
    throw Error(ErrorCode::kSyntax, message, std::string(hint)).At(position_);
  }

  Token Take(Token::Form form, size_t end) {
    const size_t begin = std::exchange(position_, end);
    return {form, text_.substr(begin, end - begin), begin};
  }

  size_t WordEnd(size_t i) const {
    while (IsWordByte(At(i))) {
      const size_t length = Utf8CharacterLength(text_.substr(i));
      const auto holds_it = [code = Decode(text_.substr(i))](const auto& range) {
        return range.first <= code && code <= range.second;
      };
      if (length > 1 && std::ranges::any_of(kNotLetters, holds_it)) break;
      i += length;
    }
    return i;
  }

  size_t DigitsEnd(size_t i) const {
    while (IsDigit(At(i))) ++i;
    return i;
  }

  size_t NumberEnd() const {
    size_t i = DigitsEnd(position_);
    if (At(i) == '.' && At(i + 1) != '.' && !IsTranspose(i)) i = DigitsEnd(i + 1);
    if (ToUpper(At(i)) == 'E') {
      const size_t exponent = i + (At(i + 1) == '+' || At(i + 1) == '-' ? 2 : 1);
      if (IsDigit(At(exponent))) i = DigitsEnd(exponent);
    }
    if (WordEnd(i) > i) {
      Fail("malformed number", "a number looks like 42, 0.5 or 1e-9, and a product like 2 * x");
    }
    return i;
  }

  size_t QuotedEnd(std::string_view noun) const {
    const char quote = At(position_);
    size_t i = position_;
    // A doubled quote reads as one piece ending and the next beginning.
    while (At(i) == quote) {
      i = text_.find(quote, i + 1);
      if (i == std::string_view::npos) {
        Fail(Format("this {} is never closed", noun),
             Format("end it with {0}, and write {0}{0} for a {0} inside it", quote));
      }
      ++i;
    }
    return i;
  }

  size_t SymbolEnd() const {
    for (const auto& [symbol, hint] : kForeignSymbols) {
      if (LookingAt(symbol) && !LookingAt("||")) Fail(Format("unexpected {}", symbol), hint);
    }
    for (const std::string_view symbol : kSymbols) {
      if (LookingAt(symbol)) return position_ + symbol.size();
    }
    const char32_t code = Decode(text_.substr(position_));
    if (code <= ' ' || code > '~') {
      Fail(Format("unexpected character U+{:04X}", static_cast<uint32_t>(code)));
    }
    Fail(Format("unexpected {}", At(position_)));
  }

  std::string_view text_;
  size_t position_;
};

}  // namespace

std::string Token::Content() const {
  if (form == Form::kParameter) return std::string(text.substr(1));
  if (form != Form::kString && form != Form::kQuotedName) return std::string(text);
  std::string content;
  for (size_t i = 1; i + 1 < text.size(); i += text[i] == text[0] ? 2 : 1) content += text[i];
  return content;
}

std::vector<Token> Scan(std::string_view text) {
  CheckEncoding(text);
  std::vector<Token> tokens;
  for (Scanner scanner(text); scanner.SkipBlanks();) {
    tokens.push_back(scanner.Next());
    if (tokens.size() > kMaxTokens) {
      throw Error(ErrorCode::kLimit,
                  Format("the statement has more than {} words, numbers and symbols", kMaxTokens),
                  "load a large matrix from a file")
          .At(tokens.back().position);
    }
  }
  tokens.push_back({.position = tokens.empty() ? 0 : tokens.back().end()});
  return tokens;
}

}  // namespace cuboid
