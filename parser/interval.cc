#include "parser/interval.h"

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "parser/tree_builder.h"

namespace cuboid {
namespace {

// Each is a level of the tree, which `CheckNesting` has not counted.
constexpr int kMostIntervalParts = 8;

syntax::ExpressionPtr StandingAt(const Token& token, auto form) {
  return std::make_unique<syntax::Expression>(
      syntax::Expression{std::move(form), token.position, token.end(), token.position});
}

Error MalformedInterval(const Token& amount) {
  return Error(ErrorCode::kSyntax, "an INTERVAL is a whole number and a unit",
               "write INTERVAL 3 DAY, or INTERVAL '1 year 6 months'")
      .At(amount.position);
}

syntax::ExpressionPtr SpelledCount(std::string_view digits, const Token& amount) {
  const std::optional<int32_t> count = ParseNumber<int32_t>(digits);
  if (!count) throw MalformedInterval(amount);
  return StandingAt(amount, syntax::Number{static_cast<double>(*count), *count});
}

}  // namespace

syntax::Call AddInterval(syntax::ExpressionPtr time, bool subtracts, const Token& amount,
                         const Token* unit) {
  const auto add = [&](const Token& place, std::string name, syntax::ExpressionPtr count) {
    if (subtracts) {
      syntax::Operator negation{.op = CellOp::kNegate};
      negation.operands.push_back(std::move(count));
      count = StandingAt(amount, std::move(negation));
    }
    syntax::Call call{.function = "date_add"};
    call.arguments.push_back({{}, StandingAt(place, syntax::String{std::move(name)})});
    call.arguments.push_back({{}, std::move(count)});
    call.arguments.push_back({{}, std::move(time)});
    return call;
  };
  if (unit != nullptr) {
    const bool is_quoted = amount.form == Token::Form::kString;
    return add(*unit, unit->Content(),
               is_quoted ? SpelledCount(amount.Content(), amount) : BuildLeaf(amount));
  }
  std::istringstream words(amount.Content());
  for (int parts = 0; parts < kMostIntervalParts; ++parts) {
    std::string digits;
    std::string name;
    if (!(words >> digits >> name)) break;
    syntax::Call call = add(amount, std::move(name), SpelledCount(digits, amount));
    if ((words >> std::ws).eof()) return call;
    time = StandingAt(amount, std::move(call));
  }
  throw MalformedInterval(amount);
}

syntax::Call ExtractPart(const Token& part, syntax::ExpressionPtr time) {
  static const std::array<std::string, 11> parts = {"year",   "quarter",   "month",     "week",
                                                    "day",    "dayofweek", "dayofyear", "hour",
                                                    "minute", "second",    "epoch"};
  syntax::Call call{.function = Lowercase(part.Content())};
  if (call.function == "dow") call.function = "dayofweek";
  if (call.function == "doy") call.function = "dayofyear";
  if (std::ranges::count(parts, call.function) == 0) {
    throw Error(ErrorCode::kSyntax, "a time has no such part",
                "the parts are " + Joined(parts, " and "))
        .At(part.position);
  }
  call.arguments.push_back({{}, std::move(time)});
  return call;
}

}  // namespace cuboid
