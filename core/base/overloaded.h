#pragma once

#include <concepts>

namespace cuboid {

// Joins lambdas into one visitor for `std::visit`.
template <typename... Cases>
struct Overloaded : Cases... {  // NOLINT(misc-multiple-inheritance)
  using Cases::operator()...;
};

// For the alternatives that a visitor treats alike. Unlike a plain `auto`, it lets no new one
// through.
template <typename T, typename... Alternatives>
concept OneOf = (std::same_as<T, Alternatives> || ...);

}  // namespace cuboid
