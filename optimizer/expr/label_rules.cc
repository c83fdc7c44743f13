#include "optimizer/expr/label_rules.h"

#include <algorithm>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "optimizer/expr/algebra.h"

namespace cuboid {
namespace {

Error Mismatch(const Axis& first, const Axis& second, BindContext& context) {
  LabelReader a = context.OpenLabels(first.labels());
  LabelReader b = context.OpenLabels(second.labels());
  const int64_t at = FirstDifference(a, b).value_or(0);
  return {ErrorCode::kShape,
          Format("{} and {} have different labels: position {} is {} in one and {} in the other",
                 Describe(first), Describe(second), at, Spelled(a.At(at)), Spelled(b.At(at))),
          AlignHint(first, second)};
}

}  // namespace

std::string Describe(const Axis& axis) {
  return Format("the {}s of {}", axis.noun(), DescribeWithShape(*axis.node));
}

std::string AlignHint(const Axis& model, const Axis& axis) {
  if (!model.labels() || !axis.labels()) return {};
  const NodePtr flipped = MakeTranspose(FinishNode(*model.node));
  return Format("align({}, {} => {}) matches them by label; unlabel(A) meets others by position",
                Describe(*axis.node), axis.is_rows ? "rows" : "cols",
                Describe(model.is_rows == axis.is_rows ? *model.node : *flipped));
}

bool AreSame(const LabelSetPtr& a, const LabelSetPtr& b, BindContext& context) {
  if (a->is_format1() == b->is_format1()) return a->digest.hash == b->digest.hash;
  if (a->are_strings != b->are_strings || a->size() != b->size()) return false;
  LabelReader own = context.OpenLabels(a);
  LabelReader others = context.OpenLabels(b);
  return !FirstDifference(own, others);
}

LabelSetPtr MeetLabels(std::span<const Axis> axes, int64_t length, BindContext& context) {
  const Axis* leader = nullptr;
  for (const Axis& axis : axes) {
    if (!axis.labels() || axis.length() != length) continue;
    if (leader == nullptr) leader = &axis;
    if (AreSame(axis.labels(), leader->labels(), context)) continue;
    if (length <= 1) return nullptr;
    throw Mismatch(*leader, axis, context);
  }
  return leader != nullptr ? leader->labels() : nullptr;
}

LabelSetPtr SliceLabels(const Axis& axis, Range range, BindContext& context) {
  if (!axis.labels() || range.size() == axis.length()) return axis.labels();
  return context.StoreLabels(context.OpenLabels(axis.labels()).Read(range));
}

LabelSetPtr ConcatenateLabels(std::span<const Axis> axes, BindContext& context) {
  if (!std::ranges::all_of(axes, [](const Axis& axis) { return axis.labels() != nullptr; })) {
    return nullptr;
  }
  const LabelSetPtr& first = axes.front().labels();
  Labels more = Labels::None(first->are_strings);
  for (const Axis& axis : axes.subspan(1)) {
    if (axis.labels()->are_strings != first->are_strings) return nullptr;
    more.Append(context.OpenLabels(axis.labels()).ReadAll());
  }
  if (axes.size() > 2 && more.Repeated()) return nullptr;
  const std::vector<int64_t> found = context.OpenLabels(first).FindAll(more);
  if (std::ranges::count(found, Labels::kNotFound) < more.size()) return nullptr;
  return context.AppendLabels(first, more);
}

}  // namespace cuboid
