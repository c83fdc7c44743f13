#include "core/data/label_lookup.h"

#include <utility>

namespace cuboid {
namespace {

// `find` gives the labels that have a position, and its place among them.
template <typename T>
void GatherWith(const ColumnVector& positions, std::vector<T>& labels, const auto& find) {
  labels.resize(positions.integers.size());
  for (int64_t n = 0; n < std::ssize(labels); ++n) {
    if (positions.IsNull(n)) {
      labels[n] = {};
      continue;
    }
    const auto [near, at] = find(positions.integers[n]);
    if constexpr (std::is_same_v<T, int64_t>) {
      labels[n] = near.integers()[at];
    } else {
      labels[n] = near.strings()[at];
    }
  }
}

}  // namespace

void LabelLookup::Gather(const ColumnVector& positions, ColumnVector& labels) {
  labels.present = positions.present;
  labels.text_owner = shared_from_this();
  const auto gather = [&](const auto& find) {
    if (reader_.are_strings()) {
      GatherWith(positions, labels.texts, find);
    } else {
      GatherWith(positions, labels.integers, find);
    }
  };
  std::unique_lock lock(mutex_);
  gathered_ += std::ssize(positions.integers);
  if (gathered_ <= size() / 4) {
    gather([&](int64_t position) { return reader_.Around(position); });
    return;
  }
  if (!all_) all_ = reader_.ReadAll();
  const Labels& all = *all_;
  lock.unlock();
  gather([&](int64_t position) { return std::pair<const Labels&, int64_t>(all, position); });
}

std::vector<int64_t> LabelLookup::FindAll(const Labels& wanted) {
  const std::scoped_lock lock(mutex_);
  return reader_.FindAll(wanted);
}

}  // namespace cuboid
