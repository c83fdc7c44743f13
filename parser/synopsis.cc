#include "parser/synopsis.h"

#include <span>
#include <vector>

#include "core/base/text.h"
#include "parser/scanner.h"

namespace cuboid {
namespace {

std::string WithoutCredentials(std::string text) {
  constexpr std::string_view kAfterScheme = "://";
  if (text.find(kAfterScheme) == std::string::npos) return text;
  const size_t start = text.find(kAfterScheme) + kAfterScheme.size();
  // A password may hold a slash or a question mark, and a query an @.
  const size_t at = text.rfind('@');
  const size_t query = text.find('?', start);
  if (at != std::string::npos && query < at) return text.substr(0, start) + "…";
  if (query != std::string::npos) text.replace(query + 1, std::string::npos, "…");
  if (at != std::string::npos && at > start) text.replace(start, at - start, "…");
  return text;
}

// Whether the token is the bracket in `'path' WITH (`.
bool OpensFileOptions(std::span<const Token> tokens, size_t n) {
  return n >= 2 && tokens[n].Is("(") && tokens[n - 1].Is("WITH") &&
         (tokens[n - 2].form == Token::Form::kString ||
          tokens[n - 2].form == Token::Form::kParameter);
}

size_t ClosingBracket(std::span<const Token> tokens, size_t n) {
  for (int depth = 0; n + 1 < tokens.size(); ++n) {
    if (tokens[n].Is("(")) ++depth;
    if (tokens[n].Is(")") && --depth == 0) break;
  }
  return n;
}

}  // namespace

std::string Synopsis(std::string_view statement, size_t bytes) {
  std::vector<Token> tokens = Scan(statement);
  tokens.pop_back();
  if (!tokens.empty() && tokens.back().Is(";")) tokens.pop_back();
  std::string text;
  for (size_t n = 0; n < tokens.size() && text.size() <= bytes; ++n) {
    const Token& token = tokens[n];
    if (n > 0 && token.position > tokens[n - 1].end()) text += ' ';
    if (OpensFileOptions(tokens, n)) {
      text += "(…)";
      n = ClosingBracket(tokens, n);
    } else if (token.form == Token::Form::kString) {
      text += Quoted(WithoutCredentials(token.Content()));
    } else {
      text += token.text;
    }
  }
  return Abridged(text, bytes);
}

}  // namespace cuboid
