#include "parser/parser.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/base/check.h"
#include "parser/nesting.h"
#include "parser/scanner.h"
#include "parser/statement_size.h"
#include "parser/syntax_error.h"
#include "parser/tree_builder.h"

namespace cuboid {
namespace {

using antlr4::misc::IntervalSet;

// The token types that have no fixed spelling.
constexpr std::array<std::pair<Token::Form, size_t>, 6> kFormTypes = {{
    {Token::Form::kWord, Grammar::WORD},
    {Token::Form::kQuotedName, Grammar::QUOTED_NAME},
    {Token::Form::kNumber, Grammar::NUMBER},
    {Token::Form::kString, Grammar::STRING},
    {Token::Form::kParameter, Grammar::PARAMETER},
    {Token::Form::kEnd, antlr4::Token::EOF},
}};

// The grammar's keywords and symbols, read from the generated parser.
class Vocabulary {
 public:
  static const Vocabulary& Get() {
    static const Vocabulary& vocabulary = *new Vocabulary();  // other threads may outlive main
    return vocabulary;
  }

  size_t TypeOf(const Token& token) const {
    if (token.form == Token::Form::kWord || token.form == Token::Form::kSymbol) {
      std::string spelling(token.text);
      std::ranges::transform(spelling, spelling.begin(), ToUpper);
      if (const auto found = types_.find(spelling); found != types_.end()) return found->second;
    }
    const auto* found =
        std::ranges::find(kFormTypes, token.form, [](auto pair) { return pair.first; });
    CUBOID_CHECK(found != kFormTypes.end());
    return found->second;
  }

  std::vector<std::string> Keywords() const {
    std::vector<std::string> keywords;
    for (const auto& [spelling, type] : types_) {
      if (IsWordByte(spelling.front())) keywords.push_back(spelling);
    }
    return keywords;
  }

  Mismatch Describe(std::span<const Token> tokens, size_t found,
                    const IntervalSet& expected) const {
    Mismatch mismatch{.tokens = tokens,
                      .found = found,
                      .reserved = tokens[found].form == Token::Form::kWord &&
                                  !names_.contains(TypeOf(tokens[found]))};
    for (const auto& [form, type] : kFormTypes) {
      if (expected.contains(type)) mismatch.forms.insert(form);
    }
    // The keywords that would only fit as a name are not worth listing.
    const auto all_fit = [&](const IntervalSet& types) {
      return types.subtract(expected).isEmpty();
    };
    const IntervalSet as_names = all_fit(names_)     ? names_
                                 : all_fit(aliases_) ? aliases_
                                                     : IntervalSet();
    for (const auto& [spelling, type] : types_) {
      if (expected.contains(type) && !as_names.contains(type)) {
        mismatch.spellings.insert(spelling);
      }
    }
    return mismatch;
  }

 private:
  Vocabulary() {
    const Grammar parser(nullptr);
    for (size_t type = 1; type <= parser.getVocabulary().getMaxTokenType(); ++type) {
      const std::string_view quoted = parser.getVocabulary().getLiteralName(type);
      if (!quoted.empty()) types_.emplace(quoted.substr(1, quoted.size() - 2), type);
    }
    names_ = parser.getATN().nextTokens(parser.getATN().ruleToStartState[Grammar::RuleName]);
    aliases_ = parser.getATN().nextTokens(parser.getATN().ruleToStartState[Grammar::RuleBare]);
  }

