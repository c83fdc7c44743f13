#include "client/shell/completion.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <set>
#include <span>

#include "client/shell/help.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

bool IsWordByte(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c >= 0x80; }

std::string_view LastWord(std::string_view text) {
  size_t start = text.size();
  while (start > 0 && IsWordByte(text[start - 1])) --start;
  return text.substr(start);
}

std::string_view WithoutFinalSpace(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\n") + 1);
}

// Where the string or the quoted name begins that the text ends in, if it does.
size_t OpenQuote(std::string_view text) {
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    const bool quote = rest[0] == '\'' || rest[0] == '"';
    if (!quote && !rest.starts_with("--") && !rest.starts_with("/*")) continue;
    const size_t end = text.find(quote ? rest.substr(0, 1) : rest[0] == '-' ? "\n" : "*/", at + 1);
    if (end == std::string_view::npos) return quote ? at : end;
    at = end;
  }
  return std::string_view::npos;
}

class Choices {
 public:
  explicit Choices(std::string_view typed) : typed_(typed) {}

  void Offer(const std::string& choice) {
    if (choice.starts_with(typed_) && Printable(choice) == choice) choices_.insert(choice);
  }
  // Those that match in any case follow the case in which they are being typed.
  void OfferInAnyCase(std::span<const std::string> words, std::string_view suffix = {}) {
    const bool lower =
        !typed_.empty() && std::islower(static_cast<unsigned char>(typed_.back())) != 0;
    for (const std::string& word : words) {
      if (!Lowercase(word).starts_with(Lowercase(typed_))) continue;
      const std::string rest = word.substr(typed_.size());
      Offer(std::string(typed_) + (lower ? Lowercase(rest) : rest) + std::string(suffix));
    }
  }
  void OfferNames(const Words& words) {
    for (const std::string& name : words.names) {
      const bool plain = LastWord(name) == name && !name.empty() &&
                         std::isdigit(static_cast<unsigned char>(name[0])) == 0;
      if (plain && !typed_.starts_with('"')) {
        Offer(name);
      } else if ((name.starts_with(typed_) || QuotedName(name).starts_with(typed_)) &&
                 Printable(name) == name) {
        choices_.insert(QuotedName(name));
      }
    }
  }
  void OfferPaths() {
    const std::string folder(typed_.substr(0, typed_.rfind('/') + 1));
    std::error_code failure;
    for (const auto& entry :
         std::filesystem::directory_iterator(folder.empty() ? "." : folder, failure)) {
      const std::string name = entry.path().filename();
      if (name.starts_with('.') && typed_ == folder) continue;
      if (name.find('\'') == std::string::npos)
        Offer(folder + name + (entry.is_directory(failure) ? "/" : ""));
    }
  }

  Completion Finish() const { return {typed_.size(), {choices_.begin(), choices_.end()}}; }

 private:
  std::string_view typed_;
  std::set<std::string> choices_;
};

Completion CompleteWord(std::string_view text, const Words& words) {
  const std::string_view typed = LastWord(text);
  const std::string_view before = WithoutFinalSpace(text.substr(0, text.size() - typed.size()));
  const std::string previous = Lowercase(LastWord(before));
  const std::string opened_by =
      before.ends_with('(')
          ? Lowercase(LastWord(WithoutFinalSpace(before.substr(0, before.size() - 1))))
          : "";
  Choices choices(typed);
  if (before == "\\h") {
    choices.OfferInAnyCase(HelpTopics());
  } else if (previous == "show") {
    choices.OfferInAnyCase(std::vector<std::string>{"FUNCTIONS", "MATRICES", "PROCEDURES",
                                                    "QUERIES", "SETTINGS", "SQL_FUNCTIONS",
                                                    "TABLES", "VERSIONS", "WORKERS"});
  } else if (opened_by == "at") {
    choices.OfferInAnyCase(std::vector<std::string>{"TIMESTAMP", "VERSION"}, " => ");
  } else if (opened_by == "set") {
    choices.Offer("history = ");
  } else if (previous == "set") {
    choices.OfferInAnyCase(words.settings);
    choices.Offer("value");
  } else if (previous == "call") {
    choices.OfferInAnyCase(words.procedures, "(");
  } else if (before.empty() || before.ends_with(';')) {
    choices.OfferInAnyCase(HelpTopics(/*only_statements=*/true));
    choices.OfferInAnyCase(std::vector<std::string>{"ELSE", "ELSIF", "END"});
  } else {
    choices.OfferNames(words);
    constexpr std::array kBeforeNames = {"matrix", "table",  "describe",
                                         "into",   "update", "versions"};
    if (std::ranges::find(kBeforeNames, previous) != kBeforeNames.end() || before == "\\d")
      return choices.Finish();
    choices.OfferInAnyCase(words.functions, "(");
    choices.OfferInAnyCase(words.procedures, "(");
    if (previous != "from" && before != "\\spy") choices.OfferInAnyCase(words.keywords);
  }
  return choices.Finish();
}

}  // namespace

std::string Completion::Common() const {
  if (choices.empty()) return {};
  const std::string& first = choices.front();
  std::string common(first.begin(), std::ranges::mismatch(first, choices.back()).in1);
  while (!IsUtf8(common)) common.pop_back();
  return common;
}

Completion Complete(std::string_view text, const Words& words) {
  if (text.starts_with('\\') && text.find(' ') == std::string_view::npos) {
    Choices choices(text);
    for (const char* command : {"\\?", "\\d", "\\h", "\\i", "\\q", "\\spy", "\\timing"})
      choices.Offer(command);
    return choices.Finish();
  }
  const size_t quote = text.starts_with("\\i ") ? text.find(' ') : OpenQuote(text);
  if (quote == std::string_view::npos) return CompleteWord(text, words);
  const bool name = text[quote] == '"';
  Choices choices(text.substr(name ? quote : quote + 1));
  name ? choices.OfferNames(words) : choices.OfferPaths();
  return choices.Finish();
}

}  // namespace cuboid::client
