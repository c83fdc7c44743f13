#include "optimizer/bind/subscript.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"

namespace cuboid {
namespace {

Range SelectLabel(const Axis& axis, const Label& label, BindContext& context) {
  if (!axis.labels()) {
    throw Error(ErrorCode::kName,
                Format("the {}s of {} have no labels, so none is {}", axis.noun(),
                       DescribeWithShape(*axis.node), Spelled(label)),
                "select by position, from 0");
  }
  if (const auto position = context.OpenLabels(axis.labels()).Find(label)) {
    return {*position, *position + 1};
  }
  std::string hint;
  if (axis.labels()->are_strings != std::holds_alternative<std::string>(label)) {
    hint = axis.labels()->are_strings ? "its labels are strings: put the label in single quotes"
                                      : "its labels are integers: write LABEL and the number";
  }
  throw Error(ErrorCode::kName,
              Format("{} has no {} with the label {}", DescribeWithShape(*axis.node), axis.noun(),
                     Spelled(label)),
              hint);
}

Range SelectPosition(const Axis& axis, int64_t position) {
  if (axis.labels() && !axis.labels()->are_strings) {
    const auto spelled = [&](const std::string& selector) {
      const std::string name = Describe(*axis.node);
      return axis.is_rows ? Format("{}[{}, :]", name, selector)
                          : Format("{}[:, {}]", name, selector);
    };
    const std::string end = position == -1 ? "" : std::to_string(position + 1);
    throw Error(
        ErrorCode::kArgument,
        Format("the {}s of {} have integer labels, so {} may be a label or a position", axis.noun(),
               Describe(*axis.node), position),
        Format("write {} for the label, or {} for the position",
               spelled(Format("LABEL {}", position)), spelled(Format("{}:{}", position, end))));
  }
  if (position < -axis.length() || position >= axis.length()) {
    throw Error(ErrorCode::kArgument,
                Format("{} {} is out of range: {} has {}", axis.noun(), position,
                       DescribeWithShape(*axis.node), Counted(axis.length(), axis.noun())),
                "positions start at 0");
  }
  if (position < 0) position += axis.length();
  return {position, position + 1};
}

Range Select(const Axis& axis, const syntax::Selector& selector, Binder& binder,
             BindContext& context) {
  using Form = syntax::Selector::Form;
  return PointingAt(selector.position, [&]() -> Range {
    if (selector.form == Form::kRange) {
      const auto bound = [&](const syntax::ExpressionPtr& written, int64_t otherwise) {
        if (!written) return otherwise;
        const int64_t at = binder.Bind(*written).Integer("a position", context);
        return std::clamp<int64_t>(at < 0 ? at + axis.length() : at, 0, axis.length());
      };
      const int64_t begin = bound(selector.first, 0);
      return {begin, std::max(begin, bound(selector.last, axis.length()))};
    }
    if (selector.form == Form::kLabel) {
      const bool among_strings = axis.labels() && axis.labels()->are_strings;
      Label label = binder.BindId(*selector.first, "a label", among_strings);
      if (const auto* text = std::get_if<std::string>(&label);
          text != nullptr && axis.labels() && !among_strings) {
        if (const std::optional<int64_t> integer = ParsePlainInteger(*text)) label = *integer;
      }
      return SelectLabel(axis, label, context);
    }
    const BoundValue term = binder.Bind(*selector.first);
    if (term.is_string()) return SelectLabel(axis, term.String("a label"), context);
    return SelectPosition(axis, term.Integer("a position", context));
  });
}

}  // namespace

NodePtr Subscripted(const NodePtr& operand, const syntax::Subscript& subscript, Binder& binder,
                    BindContext& context) {
  const auto selector = [&](bool rows) -> const syntax::Selector& {
    return rows ? subscript.rows : subscript.cols;
  };
  const auto range = [&](bool rows) {
    const Axis axis{operand.get(), rows};
    return selector(rows).items.empty() ? Select(axis, selector(rows), binder, context)
                                        : Range{0, axis.length()};
  };
  NodePtr cells = MakeSlice(operand, {range(true), range(false)}, context);
  for (const bool rows : {true, false}) {
    std::vector<int64_t> positions;
    for (const syntax::Selector& item : selector(rows).items)
      positions.push_back(Select({operand.get(), rows}, item, binder, context).begin);
    if (!positions.empty()) cells = MakeTake(cells, rows, positions, context);
  }
  return cells;
}

}  // namespace cuboid
