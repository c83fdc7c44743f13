#include "server/changes/growing_axis.h"

#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

template <typename T>
Labels Extended(std::vector<T> labels, const std::vector<Label>& added) {
  for (const Label& label : added) labels.push_back(std::get<T>(label));
  return Labels(std::move(labels));
}

}  // namespace

GrowingAxis::GrowingAxis(const Axis& axis, BindContext& context)
    : axis_(axis), context_(context), poller_([&context] { context.CheckCancelled(); }) {
  if (!axis.labels() || axis.length() == 0) return;
  const auto labels = context.FetchLabels(*axis.labels());
  has_strings_ = labels->are_strings();
  positions_.reserve(labels->size());
  for (int64_t at = 0; at < labels->size(); ++at) {
    poller_.Step();
    positions_.emplace((*labels)[at], at);
  }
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
  const auto [entry, fresh] = positions_.try_emplace(id, length());
  if (fresh) added_.push_back(std::move(id));
  return entry->second;
}

LabelSetPtr GrowingAxis::StoreLabels() const {
  if (added_.empty()) return axis_.labels();
  const auto old = axis_.length() > 0 ? context_.FetchLabels(*axis_.labels()) : nullptr;
  if (has_strings_ == true)
    return context_.StoreLabels(
        Extended(old ? old->strings() : std::vector<std::string>(), added_));
  return context_.StoreLabels(Extended(old ? old->integers() : std::vector<int64_t>(), added_));
}

}  // namespace cuboid
