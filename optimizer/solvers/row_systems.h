#pragma once

#include <cstdint>

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/node.h"

// One small system for each row, as in alternating least squares. The results are dense.
namespace cuboid {

// That of row i is (F.T diag(C[i, :]) F + G) x = B[i, :].T.
struct RowSystems {
  NodePtr c, f, b, g;
};

NodePtr MakeSolvedRows(const RowSystems& systems, BindContext& context);
// By conjugate gradients from the rows of `start`.
NodePtr MakeRefinedRows(const RowSystems& systems, const NodePtr& start, int64_t steps,
                        BindContext& context);
// By coordinate descent over x ≥ 0. C and F may both be null.
NodePtr MakeSweptRows(const RowSystems& systems, const NodePtr& start, int64_t sweeps,
                      BindContext& context);

}  // namespace cuboid
