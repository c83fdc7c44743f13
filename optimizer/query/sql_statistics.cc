#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "optimizer/query/row_by_row.h"
#include "optimizer/query/sql_families.h"

// All are made of covariances. DuckDB updates those by Welford's method and lets NaN through, while
// its variances fail on NaN and its higher moments subtract raw sums of powers.
namespace cuboid {
namespace {

using enum Column::Type;
using enum SqlFunction::Kind;

void AddSpreads(std::vector<SqlFunction>& all) {
  const auto add = [&](std::string_view variance, std::string_view deviation,
                       std::string_view covariance) {
    // An overflow can have either sign.
    const std::string sql = "abs(" + std::string(covariance) + "({distinct}{0}, {0}){over})";
    all.push_back({variance, kAggregate, {kNumber}, kNumber, sql});
    all.push_back({deviation, kAggregate, {kNumber}, kNumber, "sqrt(" + sql + ")"});
    // The means make an infinity NaN, wherever among the rows it comes.
    all.push_back(
        {covariance,
         kAggregate,
         {kNumber, kNumber},
         kNumber,
         std::string(covariance) +
             "({0}, {1}){over} + 0 * regr_avgx({0}, {1}){over} + 0 * regr_avgy({0}, {1}){over}"});
  };
  add("var_samp", "stddev_samp", "covar_samp");
  add("var_pop", "stddev_pop", "covar_pop");
}

void AddFromTerms(std::vector<SqlFunction>& all, std::string_view name, size_t arguments,
                  std::vector<std::string> terms, Kernel finish) {
  SqlFunction& function =
      AddKernel(all, name, std::vector(arguments, kNumber), kNumber, std::move(finish));
  function.kind = kAggregate;
  function.terms = std::move(terms);
}

double Correlation(double xy, double xx, double yy) {
  return std::clamp(xy / (std::sqrt(xx) * std::sqrt(yy)), -1.0, 1.0);
}

// Of y on x, over the rows that have both.
void AddRegressions(std::vector<SqlFunction>& all) {
  const std::string xy = "covar_pop({0}, {1}){over}";
  const std::string yy = "covar_pop({0}, CASE WHEN {1} IS NOT NULL THEN {0} END){over}";
  const std::string xx = "covar_pop({1}, CASE WHEN {0} IS NOT NULL THEN {1} END){over}";
  AddFromTerms(all, "corr", 2, {xy, xx, yy}, RowByRow<double, double, double, double>(Correlation));
  AddFromTerms(all, "regr_r2", 2, {xy, xx, yy},
               RowByRow<double, double, double, double>(
                   [](auto... terms) { return std::pow(Correlation(terms...), 2); }));
  AddFromTerms(all, "regr_slope", 2, {xy, xx}, RowByRow<double, double, double>(std::divides()));
  AddFromTerms(all, "regr_intercept", 2,
               {xy, xx, "regr_avgx({0}, {1}){over}", "regr_avgy({0}, {1}){over}"},
               RowByRow<double, double, double, double, double>(
                   [](double covariance, double variance, double mean_x, double mean_y) {
                     return mean_y - covariance / variance * mean_x;
                   }));
}

// The third and fourth central moments, in units of the deviation.
struct StandardMoments {
  // From the covariances of x with x, x with x², and x² with x².
  StandardMoments(double mean, double c11, double c12, double c22) {
    // The error grows with the cube of this ratio.
    constexpr double kFarthestMean = 1000;
    if (c11 > 0 && std::abs(mean) > kFarthestMean * std::sqrt(c11)) {
      throw Error(ErrorCode::kArgument,
                  "these values lie too close together, beside their size, for an accurate result",
                  Format("subtract a number near their mean, {}, first", FormatNumber(mean)));
    }
    const double m3 = c12 - 2 * mean * c11;
    third = m3 / (c11 * std::sqrt(c11));
    fourth = (c22 - 4 * mean * (m3 + mean * c11)) / (c11 * c11) + 1;
  }

  double third, fourth;
};

// Both are adjusted for the size of the sample, as in Joanes and Gill, "Comparing measures of
// sample skewness and kurtosis".
std::optional<double> Skewness(double n, double mean, double c11, double c12, double c22) {
  if (n < 3) return std::nullopt;
  return StandardMoments(mean, c11, c12, c22).third * std::sqrt(n * (n - 1)) / (n - 2);
}

std::optional<double> Kurtosis(double n, double mean, double c11, double c12, double c22) {
  if (n < 4) return std::nullopt;
  const double excess = StandardMoments(mean, c11, c12, c22).fourth - 3;
  return ((n + 1) * excess + 6) * (n - 1) / ((n - 2) * (n - 3));
}

void AddShapes(std::vector<SqlFunction>& all) {
  const auto add = [&](std::string_view name, auto finish) {
    AddFromTerms(all, name, 1,
                 {"count({0}){over}", "avg({0}){over}", "covar_pop({0}, {0}){over}",
                  "covar_pop({0}, {0} * {0}){over}", "covar_pop({0} * {0}, {0} * {0}){over}"},
                 RowByRow<double, double, double, double, double, double>(finish));
  };
  add("skewness", Skewness);
  add("kurtosis", Kurtosis);
}

}  // namespace

void AddStatistics(std::vector<SqlFunction>& all) {
  AddSpreads(all);
  AddRegressions(all);
  AddShapes(all);
}

}  // namespace cuboid
