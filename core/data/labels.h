#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/geometry.h"

namespace cuboid {

using Label = std::variant<int64_t, std::string>;

// The ids along one axis: all integers or all strings. Whoever makes them keeps them unique.
class Labels {
 public:
  static constexpr int64_t kNotFound = -1;

  explicit Labels(std::vector<int64_t> integers) : values_(std::move(integers)) {}
  explicit Labels(std::vector<std::string> strings) : values_(std::move(strings)) {}
  // With room for so many.
  static Labels None(bool are_strings, int64_t capacity = 0);

  // Calls `visit` with the vector of either type.
  decltype(auto) Visit(const auto& visit) const { return std::visit(visit, values_); }
  decltype(auto) Visit(const auto& visit) { return std::visit(visit, values_); }

  bool are_strings() const { return values_.index() == 1; }
  const std::vector<int64_t>& integers() const { return std::get<0>(values_); }
  const std::vector<std::string>& strings() const { return std::get<1>(values_); }

  int64_t size() const;
  Label operator[](int64_t position) const;
  // The position of each of `wanted`, or `kNotFound`.
  std::vector<int64_t> FindAll(const Labels& wanted) const;
  // A label that is there twice, if any.
  std::optional<Label> Repeated() const;

  // Nothing if a position repeats.
  std::optional<Labels> Take(std::span<const int64_t> positions) const;
  // `more` are of the same type.
  void Append(const Labels& more);
  void Append(const Label& label);

  bool operator==(const Labels&) const = default;

 private:
  std::variant<std::vector<int64_t>, std::vector<std::string>> values_;
};

// The label as a statement spells it: 42 or 'u1'.
std::string Spelled(const Label& label);

}  // namespace cuboid
