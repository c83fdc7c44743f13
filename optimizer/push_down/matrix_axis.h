#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/expr/bind_context.h"
#include "optimizer/query/query.h"

namespace cuboid {

// The rows or the columns that a `Source::Cells` still has. A position is one of the matrix that
// the query names, and an index is one of the narrowed matrix.
class MatrixAxis {
 public:
  // The source must outlive it.
  MatrixAxis(Source& source, bool rows);

  Formula::Field field() const { return field_; }
  int64_t length() const;
  // Of computing the matrix.
  double work() const;

  bool Has(int64_t position) const;
  // Of the first position that is no less.
  int64_t IndexOf(int64_t position) const;

  // A row for each of them, or for each of some.
  Source Lanes() const;
  Source::Lanes LanesAt(std::vector<int64_t> positions) const;
  // Has formulas read this in the place of `field`.
  Substitution ReplacedBy(FormulaPtr position) const;

  void Keep(Range positions, BindContext& context);
  // They ascend, and it has them all.
  void Keep(std::vector<int64_t> positions, BindContext& context);

 private:
  const Source& source_;
  Source::Cells& cells_;
  Positions& positions_;
  Formula::Field field_;
  bool rows_;
};

}  // namespace cuboid
