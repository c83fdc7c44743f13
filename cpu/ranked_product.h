#pragma once

#include <optional>

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "cpu/team.h"

namespace cuboid {

// The dense matrix left @ right.T + (left_terms + right_terms.T), which is never built.
struct ProductWithTerms {
  Submatrix left, right;
  Submatrix left_terms, right_terms;  // columns
  Kind side_kind = Kind::kDense;      // of `left` and `right`
  ElementType type = ElementType::kFloat64;
};

// These rank as `TopOfTile` does, by the largest cells, and NaN is no candidate. `count` is
// positive. With dense sides a cell takes time in proportion to it to enter the best.

// The best cells of each row.
Block TopOfProduct(const ProductWithTerms& product, int64_t count,
                   const std::optional<Block>& excluded, Team& team);

// The same with half the arithmetic, if the two sides are dense and alike, and so are their terms.
Block TopOfSymmetricProduct(const ProductWithTerms& product, int64_t count, Team& team);

// The cells that are among the best of their row or of their column. The sides are dense.
Block TopOfRowsAndColumns(const ProductWithTerms& product, int64_t count, Team& team);

}  // namespace cuboid
