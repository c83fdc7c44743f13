#include "optimizer/label_rules.h"

#include <algorithm>

#include "core/error.h"
#include "core/format.h"

namespace cuboid {
namespace {

Error Mismatch(const Axis& first, const Axis& second, Environment& environment) {
  const auto a = environment.FetchLabels(*first.labels());
  const auto b = environment.FetchLabels(*second.labels());
  int64_t at = 0;
  while (at + 1 < a->size() && (*a)[at] == (*b)[at]) ++at;
  const auto name = [](const Axis& axis) {
    return Format("the {} of {}", axis.is_rows ? "rows" : "columns", DescribeWithShape(*axis.node));
  };
  return {ErrorCode::kShape,
          Format("{} and {} have different labels: position {} is {} in one and {} in the other",
                 name(first), name(second), at, Spelled((*a)[at]), Spelled((*b)[at])),
          "axes that meet must align label for label; unlabel(A) matches by position instead"};
}

}  // namespace

LabelSetPtr MeetLabels(std::span<const Axis> axes, int64_t length, Environment& environment) {
  const Axis* leader = nullptr;
  for (const Axis& axis : axes) {
    if (!axis.labels() || axis.length() != length) continue;
    if (leader == nullptr) leader = &axis;
    if (axis.labels()->hash == leader->labels()->hash) continue;
    if (length <= 1) return nullptr;
    throw Mismatch(*leader, axis, environment);
  }
  return leader != nullptr ? leader->labels() : nullptr;
}

LabelSetPtr SliceLabels(const Axis& axis, Range range, Environment& environment) {
  if (!axis.labels() || range.size() == axis.length()) return axis.labels();
  return environment.StoreLabels(environment.FetchLabels(*axis.labels())->Slice(range));
}

LabelSetPtr ConcatenateLabels(std::span<const Axis> axes, Environment& environment) {
  if (!std::ranges::all_of(axes, [](const Axis& axis) { return axis.labels() != nullptr; })) {
    return nullptr;
  }
  std::optional<Labels> all = *environment.FetchLabels(*axes.front().labels());
  for (const Axis& axis : axes.subspan(1)) {
    all = all->Concatenated(*environment.FetchLabels(*axis.labels()));
    if (!all) return nullptr;
  }
  return environment.StoreLabels(*all);
}

}  // namespace cuboid
