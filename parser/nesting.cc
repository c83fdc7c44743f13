#include "parser/nesting.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "parser/block_tracker.h"
#include "parser/parser.h"

namespace cuboid {
namespace {

// The grammar's precedence, loosest first. BETWEEN is a test that has yet to meet its AND.
enum class Level : uint8_t {
  kBracket,
  kOr,
  kAnd,
  kNot,
  kBetween,
  kTest,
  kConcatenation,
  kSum,
  kProduct,
  kSign,
  kPower,
};

std::optional<Level> InfixLevel(const Token& token) {
  if (token.Is("||")) return Level::kConcatenation;
  if (token.IsOneOf({"+", "-"})) return Level::kSum;
  if (token.IsOneOf({"*", "/", "%", "@"})) return Level::kProduct;
  if (token.Is("^")) return Level::kPower;
  if (token.IsOneOf({"=", "<>", "!=", "<", "<=", ">", ">=", "IN", "IS", "LIKE", "ILIKE"})) {
    return Level::kTest;
  }
  if (token.Is("BETWEEN")) return Level::kBetween;
  if (token.Is("AND")) return Level::kAnd;
  if (token.Is("OR")) return Level::kOr;
  return std::nullopt;
}

// Dijkstra's shunting yard, over the heights of subtrees instead of the subtrees themselves.
class ExpressionGauge {
 public:
  void Take(const Token& token) {
    const bool after_is = std::exchange(after_is_, token.Is("IS") && after_operand_);
    if (token.IsOneOf({"(", "[", "CASE"})) {
      Push(Level::kBracket);
    } else if (token.IsOneOf({")", "]", "END"})) {
      EndOperand();
      if (!pending_.empty()) Reduce();
      after_operand_ = true;
    } else if (token.IsOneOf({",", ":", "..", "=>", ";", "AS", "WHEN", "THEN", "ELSE", "LOOP",
                              "SELECT", "FROM"})) {
      EndOperand();
    } else if (token.IsOneOf({".T", "::"})) {
      ++height_;
    } else if (token.Is("NOT") && after_is) {
      ++pending_.back().height;
    } else if (token.Is("NOT")) {
      pending_.push_back({Level::kNot, 0});  // in `x NOT IN ...` too it ends up above the test
    } else if (const std::optional<Level> level = InfixLevel(token); level && after_operand_) {
      Infix(*level);
    } else if (level == Level::kSum) {
      Push(Level::kSign);
    } else {
      after_operand_ = true;
    }
  }

  // Of the deepest leaf under the innermost operator or bracket, were the text to end here.
  size_t depth() const {
    return pending_.size() + std::max(height_, pending_.empty() ? 0 : pending_.back().height);
  }

 private:
  // An operator or a bracket that waits for its last operand.
  struct Pending {
    Level level;
    size_t height;  // of its tallest operand so far
  };

  bool TopIs(Level level) const { return !pending_.empty() && pending_.back().level == level; }

  void Push(Level level) {
    pending_.push_back({level, height_});
    height_ = 0;
    after_operand_ = false;
  }

  void Reduce() {
    height_ = std::max(height_, pending_.back().height) + 1;
    pending_.pop_back();
  }

  void ReduceAbove(Level level) {
    while (!pending_.empty() && pending_.back().level > level) Reduce();
  }

  // Hands the latest operand to the innermost operator or bracket, which takes another.
  void HandOver() {
    if (!pending_.empty()) pending_.back().height = std::max(pending_.back().height, height_);
    height_ = 0;
    after_operand_ = false;
  }

  void EndOperand() {
    ReduceAbove(Level::kBracket);
    HandOver();
  }

  void Infix(Level level) {
    if (level == Level::kAnd) {
      ReduceAbove(Level::kBetween);
      if (TopIs(Level::kBetween)) {
        pending_.back().level = Level::kTest;
        HandOver();
        return;
      }
    }
    ReduceAbove(level);
    if (TopIs(level) && level != Level::kPower) Reduce();
    Push(level);
  }

  std::vector<Pending> pending_;
  size_t height_ = 0;  // of the latest operand
  bool after_operand_ = false;
  bool after_is_ = false;
};

}  // namespace

void CheckNesting(std::span<const Token> tokens) {
  BlockTracker blocks;
  ExpressionGauge expression;
  for (const Token& token : tokens) {
    blocks.Take(token.text);
    expression.Take(token);
    if (blocks.depth() + expression.depth() > kMaxNesting) {
      throw Error(ErrorCode::kLimit,
                  Format("the statement is nested more than {} levels deep", kMaxNesting),
                  "each bracket, block and operator in a chain is a level; name parts with LET")
          .At(token.position);
    }
  }
}

}  // namespace cuboid
