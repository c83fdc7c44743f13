#pragma once

#include <optional>
#include <string>

namespace cuboid {

// How a matrix was read from triplets, so that INSERT can add more of them alike.
struct TripletSchema {
  // The names of the columns. All are empty if there was no header, and `value` for pairs.
  std::string row, col, value;
  // Whether both axes share one set of labels. If that is not known, they do if they are the same.
  std::optional<bool> square;
  // Whether row, col and value were the file's first columns, in that order.
  std::optional<bool> in_order;

  bool named() const { return !row.empty(); }
  // Whether the names say more than Cuboid's own, `row` and `col`, which fit any matrix.
  bool specific() const { return named() && (row != "row" || col != "col"); }
  bool operator==(const TripletSchema&) const = default;
};

}  // namespace cuboid
