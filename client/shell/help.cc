#include "client/shell/help.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "client/shell/display.h"
#include "core/base/text.h"

namespace cuboid::client {
namespace {

constexpr size_t kWidestText = 100;

std::vector<std::string_view> Split(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator))
    parts.emplace_back(part.begin(), part.end());
  return parts;
}

std::string_view Page(std::string_view name) {
  std::map<std::string_view, std::string_view> pages;
  const auto add = [&](std::string_view stem, std::string_view text) { pages[stem] = text; };
#include "manual.inc"
  return pages.at(name);
}

// Without backticks, and with only the words of a link.
std::string Plain(std::string_view markdown) {
  std::string text(markdown);
  std::erase(text, '`');
  for (size_t middle = 0; (middle = text.find("](", middle)) != std::string::npos;) {
    text.erase(middle, text.find(')', middle) + 1 - middle).erase(text.rfind('[', middle - 1), 1);
  }
  std::ranges::replace(text, '\n', ' ');
  return text;
}

std::string Wrapped(std::string_view text, size_t columns) {
  std::string lines;
  std::string line;
  for (const std::string_view word : Split(text, " ")) {
    if (word.empty()) continue;
    if (!line.empty() && DisplayWidth(line) + 1 + DisplayWidth(word) > columns)
      lines += std::exchange(line, "") + '\n';
    (line += line.empty() ? "" : " ") += word;
  }
  return lines + line + '\n';
}

struct Topic {
  std::string name;
  std::string usage;  // lines as they stand
  std::vector<std::string> paragraphs;
};

// The sections of a page, by their headings.
std::vector<std::pair<std::string_view, std::string_view>> SectionsOf(std::string_view page) {
  std::vector<std::pair<std::string_view, std::string_view>> sections;
  for (const std::string_view section : Split(Page(page), "\n## ") | std::views::drop(1)) {
    const size_t end = section.find('\n');
    sections.emplace_back(section.substr(0, end), section.substr(end + 2));
  }
  return sections;
}

// A section's prose, without its code and its tables.
std::vector<std::string> ProseOf(std::string_view section) {
  std::vector<std::string> paragraphs;
  for (bool code = false; const std::string_view part : Split(section, "```")) {
    if (std::exchange(code, !code)) continue;
    for (const std::string_view paragraph : Split(part, "\n\n")) {
      const size_t start = paragraph.find_first_not_of('\n');
      if (start == std::string_view::npos || paragraph[start] == '|') continue;
      for (const std::string_view item : Split(paragraph.substr(start), "\n- "))
        paragraphs.push_back(Plain(item.substr(item.starts_with("- ") ? 2 : 0)));
    }
  }
  return paragraphs;
}

// The cells of the table rows that start with code.
std::vector<std::vector<std::string_view>> RowsOf(std::string_view text) {
  std::vector<std::vector<std::string_view>> rows;
  for (const std::string_view line : Split(text, "\n")) {
    if (line.starts_with("| `")) rows.push_back(Split(line.substr(2, line.size() - 4), " | "));
  }
  return rows;
}

// The names that a cell calls, as in `sum(A)`, `mean(A)` or `CALL qr(A) INTO Q, R`.
std::vector<std::string> CalledIn(std::string_view cell) {
  std::vector<std::string> names;
  for (const std::string_view piece : Split(cell, "`")) {
    const size_t bracket = piece.find('(');
    if (bracket == std::string_view::npos) continue;
    const std::string_view call = piece.substr(0, bracket);
    names.emplace_back(call.substr(call.rfind(' ') + 1));
  }
  return names;
}

std::vector<Topic> Statements() {
  std::vector<Topic> topics;
  for (const auto& [heading, section] : SectionsOf("statements")) {
    for (const std::string_view name : Split(heading, ", "))
      topics.push_back(
          {std::string(name), std::string(Split(section, "```\n")[1]), ProseOf(section)});
  }
  return topics;
}

std::vector<Topic> Functions(std::string_view page) {
  std::vector<Topic> topics;
  for (const auto& row : RowsOf(Page(page))) {
    for (const std::string& name : CalledIn(row[0]))
      topics.push_back({name, Plain(row[0]) + '\n', {Plain(row[1])}});
  }
  std::ranges::sort(topics, {}, &Topic::name);
  return topics;
}

std::vector<Topic> Procedures() {
  std::vector<Topic> topics;
  for (const auto& row : RowsOf(Page("library"))) {
    for (const auto& [heading, section] : SectionsOf("library")) {
      for (const std::string_view name : Split(heading, " and ")) {
        if (CalledIn(row[0]) != std::vector{std::string(name)}) continue;
        topics.push_back({std::string(name),
                          Wrapped("CALL " + Plain(row[0]) + " INTO " + Plain(row[1]), 78),
                          ProseOf(section)});
        for (const auto& argument : RowsOf(section))
          topics.back().paragraphs.push_back(Plain(argument[0]) + ": " + Plain(argument[1]));
      }
    }
  }
  return topics;
}

std::vector<Topic> Settings() {
  std::vector<Topic> topics;
  for (const auto& [heading, section] : SectionsOf("language")) {
    if (heading != "Settings") continue;
    for (const auto& row : RowsOf(section)) {
      topics.push_back({Plain(row[0]),
                        "SET " + Plain(row[0]) + " = " + Plain(row[1]) + ";  -- the default\n",
                        {Plain(row[2])}});
    }
  }
  return topics;
}

std::vector<std::pair<std::string_view, std::vector<Topic>>> Groups() {
  return {{"Statements", Statements()},
          {"Functions", Functions("functions")},
          {"SQL_functions", Functions("sql-functions")},
          {"Library", Procedures()},
          {"Settings", Settings()}};
}

}  // namespace

std::string_view CommandHelp() {
  return R"(A statement ends with a semicolon. These commands take one line:

  \?               this help
  \h [TOPIC]       a statement, function, procedure or setting; or list them
  \d [NAME]        describe a matrix or a procedure; or list the stored matrices
  \spy EXPRESSION  draw a sparse matrix's pattern, or a dense one's heat map
  \timing [on|off] show how long statements take
  \i FILE          run a script
  \q               leave

Tab completes. Up and Down move through a statement and the history, which
Ctrl-R searches. Ctrl-C cancels a statement or discards what is typed, and
Ctrl-D leaves.
)";
}

std::vector<std::string> HelpTopics(bool only_statements) {
  std::vector<std::string> names;
  for (const auto& [group, topics] : Groups()) {
    for (const Topic& topic : topics) names.push_back(topic.name);
    if (only_statements) break;
  }
  return names;
}

std::optional<std::string> HelpOn(std::string_view topic, const Screen& screen) {
  const size_t columns = std::min(screen.columns > 0 ? screen.columns - 1 : 80, kWidestText);
  // "create matrix" is under CREATE, and "sum(" is sum.
  const std::string wanted = Lowercase(topic.substr(0, topic.find_first_of(" (;")));
  std::string text;
  for (const auto& [group, topics] : Groups()) {
    std::vector<std::string> names;
    for (const auto& [name, usage, paragraphs] : topics) {
      names.push_back(name);
      if (Lowercase(name) != wanted) continue;
      text += text.empty() ? usage : '\n' + usage;
      for (const std::string& paragraph : paragraphs) text += '\n' + Wrapped(paragraph, columns);
    }
    if (wanted.empty() || wanted == Lowercase(group))
      text += (text.empty() ? "" : "\n") + screen.Styled(group, kBold) + '\n' +
              Wrapped(Joined(names), columns);
  }
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace cuboid::client
