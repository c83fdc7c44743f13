#include "formats/assemble/id_table.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/base/hash.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "formats/base/messages.h"
#include "formats/base/numbers.h"

namespace cuboid::formats {
namespace {

constexpr uint64_t kHashed = uint64_t{1} << 63;

// A long list is split at its median first, so that the sort can be stopped between the parts.
template <typename T>
void SortInParts(std::span<T> items, const CancellationPoint& cancellation) {
  constexpr size_t kLongestPart = 1 << 21;
  cancellation();
  if (items.size() <= kLongestPart) {
    std::ranges::sort(items);
    return;
  }
  const size_t half = items.size() / 2;
  std::ranges::nth_element(items, items.begin() + half);
  SortInParts(items.first(half), cancellation);
  SortInParts(items.subspan(half), cancellation);
}

template <typename Label, typename Key>
IdTable::Sorted SortBy(std::vector<std::pair<Key, uint32_t>> numbered, const DataFile& file) {
  SortInParts(std::span(numbered), file.request->cancellation);
  std::vector<Label> labels;
  labels.reserve(numbered.size());
  std::vector<uint32_t> positions(numbered.size());
  for (const auto& [id, number] : numbered) {
    positions[number] = labels.size();
    labels.emplace_back(id);
  }
  return {Labels(std::move(labels)), std::move(positions)};
}

}  // namespace

void IdList::AddLong(std::string_view id) {
  keys_.push_back(std::hash<std::string_view>()(id) | kHashed);
  long_ids_ += id;
  long_sizes_.push_back(id.size());
}

void IdList::AddSpelled(int64_t id) { Add(std::to_string(id)); }

void IdList::Clear() {
  keys_.clear();
  long_ids_.clear();
  long_sizes_.clear();
}

inline size_t IdTable::HomeOf(uint64_t key) const { return Mix(key) & (slots_.size() - 1); }

[[gnu::always_inline]] inline uint32_t IdTable::NumberOf(uint64_t key, std::string_view long_id) {
  size_t at = HomeOf(key);
  for (; slots_[at].key != 0; at = (at + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[at];
    if (slot.key == key && (key < kHashed || Id(slot.number) == long_id)) return slot.number;
  }
  return Append(slots_[at], key, long_id);
}

inline void IdTable::Remember(uint64_t integer, uint32_t number) {
  constexpr uint64_t kMostPlacesPerId = 16;  // which take as much room as its slots may
  if (integer >= kMostPlacesPerId * static_cast<uint64_t>(size())) return;
  if (integer >= by_integer_.size()) by_integer_.resize(integer + 1);
  by_integer_[integer] = number + 1;
}

std::span<const uint32_t> IdTable::Intern(const IdList& ids) {
  constexpr size_t kLookAhead = 16;
  const std::span<const uint64_t> keys = ids.keys_;
  numbers_.resize(keys.size());
  const char* long_text = ids.long_ids_.data();
  auto long_size = ids.long_sizes_.begin();
  for (size_t n = 0; n < keys.size(); ++n) {
    const uint64_t integer = keys[n] - IdList::kInteger;  // huge, for any other kind of key
    if (integer < by_integer_.size() && by_integer_[integer] != 0) {
      numbers_[n] = by_integer_[integer] - 1;
      continue;
    }
    if (n > 0 && keys[n] == keys[n - 1] && keys[n] < kHashed) {  // as rows are in a sorted file
      numbers_[n] = numbers_[n - 1];
      continue;
    }
    if (n + kLookAhead < keys.size()) __builtin_prefetch(&slots_[HomeOf(keys[n + kLookAhead])]);
    const std::string_view long_id(long_text, keys[n] >= kHashed ? *long_size++ : 0);
    long_text += long_id.size();
    numbers_[n] = NumberOf(keys[n], long_id);
    Remember(integer, numbers_[n]);
  }
  return numbers_;
}

bool IdTable::Insert(std::string_view id) {
  IdList one;
  one.Add(id);
  const int64_t known = size();
  return Intern(one).front() == known;
}

bool IdTable::Insert(const Labels& labels) {
  if (labels.are_strings()) {
    return std::ranges::all_of(labels.strings(), [&](const std::string& id) { return Insert(id); });
  }
  return std::ranges::all_of(labels.integers(),
                             [&](int64_t id) { return Insert(std::to_string(id)); });
}

uint32_t IdTable::Append(Slot& vacant, uint64_t key, std::string_view long_id) {
  if (size() == file_.limits().axis_labels) {
    throw LimitError(FileError(file_, Format("an axis has more than {} labels", size()),
                               "if its ids are positions, say so with the option index_base"));
  }
  const auto number = static_cast<uint32_t>(size());
  vacant = {key, number};
  if (key >= kHashed) {
    text_ += long_id;
  } else if (key >= IdList::kInteger) {
    text_ += std::to_string(key - IdList::kInteger);
  } else {
    text_.append(reinterpret_cast<const char*>(&key), (key >> 56) - 1);
  }
  starts_.push_back(text_.size());
  if (2 * size() > std::ssize(slots_)) Grow();
  return number;
}

void IdTable::Grow() {
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
  for (const Slot& slot : old) {
    if (slot.key == 0) continue;
    size_t at = HomeOf(slot.key);
    while (slots_[at].key != 0) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }
}

Labels IdTable::ToLabels(bool strings) const {
  std::vector<int64_t> integers;
  for (uint32_t number = 0; number < size() && !strings; ++number) {
    const std::optional<int64_t> integer = ParsePlainInteger(Id(number));
    strings = !integer;
    integers.push_back(integer.value_or(0));
  }
  if (!strings) return Labels(std::move(integers));
  std::vector<std::string> texts;
  texts.reserve(size());
  for (uint32_t number = 0; number < size(); ++number) texts.emplace_back(Id(number));
  return Labels(std::move(texts));
}

IdTable::Sorted IdTable::Sort(bool strings) const {
  std::vector<std::pair<int64_t, uint32_t>> integers;
  for (uint32_t number = 0; number < size() && !strings; ++number) {
    const std::optional<int64_t> integer = ParsePlainInteger(Id(number));
    strings = !integer;
    integers.emplace_back(integer.value_or(0), number);
  }
  if (!strings) return SortBy<int64_t>(std::move(integers), file_);
  std::vector<std::pair<std::string_view, uint32_t>> texts;
  texts.reserve(size());
  for (uint32_t number = 0; number < size(); ++number) texts.emplace_back(Id(number), number);
  return SortBy<std::string>(std::move(texts), file_);
}

}  // namespace cuboid::formats
