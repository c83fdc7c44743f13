#include <algorithm>
#include <cstring>

#include "core/base/text.h"
#include "optimizer/expr/text_limit.h"
#include "optimizer/query/row_by_row.h"
#include "optimizer/query/sql_families.h"

// What can make a text longer is a kernel, so that it can be bounded.
namespace cuboid {
namespace {

using enum Column::Type;
using enum SqlFunction::Kind;
using Text = std::string_view;

// Unlike `find`, it takes linear time.
size_t FindText(Text text, Text wanted) {
  if (text.empty()) return Text::npos;
  const void* found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : Text::npos;
}

// Takes the first character off a text that has one.
Text TakeCharacter(Text& text) {
  const Text character = text.substr(0, std::max<size_t>(1, Utf8CharacterLength(text)));
  text.remove_prefix(character.size());
  return character;
}

std::string Concatenated(Text a, Text b) {
  RequireTextFits(a.size() + b.size(), std::max(a.size(), b.size()));
  return std::string(a).append(b);
}

// Joins those of a row's arguments that are not NULL.
std::string JoinedRow(std::span<const ColumnVector> columns, int64_t row, Text separator) {
  std::string joined;
  size_t longest = 0;
  for (Text between; const ColumnVector& column : columns) {
    if (column.IsNull(row)) continue;
    longest = std::max(longest, column.texts[row].size());
    joined.append(std::exchange(between, separator)).append(column.texts[row]);
    RequireTextFits(joined.size(), longest);
  }
  return joined;
}

void ConcatKernel(const Batch& arguments, ColumnVector& result) {
  ColumnBuilder joined(kText);
  for (int64_t n = 0; n < arguments.rows; ++n) joined.Add(JoinedRow(arguments.columns, n, ""));
  result = joined.Finish();
}

void ConcatWithSeparatorKernel(const Batch& arguments, ColumnVector& result) {
  const ColumnVector& separators = arguments.columns.front();
  const auto parts = std::span(arguments.columns).subspan(1);
  ColumnBuilder joined(kText);
  for (int64_t n = 0; n < arguments.rows; ++n)
    joined.Add(separators.IsNull(n) ? Datum() : Datum(JoinedRow(parts, n, separators.texts[n])));
  result = joined.Finish();
}

std::string Replaced(Text text, Text old, Text fresh) {
  const size_t given_bytes = text.size();
  std::string replaced;
  for (size_t at = 0; !old.empty() && (at = FindText(text, old)) != Text::npos;) {
    replaced.append(text.substr(0, at)).append(fresh);
    text.remove_prefix(at + old.size());
    RequireTextFits(replaced.size(), given_bytes);
  }
  RequireTextFits(replaced.size() + text.size(), given_bytes);
  return replaced.append(text);
}

// From 1, or from -1 at the end.
Text SplitPart(Text text, Text separator, int64_t number) {
  const auto take = [&](Text& rest) {
    const size_t at = separator.empty() ? Text::npos : FindText(rest, separator);
    const Text part = rest.substr(0, at);
    rest.remove_prefix(at != Text::npos ? at + separator.size() : rest.size());
    return std::pair(part, at == Text::npos);
  };
  if (number < 0) {
    for (Text rest = text; !take(rest).second;) ++number;
    number += 2;
  }
  for (; number > 0; --number) {
    const auto [part, is_last] = take(text);
    if (number == 1) return part;
    if (is_last) break;
  }
  return {};
}

// Cuts it or fills it up to so many characters.
std::string Padded(Text text, int64_t length, Text fill, bool on_left) {
  Text rest = text;
  for (; length > 0 && !rest.empty(); --length) TakeCharacter(rest);
  std::string padded(text.substr(0, text.size() - rest.size()));
  std::string padding;
  for (Text unused; length > 0 && !fill.empty(); --length) {
    if (unused.empty()) unused = fill;
    padding += TakeCharacter(unused);
    RequireTextFits(padded.size() + padding.size());
  }
  return padded.insert(on_left ? 0 : padded.size(), padding);
}

void AddPadding(std::vector<SqlFunction>& all, Text name, bool on_left) {
  const auto pad = [=](Text text, int64_t length, Text fill = " ") {
    return Padded(text, length, fill, on_left);
  };
  AddKernel(all, name, {kText, kInteger}, kText, TextByRow<Text, int64_t>(pad));
  AddKernel(all, name, {kText, kInteger, kText}, kText, TextByRow<Text, int64_t, Text>(pad));
}

void AddTextPatterns(std::vector<SqlFunction>& all) {
  const auto add = [&](Text name, std::vector<Column::Type> parameters, Column::Type result) {
    constexpr std::array kArguments = {"({0})", "({0}, {1})", "({0}, {1}, {2})"};
    std::string sql = std::string(name) + kArguments.at(parameters.size() - 1);
    all.push_back({name, kScalar, std::move(parameters), result, std::move(sql)});
  };
  add("length", {kText}, kInteger);
  add("strpos", {kText, kText}, kInteger);
  for (const Text name : {"lower", "upper", "reverse", "trim", "ltrim", "rtrim"})
    add(name, {kText}, kText);
  for (const Text name : {"trim", "ltrim", "rtrim"}) add(name, {kText, kText}, kText);
  for (const Text name : {"substr", "left", "right"}) add(name, {kText, kInteger}, kText);
  add("substr", {kText, kInteger, kInteger}, kText);
  for (const Text name : {"starts_with", "ends_with", "contains"})
    add(name, {kText, kText}, kBoolean);
  // The first 53 bits of the MD5 digest, so that a float64 holds it.
  all.push_back({"hash", kScalar, {kText}, kInteger, "md5_number_upper({0}) & 9007199254740991"});
  all.back().spells_arguments = true;
}

}  // namespace

void AddTextFunctions(std::vector<SqlFunction>& all) {
  AddTextPatterns(all);
  AddKernel(all, "||", {kText, kText}, kText, TextByRow<Text, Text>(Concatenated))
      .spells_arguments = true;
  AddKernel(all, "concat", {kText}, kText, ConcatKernel);
  all.back().is_variadic = all.back().spells_arguments = true;
  AddKernel(all, "concat_ws", {kText, kText}, kText, ConcatWithSeparatorKernel);
  all.back().is_variadic = all.back().spells_arguments = true;
  AddKernel(all, "replace", {kText, kText, kText}, kText, TextByRow<Text, Text, Text>(Replaced));
  AddKernel(all, "split_part", {kText, kText, kInteger}, kText,
            RowByRow<Text, Text, Text, int64_t>(SplitPart));
  AddPadding(all, "lpad", /*on_left=*/true);
  AddPadding(all, "rpad", /*on_left=*/false);
}

}  // namespace cuboid
