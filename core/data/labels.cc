#include "core/data/labels.h"

#include <algorithm>
#include <array>
#include <functional>
#include <type_traits>

#include "core/base/hash.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

// The positions of labels, in a hash table with open addressing. It is read and filled in batches,
// whose slots wait for memory together.
template <typename T>
class LabelTable {
 public:
  explicit LabelTable(const std::vector<T>& labels)
      : labels_(labels), slots_(PowerOfTwoAtLeast(2 * std::ssize(labels) + 1), Labels::kNotFound) {
    ForEachSlot(labels, [&](int64_t at, size_t slot) { slots_[slot] = at; });
  }

  // Calls `visit(at, position)` for each of `sought` that it has.
  void FindEach(const std::vector<T>& sought, const auto& visit) const {
    ForEachSlot(sought, [&](int64_t at, size_t slot) {
      if (slots_[slot] != Labels::kNotFound) visit(at, slots_[slot]);
    });
  }

 private:
  // With the slot that has the label, or else would get it.
  void ForEachSlot(const std::vector<T>& sought, const auto& visit) const {
    constexpr int64_t kBatch = 32;
    const size_t mask = slots_.size() - 1;
    std::array<size_t, kBatch> starts{};
    for (int64_t first = 0; first < std::ssize(sought); first += kBatch) {
      const int64_t count = std::min(kBatch, std::ssize(sought) - first);
      for (int64_t n = 0; n < count; ++n) {
        starts[n] = Mix(std::hash<T>()(sought[first + n])) & mask;
        __builtin_prefetch(&slots_[starts[n]]);
      }
      for (int64_t n = 0; n < count; ++n)
        __builtin_prefetch(labels_.data() + std::max<int64_t>(slots_[starts[n]], 0));
      for (int64_t n = 0; n < count; ++n) {
        size_t slot = starts[n];
        while (slots_[slot] != Labels::kNotFound && labels_[slots_[slot]] != sought[first + n])
          slot = (slot + 1) & mask;
        visit(first + n, slot);
      }
    }
  }

  const std::vector<T>& labels_;
  std::vector<int64_t> slots_;
};

}  // namespace

Labels Labels::None(bool are_strings, int64_t capacity) {
  Labels none = are_strings ? Labels(std::vector<std::string>()) : Labels(std::vector<int64_t>());
  none.Visit([&](auto& values) { values.reserve(capacity); });
  return none;
}

int64_t Labels::size() const {
  return std::visit([](const auto& values) { return std::ssize(values); }, values_);
}

Label Labels::operator[](int64_t position) const {
  return std::visit([&](const auto& values) { return Label(values[position]); }, values_);
}

std::vector<int64_t> Labels::FindAll(const Labels& wanted) const {
  std::vector<int64_t> positions(wanted.size(), kNotFound);
  if (are_strings() != wanted.are_strings()) return positions;
  std::visit(
      [&]<typename T>(const std::vector<T>& values) {
        const LabelTable<T> places(std::get<std::vector<T>>(wanted.values_));
        places.FindEach(values, [&](int64_t at, int64_t place) { positions[place] = at; });
      },
      values_);
  return positions;
}

std::optional<Label> Labels::Repeated() const {
  return std::visit(
      []<typename T>(const std::vector<T>& values) -> std::optional<Label> {
        using Key = std::conditional_t<std::is_integral_v<T>, T, std::string_view>;
        std::vector<Key> sorted(values.begin(), values.end());
        std::ranges::sort(sorted);
        const auto twice = std::ranges::adjacent_find(sorted);
        if (twice == sorted.end()) return std::nullopt;
        return T(*twice);
      },
      values_);
}

std::optional<Labels> Labels::Take(std::span<const int64_t> positions) const {
  return std::visit(
      [&]<typename T>(const std::vector<T>& values) -> std::optional<Labels> {
        std::vector<bool> seen(values.size());
        std::vector<T> taken;
        taken.reserve(positions.size());
        for (const int64_t at : positions) {
          if (seen[at]) return std::nullopt;
          seen[at] = true;
          taken.push_back(values[at]);
        }
        return Labels(std::move(taken));
      },
      values_);
}

void Labels::Append(const Labels& more) {
  Visit([&]<typename T>(std::vector<T>& values) {
    const auto& tail = std::get<std::vector<T>>(more.values_);
    values.insert(values.end(), tail.begin(), tail.end());
  });
}

void Labels::Append(const Label& label) {
  Visit([&]<typename T>(std::vector<T>& values) { values.push_back(std::get<T>(label)); });
}

std::string Spelled(const Label& label) {
  if (const auto* integer = std::get_if<int64_t>(&label)) return std::to_string(*integer);
  return Quoted(std::get<std::string>(label));
}

}  // namespace cuboid
