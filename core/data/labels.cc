#include "core/data/labels.h"

#include <algorithm>
#include <type_traits>

#include "core/base/text.h"
#include "core/data/label_table.h"

namespace cuboid {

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
