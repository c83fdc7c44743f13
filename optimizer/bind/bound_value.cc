#include "optimizer/bind/bound_value.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/narrowing.h"

namespace cuboid {
namespace {

Error Unexpected(const BoundValue& term, std::string_view role, std::string_view expected) {
  std::string found = "NULL";
  if (term.is_string()) found = "the string " + Quoted(std::get<std::string>(term.value));
  if (term.is_numeric()) {
    const Node& node = *std::get<NodePtr>(term.value);
    found = node.is_number ? Describe(node) : "the matrix " + DescribeWithShape(node);
  }
  return Error(ErrorCode::kArgument, Format("{} must be {}, not {}", role, expected, found))
      .At(term.position);
}

}  // namespace

const NodePtr& BoundValue::Numeric(std::string_view role) const {
  if (!is_numeric()) throw Unexpected(*this, role, "a matrix or a number");
  return std::get<NodePtr>(value);
}

const std::string& BoundValue::String(std::string_view role) const {
  if (!is_string()) throw Unexpected(*this, role, "a string");
  return std::get<std::string>(value);
}

double BoundValue::Number(std::string_view role, BindContext& context) const {
  if (!is_numeric() || Numeric(role)->shape() != Shape{1, 1}) {
    throw Unexpected(*this, role, "a number or 1×1");
  }
  const NodePtr& node = Numeric(role);
  const auto* constant = node->As<op::Constant>();
  return constant != nullptr ? constant->value : context.Compute(node);
}

int64_t BoundValue::Integer(std::string_view role, BindContext& context) const {
  const double number = Number(role, context);
  const bool whole = number == std::trunc(number);
  if (!whole || std::abs(number) > static_cast<double>(kMaxAxisLength)) {
    throw Error(ErrorCode::kArgument, Format("{} must be a whole number{}, not {}", role,
                                             whole ? " up to 2^62" : "", FormatNumber(number)))
        .At(position);
  }
  return static_cast<int64_t>(number);
}

void RequireExactId(double id, size_t position) {
  if (std::abs(id) < kExactIntegers || !std::isfinite(id)) return;
  throw Error(
      ErrorCode::kArgument,
      Format("{:.0f} may not be the id that was meant: a number holds only 15 digits or so", id),
      "write a long id in place, or pass it as a string")
      .At(position);
}

bool BoundValue::Condition(BindContext& context) const {
  const double number = Number("a condition", context);
  if (std::isnan(number)) throw Error(ErrorCode::kArgument, "the condition is NaN").At(position);
  return number != 0;
}

}  // namespace cuboid
