#include "optimizer/expr/label_rules.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "optimizer/expr/algebra.h"

namespace cuboid {
namespace {

Error Mismatch(const Axis& first, const Axis& second, BindContext& context) {
  const auto a = context.FetchLabels(*first.labels());
  const auto b = context.FetchLabels(*second.labels());
  int64_t at = 0;
  while (at + 1 < a->size() && (*a)[at] == (*b)[at]) ++at;
  return {ErrorCode::kShape,
          Format("{} and {} have different labels: position {} is {} in one and {} in the other",
                 Describe(first), Describe(second), at, Spelled((*a)[at]), Spelled((*b)[at])),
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

LabelSetPtr MeetLabels(std::span<const Axis> axes, int64_t length, BindContext& context) {
  const Axis* leader = nullptr;
  for (const Axis& axis : axes) {
    if (!axis.labels() || axis.length() != length) continue;
    if (leader == nullptr) leader = &axis;
    if (axis.labels()->hash == leader->labels()->hash) continue;
    if (length <= 1) return nullptr;
    throw Mismatch(*leader, axis, context);
  }
  return leader != nullptr ? leader->labels() : nullptr;
}

LabelSetPtr SliceLabels(const Axis& axis, Range range, BindContext& context) {
  if (!axis.labels() || range.size() == axis.length()) return axis.labels();
  return context.StoreLabels(context.FetchLabels(*axis.labels())->Slice(range));
}

LabelSetPtr ConcatenateLabels(std::span<const Axis> axes, BindContext& context) {
  if (!std::ranges::all_of(axes, [](const Axis& axis) { return axis.labels() != nullptr; })) {
    return nullptr;
  }
  std::optional<Labels> all = *context.FetchLabels(*axes.front().labels());
  for (const Axis& axis : axes.subspan(1)) {
    all = all->Concatenated(*context.FetchLabels(*axis.labels()));
    if (!all) return nullptr;
  }
  return context.StoreLabels(*all);
}

}  // namespace cuboid
