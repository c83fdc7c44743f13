#include "parser/syntax_error.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <string_view>
#include <vector>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "parser/block_tracker.h"

namespace cuboid {
namespace {

using Spellings = std::initializer_list<std::string_view>;

constexpr Spellings kStatementStarts = {
    "ALTER",    "BACKUP", "BEGIN",  "CALL",     "CANCEL", "CHECK",   "COMMIT",
    "COPY",     "CREATE", "DELETE", "DESCRIBE", "DROP",   "EXIT",    "EXPLAIN",
    "FOR",      "IF",     "INSERT", "LET",      "RAISE",  "RESTORE", "RETURN",
    "ROLLBACK", "SELECT", "SET",    "SHOW",     "UPDATE", "WHILE",   "WITH"};
constexpr Spellings kExpressionStarts = {"(",     "[",   "+",    "-",   "CASE",
                                         "FALSE", "NOT", "NULL", "TRUE"};
constexpr Spellings kComparisons = {"=", "<>", "!=", "<", "<=", ">", ">="};
constexpr Spellings kOtherOperators = {"(",  "[",    ".T",    "::",  "^",   "*",       "/",
                                       "%",  "@",    "+",     "-",   "AND", "BETWEEN", "IN",
                                       "IS", "LIKE", "ILIKE", "NOT", "OR",  "||"};

std::string Shown(std::string_view spelling) {
  return IsWordByte(spelling.front()) ? std::string(spelling) : Quoted(spelling);
}

std::string Describe(const Token& token) {
  constexpr size_t kLongestBytes = 40;
  if (token.form == Token::Form::kEnd) return "the end of the statement";
  if (token.form == Token::Form::kSymbol) return Quoted(token.text);
  size_t bytes = 0;
  while (bytes < std::min(token.text.size(), kLongestBytes)) {
    bytes += Utf8CharacterLength(token.text.substr(bytes));
  }
  return (token.form == Token::Form::kString ? "the string " : "") +
         Printable(token.text.substr(0, bytes)) + (bytes < token.text.size() ? "..." : "");
}

// "a, b or c".
std::string Alternatives(const std::vector<std::string>& items) {
  std::string text;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i > 0) text += i + 1 < items.size() ? ", " : " or ";
    text += items[i];
  }
  return text;
}

class Diagnosis {
 public:
  explicit Diagnosis(const Mismatch& mismatch)
      : mismatch_(mismatch),
        before_(mismatch.tokens.first(mismatch.found)),
        found_(mismatch.tokens[mismatch.found]) {
    BlockTracker tracker;
    for (const Token& token : before_) {
      tracker.Take(token.text);
      blocks_.resize(tracker.depth(), &token);
      if (token.IsOneOf({"(", "[", "CASE"})) brackets_.push_back(&token);
      if (token.IsOneOf({")", "]", "END"}) && !brackets_.empty()) brackets_.pop_back();
    }
  }

  Error ToError() const {
    if (const std::optional<Error> error = Unclosed()) return *error;
    return Error(ErrorCode::kSyntax, Format("expected {}, found {}", Expected(), Describe(found_)),
                 Hint())
        .At(found_.position);
  }

 private:
  bool Expects(Token::Form form) const { return mismatch_.forms.contains(form); }
  bool Expects(std::string_view spelling) const { return mismatch_.spellings.contains(spelling); }
  bool ExpectsStatement() const { return Expects("LET"); }
  bool ExpectsOperator() const { return Expects("AND") && Expects("OR"); }
  bool Follows(std::string_view spelling) const {
    return !before_.empty() && before_.back().Is(spelling);
  }

  // If the statement stops short, the place to look at is what it left open.
  std::optional<Error> Unclosed() const {
    const auto never_closed = [](const Token& opener, std::string_view what, std::string_view end) {
      return Error(ErrorCode::kSyntax, Format("this {} is never closed", what),
                   Format("end it with {}", end))
          .At(opener.position);
    };
    const bool at_end = found_.form == Token::Form::kEnd;
    if (!brackets_.empty() && (at_end || found_.Is(";"))) {
      const Token& opener = *brackets_.back();
      if (opener.Is("(") && Expects(")")) return never_closed(opener, "'('", "')'");
      if (opener.Is("[") && Expects("]")) return never_closed(opener, "'['", "']'");
      if (opener.Is("CASE") && Expects("END")) return never_closed(opener, "CASE", "END");
    }
    if (at_end && brackets_.empty() && Expects(";")) {
      for (const Token* opener : blocks_ | std::views::reverse) {
        if (opener->Is("LOOP")) return never_closed(*opener, "loop", "END LOOP");
        if (opener->Is("THEN")) return never_closed(*opener, "IF", "END IF");
        if (opener->Is("BEGIN")) return never_closed(*opener, "procedure", "END");
      }
    }
    return std::nullopt;
  }

