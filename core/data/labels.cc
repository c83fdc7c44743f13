#include "core/data/labels.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <unordered_map>

#include "core/base/hash.h"
#include "core/base/text.h"

namespace cuboid {

int64_t Labels::size() const {
  return std::visit([](const auto& values) { return std::ssize(values); }, values_);
}

Label Labels::operator[](int64_t position) const {
  return std::visit([&](const auto& values) { return Label(values[position]); }, values_);
}

std::optional<int64_t> Labels::Find(const Label& label) const {
  return std::visit(
      [&]<typename T>(const std::vector<T>& values) -> std::optional<int64_t> {
        if (!std::holds_alternative<T>(label)) return std::nullopt;
        const auto found = std::ranges::find(values, std::get<T>(label));
        if (found == values.end()) return std::nullopt;
        return found - values.begin();
      },
      values_);
}

std::vector<int64_t> Labels::FindAll(const Labels& wanted) const {
  std::vector<int64_t> positions(wanted.size(), kNotFound);
  if (are_strings() != wanted.are_strings()) return positions;
  std::visit(
      [&]<typename T>(const std::vector<T>& values) {
        using Key = std::conditional_t<std::is_integral_v<T>, T, std::string_view>;
        std::unordered_map<Key, size_t> places(positions.size());
        for (size_t n = 0; const T& label : std::get<std::vector<T>>(wanted.values_))
          places[label] = n++;
        for (int64_t at = 0; at < std::ssize(values); ++at) {
          if (const auto place = places.find(values[at]); place != places.end())
            positions[place->second] = at;
        }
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

Labels Labels::Slice(Range range) const {
  return std::visit(
      [&]<typename T>(const std::vector<T>& values) {
        return Labels(std::vector<T>(values.begin() + range.begin, values.begin() + range.end));
      },
      values_);
}

std::optional<Labels> Labels::Concatenated(const Labels& more) const {
  if (are_strings() != more.are_strings()) return std::nullopt;
  return std::visit(
      [&]<typename T>(const std::vector<T>& values) -> std::optional<Labels> {
        const auto& tail = std::get<std::vector<T>>(more.values_);
        std::vector<T> all = values;
        all.insert(all.end(), tail.begin(), tail.end());
        Labels both(std::move(all));
        return both.Repeated() ? std::nullopt : std::optional(std::move(both));
      },
      values_);
}

LabelHash Labels::Hash() const {
  LabelHash hash{values_.index(), static_cast<uint64_t>(size())};
  const auto absorb = [&hash](uint64_t word) {
    hash[0] = Draw(hash[0] ^ word, 0);
    hash[1] = Draw(hash[1] + hash[0], word);
  };
  if (!are_strings()) {
    for (const int64_t label : integers()) absorb(label);
    return hash;
  }
  for (const std::string& label : strings()) {
    absorb(label.size());
    for (size_t at = 0; at < label.size(); at += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, label.data() + at, std::min(sizeof word, label.size() - at));
      absorb(word);
    }
  }
  return hash;
}

std::string Spelled(const Label& label) {
  if (const auto* integer = std::get_if<int64_t>(&label)) return std::to_string(*integer);
  return Quoted(std::get<std::string>(label));
}

}  // namespace cuboid
