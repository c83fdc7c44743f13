#include <cmath>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/bind/functions.h"
#include "optimizer/expr/algebra.h"

namespace cuboid {
namespace {

using Formula = Generator::Formula;

int64_t Length(const Arguments& arguments, const std::string& parameter) {
  const int64_t length = arguments.Integer(parameter);
  if (length < 0) throw arguments.Invalid(parameter, Format("0 or more, not {}", length));
  return length;
}

Generator Rectangle(Formula formula, const Arguments& arguments) {
  return {.formula = formula, .shape = {Length(arguments, "m"), Length(arguments, "n")}};
}

Generator Random(Formula formula, const Arguments& arguments) {
  Generator generator = Rectangle(formula, arguments);
  generator.seed = arguments.Has("seed") ? static_cast<uint64_t>(arguments.Integer("seed"))
                                         : arguments.context().FreshSeed();
  return generator;
}

NodePtr Zeros(const Arguments& arguments) {
  return MakeGenerated(Rectangle(Formula::kZeros, arguments));
}

NodePtr Ones(const Arguments& arguments) {
  return MakeGenerated(Rectangle(Formula::kOnes, arguments));
}

NodePtr Eye(const Arguments& arguments) {
  const int64_t n = Length(arguments, "n");
  return MakeGenerated({.formula = Formula::kEye, .shape = {n, n}});
}

NodePtr Arange(const Arguments& arguments) {
  return MakeGenerated({.formula = Formula::kArange, .shape = {Length(arguments, "n"), 1}});
}

NodePtr Rand(const Arguments& arguments) {
  Generator generator =
      Random(arguments.Has("density") ? Formula::kSparseUniform : Formula::kUniform, arguments);
  generator.density = arguments.Number("density", 1);
  generator.low = arguments.Number("low", 0);
  generator.high = arguments.Number("high", 1);
  if (std::isnan(generator.density) || generator.density < 0 || generator.density > 1) {
    throw arguments.Invalid("density", "between 0 and 1, not " + FormatNumber(generator.density));
  }
  if (!std::isfinite(generator.low)) throw arguments.Invalid("low", "finite");
  if (!std::isfinite(generator.high - generator.low) || generator.high < generator.low) {
    throw arguments.Invalid("high", "finite and no less than low");
  }
  return MakeGenerated(generator);
}

NodePtr Randn(const Arguments& arguments) {
  return MakeGenerated(Random(Formula::kNormal, arguments));
}

}  // namespace

std::vector<Function> MakeFunctions() {
  return {
      {"zeros", {"m", "n"}, Zeros},
      {"ones", {"m", "n"}, Ones},
      {"eye", {"n"}, Eye},
      {"arange", {"n"}, Arange},
      {"rand", {"m", "n", "seed", "density", "low", "high"}, Rand},
      {"randn", {"m", "n", "seed"}, Randn},
  };
}

}  // namespace cuboid
