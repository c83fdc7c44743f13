#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/base/geometry.h"

namespace cuboid {

using Label = std::variant<int64_t, std::string>;
using LabelHash = std::array<uint64_t, 2>;

// The ids along one axis: all integers or all strings. Whoever makes them keeps them unique.
class Labels {
 public:
  static constexpr int64_t kNotFound = -1;

  explicit Labels(std::vector<int64_t> integers) : values_(std::move(integers)) {}
  explicit Labels(std::vector<std::string> strings) : values_(std::move(strings)) {}

  bool are_strings() const { return values_.index() == 1; }
  const std::vector<int64_t>& integers() const { return std::get<0>(values_); }
  const std::vector<std::string>& strings() const { return std::get<1>(values_); }

  int64_t size() const;
  Label operator[](int64_t position) const;
  std::optional<int64_t> Find(const Label& label) const;
  // The position of each of `wanted`, or `kNotFound`.
  std::vector<int64_t> FindAll(const Labels& wanted) const;
  // A label that is there twice, if any.
  std::optional<Label> Repeated() const;

  Labels Slice(Range range) const;
  // Nothing if a position repeats.
  std::optional<Labels> Take(std::span<const int64_t> positions) const;
  // These followed by `more`; nothing if the two differ in type or share a label.
  std::optional<Labels> Concatenated(const Labels& more) const;

  // Equal for equal labels in equal order. It is stored, so it can never change.
  LabelHash Hash() const;

  bool operator==(const Labels&) const = default;

 private:
  std::variant<std::vector<int64_t>, std::vector<std::string>> values_;
};

// The label as a statement spells it: 42 or 'u1'.
std::string Spelled(const Label& label);

}  // namespace cuboid
