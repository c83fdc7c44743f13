#include <cmath>

#include "core/base/string_format.h"
#include "optimizer/bind/functions.h"
#include "optimizer/solvers/row_systems.h"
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

int64_t StepsOf(const Arguments& arguments, const std::string& parameter, int64_t otherwise) {
  const int64_t steps = arguments.Has(parameter) ? arguments.Integer(parameter) : otherwise;
  if (steps < 0 || steps > Routine::kMostSteps)
    throw arguments.Invalid(parameter, Format("from 0 to {}", Routine::kMostSteps));
  return steps;
}

NodePtr SolveRows(const Arguments& arguments) {
  const RowSystems systems{arguments.Numeric("C"), arguments.Numeric("F"), arguments.Numeric("B"),
                           arguments.Numeric("G")};
  if (!arguments.Has("start") && !arguments.Has("steps"))
    return MakeSolvedRows(systems, arguments.context());
  return MakeRefinedRows(systems, arguments.Numeric("start"), StepsOf(arguments, "steps", 3),
                         arguments.context());
}

NodePtr NonNegativeRows(const Arguments& arguments) {
  RowSystems systems{.b = arguments.Numeric("B"), .g = arguments.Numeric("G")};
  if (arguments.Has("C") || arguments.Has("F")) {
    systems.c = arguments.Numeric("C");
    systems.f = arguments.Numeric("F");
  }
  return MakeSweptRows(systems, arguments.Numeric("start"), StepsOf(arguments, "sweeps", 1),
                       arguments.context());
}

}  // namespace

std::vector<Function> SolveFunctions() {
  return {
      {"solve", {"A", "B"}, Solve},
      {"inv", {"A"}, Inverse},
      {"pinv", {"A", "rcond"}, PseudoInverse},
      {"logdet", {"A"}, LogDet},
      {"cholesky", {"A"}, Cholesky},
      {"solve_rows", {"C", "F", "B", "G", "start", "steps"}, SolveRows},
      {"nnls_rows", {"B", "G", "start", "sweeps", "C", "F"}, NonNegativeRows},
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
