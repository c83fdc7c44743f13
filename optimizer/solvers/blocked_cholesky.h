#pragma once

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/node.h"
#include "optimizer/solvers/row_block_call.h"

namespace cuboid {

// Cholesky's factorization of any size, by halves:
//
//   [A₁₁  · ]   [L₁₁  0 ] [L₁₁ᵀ L₂₁ᵀ]      L₂₁ = A₂₁ L₁₁⁻ᵀ
//   [A₂₁ A₂₂] = [L₂₁ L₂₂] [ 0   L₂₂ᵀ]      L₂₂ L₂₂ᵀ = A₂₂ − L₂₁ L₂₁ᵀ
//
// Nearly all of the work is in those products, which are planned like any other. A routine gets
// only the small blocks on the diagonal. Matrices here are float64, and have no labels.
class BlockedCholesky {
 public:
  // `precision` is that of the data.
  BlockedCholesky(ElementType precision, BindContext& context);

  // Whether it is better than one routine for the whole: if that does not fit, or leaves other
  // workers or GPUs idle for long.
  bool Pays(const RowBlockBuilder& at_once) const;

  // Reads the lower triangle.
  NodePtr Factor(const NodePtr& a) const;
  // X with L L.T X = B.
  NodePtr Solve(const NodePtr& l, const NodePtr& b) const;

 private:
  NodePtr Factor(const NodePtr& a, const NodePtr& diagonal, int64_t first_row) const;
  // B L⁻ᵀ, or else B L⁻¹.
  NodePtr Divide(const NodePtr& b, const NodePtr& l, bool transposed) const;
  // a − left @ right
  NodePtr Less(const NodePtr& a, const NodePtr& left, const NodePtr& right) const;
  NodePtr Part(const NodePtr& matrix, Range rows, Range cols) const;
  std::pair<Range, Range> Halves(int64_t order) const;

  ElementType precision_;
  BindContext& context_;
  PlanContext resources_;
  int64_t leaf_;
};

}  // namespace cuboid
