#include <re2/re2.h>

#include <array>
#include <memory>

#include "core/base/text.h"
#include "optimizer/expr/text_limit.h"
#include "optimizer/query/row_by_row.h"
#include "optimizer/query/sql_families.h"

// RE2 never backtracks, so a match takes time in proportion to the text.
namespace cuboid {
namespace {

using enum Column::Type;

constexpr int kLastGroup = 9;

// The n-th argument, which may be left out, as letters among `known`.
std::string_view RegexFlags(const Formula& call, size_t n, std::string_view known) {
  if (n >= call.operands.size()) return {};
  const auto& flags = ConstantArgument<std::string>(*call.operands[n], "the flags");
  if (flags.find_first_not_of(known) == std::string::npos) return flags;
  throw InvalidArgument(*call.operands[n], "the flags", "among " + Quoted(known));
}

std::shared_ptr<const RE2> CompiledPattern(const Formula& call, std::string_view flags = {}) {
  const Formula& pattern = *call.operands[1];
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(flags.find('i') == std::string_view::npos);
  auto regex =
      std::make_shared<const RE2>(ConstantArgument<std::string>(pattern, "the pattern"), options);
  if (regex->ok()) return regex;
  constexpr size_t kShownBytes = 100;
  throw Error(ErrorCode::kArgument,
              "this is no regular expression: " + Printable(Abridged(regex->error(), kShownBytes)))
      .At(pattern.position);
}

// \C matches a single byte.
void RequireWholeCharacters(std::string_view text) {
  if (!IsUtf8(text)) throw Error(ErrorCode::kArgument, "the pattern cuts a character in two");
}

// These three read only the first argument of a batch, since the others are constants.
Kernel MatchesKernel(const Formula& call) {
  return RowByRow<int64_t, std::string_view>(
      [regex = CompiledPattern(call, RegexFlags(call, 2, "i"))](std::string_view text) {
        return RE2::PartialMatch(text, *regex);
      });
}

Kernel ExtractKernel(const Formula& call) {
  const auto regex = CompiledPattern(call);
  const Formula& last = *call.operands.back();
  const int64_t group = call.operands.size() > 2 ? ConstantArgument<int64_t>(last, "the group") : 0;
  if (const int most = std::min(regex->NumberOfCapturingGroups(), kLastGroup);
      group < 0 || group > most)
    throw InvalidArgument(last, "the group", Format("from 0 to {}, not {}", most, group));
  return RowByRow<std::string_view, std::string_view>([=](std::string_view text) {
    std::array<std::string_view, kLastGroup + 1> groups;
    if (!regex->Match(text, 0, text.size(), RE2::UNANCHORED, groups.data(),
                      static_cast<int>(group) + 1))
      return std::string_view();
    RequireWholeCharacters(groups.at(group));
    return groups.at(group);
  });
}

Kernel ReplaceKernel(const Formula& call) {
  // The result is measured only once it is made, and has at most this many bytes for each given.
  constexpr size_t kLongestReplacementBytes = 256;
  const std::string_view flags = RegexFlags(call, 3, "gi");
  const auto regex = CompiledPattern(call, flags);
  const Formula& argument = *call.operands[2];
  const auto& replacement = ConstantArgument<std::string>(argument, "the replacement");
  if (replacement.size() > kLongestReplacementBytes) {
    throw InvalidArgument(argument, "the replacement",
                          Format("at most {} bytes long", kLongestReplacementBytes));
  }
  if (std::string fault; !regex->CheckRewriteString(replacement, &fault)) {
    throw InvalidArgument(argument, "a backslash in the replacement",
                          "followed by another, or by the number of a group of the pattern");
  }
  const bool everywhere = flags.find('g') != std::string_view::npos;
  return TextByRow<std::string_view>([=](std::string_view text) {
    std::string replaced(text);
    if (everywhere) {
      RE2::GlobalReplace(&replaced, *regex, replacement);
    } else {
      RE2::Replace(&replaced, *regex, replacement);
    }
    RequireTextFits(replaced.size(), text.size());
    RequireWholeCharacters(replaced);
    return replaced;
  });
}

}  // namespace

void AddRegexFunctions(std::vector<SqlFunction>& all) {
  const auto add = [&](std::string_view name, std::vector<Column::Type> parameters,
                       Column::Type optional, Column::Type result, auto kernel) {
    all.push_back({.name = name, .parameters = parameters, .result = result, .kernel = kernel});
    parameters.push_back(optional);
    all.push_back({.name = name, .parameters = parameters, .result = result, .kernel = kernel});
  };
  add("regexp_matches", {kText, kText}, kText, kBoolean, MatchesKernel);
  add("regexp_extract", {kText, kText}, kInteger, kText, ExtractKernel);
  add("regexp_replace", {kText, kText, kText}, kText, kText, ReplaceKernel);
}

}  // namespace cuboid
