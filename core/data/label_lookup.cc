#include "core/data/label_lookup.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/text.h"

namespace cuboid {
namespace {

// So many can be read in the time that it takes to pick or to find one.
constexpr int64_t kLabelsPerSearch = 16;

// Row n is `from[place(n)]`, unless it is NULL.
void GatherFrom(const Labels& from, const auto& place, ColumnVector& labels, int64_t rows) {
  from.Visit([&]<typename T>(const std::vector<T>& values) {
    auto& out = labels.values<std::conditional_t<std::is_integral_v<T>, T, std::string_view>>();
    out.assign(rows, {});
    for (int64_t n = 0; n < rows; ++n) {
      if (!labels.IsNull(n)) out[n] = values[place(n)];
    }
  });
}

template <typename T>
std::optional<T> LabelFrom(const ColumnVector& labels, int64_t n) {
  if constexpr (std::is_same_v<T, std::string>) {
    return std::string(labels.texts[n]);
  } else {
    return labels.texts.empty() ? labels.integers[n] : ParsePlainInteger(labels.texts[n]);
  }
}

}  // namespace

void LabelLookup::Gather(const ColumnVector& positions, ColumnVector& labels) {
  labels.present = positions.present;
  const auto rows = std::ssize(positions.integers);
  std::unique_lock lock(mutex_);
  gathered_ += rows;
  if (!all_ && gathered_ <= size() / kLabelsPerSearch) {
    std::vector<int64_t> wanted;
    for (int64_t n = 0; n < rows; ++n) {
      if (!positions.IsNull(n)) wanted.push_back(positions.integers[n]);
    }
    const auto picked = std::make_shared<const Labels>(reader_.Pick(wanted));
    labels.text_owner = picked;
    int64_t next = 0;
    GatherFrom(*picked, [&](int64_t) { return next++; }, labels, rows);
    return;
  }
  if (!all_) all_ = reader_.ReadAll();
  const Labels& all = *all_;
  lock.unlock();
  labels.text_owner = shared_from_this();
  GatherFrom(all, [&](int64_t n) { return positions.integers[n]; }, labels, rows);
}

bool LabelLookup::ascends() const {
  const std::vector<LabelSegment>& segments = reader_.set()->segments;
  return segments.size() == 1 && segments.front().form == LabelSegment::Form::kAscending;
}

void LabelLookup::GatherRanks(const ColumnVector& positions, ColumnVector& ranks) {
  if (const std::scoped_lock lock(mutex_); ranks_.empty()) {
    if (!all_) all_ = reader_.ReadAll();
    std::vector<int64_t> order(size());
    std::iota(order.begin(), order.end(), 0);
    std::as_const(*all_).Visit([&](const auto& all) {
      std::ranges::sort(order, [&](int64_t a, int64_t b) { return all[a] < all[b]; });
    });
    ranks_.resize(size());
    for (int64_t rank = 0; rank < size(); ++rank) ranks_[order[rank]] = rank;
  }
  ranks.present = positions.present;
  ranks.integers.resize(positions.integers.size());
  for (int64_t n = 0; n < std::ssize(ranks.integers); ++n)
    ranks.integers[n] = positions.IsNull(n) ? 0 : ranks_[positions.integers[n]];
}

void LabelLookup::Locate(const ColumnVector& labels, ColumnVector& positions) {
  const auto rows = static_cast<int64_t>(labels.texts.size() + labels.integers.size());
  positions.present.assign(rows, 1);
  Labels wanted = Labels::None(reader_.are_strings(), rows);
  wanted.Visit([&]<typename T>(std::vector<T>& values) {
    for (int64_t n = 0; n < rows; ++n) {
      std::optional<T> label = labels.IsNull(n) ? std::nullopt : LabelFrom<T>(labels, n);
      positions.present[n] = label.has_value();
      values.push_back(std::move(label).value_or(T()));
    }
  });
  positions.integers = FindAll(wanted);
  for (int64_t n = 0; n < rows; ++n) {
    if (positions.integers[n] == Labels::kNotFound) positions.present[n] = 0;
  }
}

std::vector<int64_t> LabelLookup::FindAll(const Labels& wanted) {
  std::unique_lock lock(mutex_);
  sought_ += wanted.size();
  if (sought_ <= size() / kLabelsPerSearch) return reader_.FindAll(wanted);
  if (!all_) all_ = reader_.ReadAll();
  std::vector<int64_t> positions(wanted.size(), Labels::kNotFound);
  std::as_const(*all_).Visit([&]<typename T>(const std::vector<T>& all) {
    if (table_.index() == 0) table_.emplace<LabelTable<T>>(all);
    lock.unlock();
    wanted.Visit([&]<typename U>(const std::vector<U>& sought) {
      if constexpr (std::is_same_v<T, U>) {
        std::get<LabelTable<T>>(table_).FindEach(
            sought, [&](int64_t n, int64_t position) { positions[n] = position; });
      }
    });
  });
  return positions;
}

}  // namespace cuboid
