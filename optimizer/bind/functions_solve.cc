#include <cmath>

#include "optimizer/bind/functions.h"
#include "optimizer/solvers/solvers.h"

namespace cuboid {
namespace {

const NodePtr& Square(const Arguments& arguments, std::string_view function) {
  RequireSquare(function, *arguments.Numeric("A"));
  return arguments.Numeric("A");
}

NodePtr Solve(const Arguments& arguments) {
  return MakeSolve(Square(arguments, "solve"), arguments.Numeric("B"), arguments.context());
}

NodePtr Inverse(const Arguments& arguments) {
  return MakeInverse(Square(arguments, "inv"), arguments.context());
}

NodePtr PseudoInverse(const Arguments& arguments) {
  const double rcond = arguments.Number("rcond", 1e-15);
  if (std::isnan(rcond) || rcond < 0) throw arguments.Invalid("rcond", "at least 0");
  return MakePseudoInverse(arguments.Numeric("A"), rcond, arguments.context());
}

NodePtr LogDet(const Arguments& arguments) {
  return MakeLogDet(Square(arguments, "logdet"), arguments.context());
}

NodePtr Cholesky(const Arguments& arguments) {
  return MakeCholesky(Square(arguments, "cholesky"), arguments.context());
}

NodePtr SolveRows(const Arguments& arguments) {
  return MakeSolveRows(arguments.Numeric("C"), arguments.Numeric("F"), arguments.Numeric("B"),
                       arguments.Numeric("G"), arguments.context());
}

}  // namespace

std::vector<Function> SolveFunctions() {
  return {
      {"solve", {"A", "B"}, Solve},
      {"inv", {"A"}, Inverse},
      {"pinv", {"A", "rcond"}, PseudoInverse},
      {"logdet", {"A"}, LogDet},
      {"cholesky", {"A"}, Cholesky},
      {"solve_rows", {"C", "F", "B", "G"}, SolveRows},
  };
}

const std::vector<Decomposition>& AllDecompositions() {
  static const std::vector<Decomposition> decompositions{
      {{"eigh", {"A"}},
       {"w", "V"},
       [](const Arguments& arguments) {
         return MakeEigh(Square(arguments, "eigh"), arguments.context());
       }},
      {{"qr", {"A"}},
       {"Q", "R"},
       [](const Arguments& arguments) {
         return MakeQr(arguments.Numeric("A"), arguments.context());
       }},
      {{"thin_svd", {"A"}},
       {"U", "S", "Vt"},
       [](const Arguments& arguments) {
         return MakeThinSvd(arguments.Numeric("A"), arguments.context());
       }},
  };
  return decompositions;
}

}  // namespace cuboid
