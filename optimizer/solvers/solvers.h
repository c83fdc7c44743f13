#pragma once

#include <string_view>

#include "optimizer/expr/bind_context.h"
#include "optimizer/expr/label_rules.h"
#include "optimizer/expr/node.h"

// The factorizations and solvers, as in algebra.h. Each is one routine on a worker if that has
// the memory, or else made of routines and of products, or else refused with the numbers. Their
// results are dense.
namespace cuboid {

NodePtr MakeSolve(const NodePtr& a, const NodePtr& b, BindContext& context);
NodePtr MakeInverse(const NodePtr& a, BindContext& context);
// A number.
NodePtr MakeLogDet(const NodePtr& a, BindContext& context);
// Singular values of at most `rcond` times the largest count as zero.
NodePtr MakePseudoInverse(const NodePtr& a, double rcond, BindContext& context);
NodePtr MakeCholesky(const NodePtr& a, BindContext& context);

// Q and R.
std::vector<NodePtr> MakeQr(const NodePtr& a, BindContext& context);
// The eigenvalues as a column, and the eigenvectors as columns.
std::vector<NodePtr> MakeEigh(const NodePtr& a, BindContext& context);
// U, the singular values as a column, and V.T.
std::vector<NodePtr> MakeThinSvd(const NodePtr& a, BindContext& context);

void RequireSquare(std::string_view function, const Node& a);
// Throws unless they agree in length and labels.
void RequireMeeting(const Axis& first, const Axis& second, std::string_view function,
                    BindContext& context);

}  // namespace cuboid