  // Whole families of tokens go by one name. Operators, which nearly always fit, go unsaid.
  std::string Expected() const {
    std::vector<std::string> items;
    auto rest = mismatch_.spellings;
    const auto drop = [&](Spellings spellings) {
      for (const std::string_view spelling : spellings) rest.erase(std::string(spelling));
    };
    if (Expects(Token::Form::kNumber)) {
      items.emplace_back("an expression");
      drop(kExpressionStarts);
      drop({"*", "SELECT", "DISTINCT"});
    } else if (Expects(Token::Form::kWord) && !Expects("AS")) {  // an alias goes unsaid
      items.emplace_back("a name");
    } else if (Expects(Token::Form::kString) && !Expects("*")) {
      items.emplace_back(Expects(Token::Form::kParameter) ? "a path in single quotes"
                                                          : "a message in single quotes");
    } else if (ExpectsStatement()) {
      items.emplace_back("a statement");
      drop(kStatementStarts);
      drop({";"});
    } else if (Expects("*")) {
      drop(kComparisons);
      drop(kOtherOperators);
      drop({"=>", ".", "AT", "FILTER", "OVER"});
      if (!ExpectsOperator() && Expects("AND")) rest.emplace("AND");  // that of a BETWEEN
    } else if (ExpectsOperator()) {
      drop({"AND", "OR"});
    }
    for (const std::string& spelling : rest) items.push_back(Shown(spelling));
    return items.empty() ? "the end of the statement" : Alternatives(items);
  }

  std::string Hint() const {
    const Token& next =
        mismatch_.tokens[std::min(mismatch_.found + 1, mismatch_.tokens.size() - 1)];
    if (found_.Is("SELECT") && Expects(Token::Form::kNumber))
      return "a query within an expression stands in parentheses: (SELECT ...)";
    if (mismatch_.reserved && Expects(Token::Form::kWord) && !Expects("AS")) {
      return Format("{0} is a reserved word: as a name, write it \"{0}\"", found_.text);
    }
    if (Expects(";") && !ExpectsStatement() &&
        (found_.IsOneOf(kStatementStarts) ||
         (!blocks_.empty() && found_.IsOneOf({"END", "ELSE", "ELSIF"})))) {
      return Format("a semicolon is missing before {}", found_.text);
    }
    if (found_.Is("AT") && next.Is("("))
      return "AT follows a matrix's name in an expression: V AT (VERSION => 1).T";
    if (found_.Is(".") || Follows(".")) return "a transpose is written A.T, and a range 1..5";
    if (ExpectsStatement() && next.Is("=")) return "a variable is set with LET name = ...";
    if (Follows("END") && !ExpectsOperator() && (Expects("LOOP") || Expects("IF"))) {
      return Expects("LOOP") ? "a loop is still open here: close it with END LOOP"
                             : "an IF is still open here: close it with END IF";
    }
    if (ExpectsOperator() && found_.IsOneOf(kComparisons)) {
      return "comparisons do not chain: write a < b AND b < c";
    }
    if (Expects("[") && !Expects(Token::Form::kNumber) && !Expects("*")) {
      return "a matrix is a list of rows: [[1, 2]] is a row, and [[1], [2]] a column";
    }
    if (found_.Is("]") && Expects(",") && !brackets_.empty() && brackets_.back()->Is("[")) {
      return "a subscript names both axes, as in A[0, :]";
    }
    if (Expects(Token::Form::kParameter) && !Expects(Token::Form::kNumber)) {
      return "write it like 'ratings.csv', or pass a $parameter";
    }
    return found_.form == Token::Form::kWord ? Suggestion() : "";
  }

  std::string Suggestion() const {
    std::vector<std::string> keywords;
    for (const std::string& spelling : mismatch_.spellings) {
      if (IsWordByte(spelling.front())) keywords.push_back(spelling);
    }
    return SuggestSpelling(found_.text, keywords);
  }

  const Mismatch& mismatch_;
  std::span<const Token> before_;
  const Token& found_;
  // What is open at `found_`, outermost first.
  std::vector<const Token*> blocks_;
  std::vector<const Token*> brackets_;
};

}  // namespace

Error SyntaxError(const Mismatch& mismatch) { return Diagnosis(mismatch).ToError(); }

}  // namespace cuboid
