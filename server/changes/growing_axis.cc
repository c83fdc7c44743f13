#include "server/changes/growing_axis.h"

#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {

GrowingAxis::GrowingAxis(const Axis& axis, BindContext& context)
    : axis_(axis), context_(context), poller_([&context] { context.CheckCancelled(); }) {
  if (!axis.labels() || axis.length() == 0) return;
  present_ = context.OpenLabels(axis.labels());
  has_strings_ = present_->are_strings();
}

int64_t GrowingAxis::Position(int64_t position) const {
  if (position >= 0 && position < axis_.length()) return position;
  throw Error(ErrorCode::kArgument,
              Format("{} {} is out of range: {} has {}", axis_.noun(), position,
                     Describe(*axis_.node), Counted(axis_.length(), axis_.noun())),
              "without labels, ids are positions from 0; hstack and vstack make a matrix larger");
}

int64_t GrowingAxis::Place(Label id, bool was_text) {
  poller_.Step();
  if (length() == 0) has_strings_ = std::holds_alternative<std::string>(id);
  if (const auto* text = std::get_if<std::string>(&id); text != nullptr && has_strings_ != true) {
    const std::optional<int64_t> integer = ParseNumber<int64_t>(*text);
    if (!integer) {
      throw Error(ErrorCode::kArgument,
                  Format("{} is no integer, and {} {}", Spelled(id), Describe(axis_),
                         has_strings_ ? "have integer labels" : "go by position"));
    }
    id = *integer;
  } else if (text == nullptr && has_strings_ == true) {
    if (!was_text) {
      throw Error(ErrorCode::kArgument,
                  Format("{} is a number, and {} have string labels", Spelled(id), Describe(axis_)),
                  "put it in single quotes, with any leading zeros");
    }
    id = Spelled(id);
  }
  if (!has_strings_) return Position(std::get<int64_t>(id));
  if (const auto position = present_ ? present_->Find(id) : std::nullopt) return *position;
  return added_.try_emplace(std::move(id), length()).first->second;
}

LabelSetPtr GrowingAxis::StoreLabels() const {
  if (added_.empty()) return axis_.labels();
  std::vector<const Label*> in_order(added_.size());
  for (const auto& [label, position] : added_) in_order[position - axis_.length()] = &label;
  Labels more = Labels::None(has_strings_ == true, std::ssize(added_));
  for (const Label* label : in_order) more.Append(*label);
  return present_ ? context_.AppendLabels(axis_.labels(), more) : context_.StoreLabels(more);
}

}  // namespace cuboid