  std::map<std::string, size_t> types_;
  IntervalSet names_;    // the types that can be a name
  IntervalSet aliases_;  // and those that can be one without AS
};

// Whether a keyword that could also be a name is one, where the grammar would read it otherwise.
// `A[label + 1, :]` adds to a variable, and without a FROM so does `SELECT distinct + 1`.
bool IsNameHere(const Token& token, const Token& next, bool has_from) {
  if (token.Is("LABEL")) return next.IsOneOf({"+", "["});
  return token.Is("DISTINCT") && !has_from && next.IsOneOf({"+", "-", "[", "("});
}

// Up to the next semicolon.
bool HasFrom(std::span<const Token> tokens) {
  const auto found =
      std::ranges::find_if(tokens, [](const Token& token) { return token.IsOneOf({"FROM", ";"}); });
  return found != tokens.end() && found->Is("FROM");
}

// In INTERVAL '3' DAY a unit follows, and in INTERVAL '3 days' an alias may.
bool IsQuotedAmount(const Token& previous, const Token& token) {
  return previous.Is("INTERVAL") && token.form == Token::Form::kString &&
         token.Content().find_first_not_of("-0123456789") == std::string::npos;
}

// ANTLR's tokens carry only a type. Their index leads back to ours.
std::vector<std::unique_ptr<antlr4::Token>> ToAntlr(std::span<const Token> tokens) {
  std::vector<std::unique_ptr<antlr4::Token>> typed(tokens.size());
  bool has_from = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (i == 0 || token.Is(";")) has_from = HasFrom(tokens.subspan(i + 1));
    const bool is_name = i + 1 < tokens.size() && IsNameHere(token, tokens[i + 1], has_from);
    size_t type = is_name ? size_t{Grammar::WORD} : Vocabulary::Get().TypeOf(token);
    if (i > 0 && IsQuotedAmount(tokens[i - 1], token)) type = Grammar::NUMBER;
    typed[i] = std::make_unique<antlr4::CommonToken>(type);
  }
  return typed;
}

// Throws our own `Error` at the first token that does not fit, instead of recovering.
class StopAtFirstError final : public antlr4::DefaultErrorStrategy {
 public:
  explicit StopAtFirstError(std::span<const Token> tokens) : tokens_(tokens) {}

  // Called before every choice. By the time that a token fails to match, the parser has passed over
  // the optional parts before it; only its first choice at that token knows all that would fit.
  void sync(antlr4::Parser* parser) override {
    const size_t index = parser->getCurrentToken()->getTokenIndex();
    if (first_choice_.context == nullptr || first_choice_.index != index) {
      first_choice_ = {index, parser->getState(), parser->getContext()};
    }
  }

  antlr4::Token* recoverInline(antlr4::Parser* parser) override { FailHere(*parser); }

  void reportError(antlr4::Parser* parser, const antlr4::RecognitionException& error) override {
    const auto* dead_end = dynamic_cast<const antlr4::NoViableAltException*>(&error);
    if (dead_end == nullptr || dead_end->getOffendingToken() == dead_end->getStartToken()) {
      FailHere(*parser);
    }
    // The parser was looking ahead.
    IntervalSet expected;
    for (const auto& path : dead_end->getDeadEndConfigs()->configs) {
      expected.addAll(parser->getATN().nextTokens(path->state));
    }
    Fail(dead_end->getOffendingToken()->getTokenIndex(), expected);
  }

 private:
  struct Choice {
    size_t index = 0;  // of the token
    size_t state = 0;
    antlr4::ParserRuleContext* context = nullptr;
  };

  [[noreturn]] void FailHere(antlr4::Parser& parser) {
    sync(&parser);
    Fail(first_choice_.index,
         parser.getATN().getExpectedTokens(first_choice_.state, first_choice_.context));
  }

  [[noreturn]] void Fail(size_t index, const IntervalSet& expected) const {
    throw SyntaxError(Vocabulary::Get().Describe(tokens_, index, expected));
  }

  std::span<const Token> tokens_;
  Choice first_choice_;
};

}  // namespace

std::vector<std::string> Keywords() { return Vocabulary::Get().Keywords(); }

syntax::Statement ParseStatement(std::string_view text) {
  CheckStatementSize(text.size());
  const std::vector<Token> tokens = Scan(text);
  CheckNesting(tokens);

  antlr4::ListTokenSource source(ToAntlr(tokens));
  antlr4::CommonTokenStream stream(&source);
  Grammar parser(&stream);
  parser.removeErrorListeners();
  parser.setErrorHandler(std::make_shared<StopAtFirstError>(tokens));
  parser.getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
      antlr4::atn::PredictionMode::SLL);
  return BuildStatement(*parser.input()->statement(), tokens);
}

}  // namespace cuboid
