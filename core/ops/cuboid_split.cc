#include "core/ops/cuboid_split.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace cuboid {
namespace {

// The cost grows with R, so the best R for a given P and Q is the least that meets the limits.
// Empty if none does.
std::optional<int64_t> LeastR(const ProductSize& product, const SplitLimits& limits, int64_t p,
                              int64_t q) {
  const double faces = Real(p) * Real(q);
  const double room = limits.task_memory - product.c / faces;
  if (room <= 0) return std::nullopt;
  const double tiles = Real(product.i) * Real(product.j);
  const double for_memory = (product.a / Real(p) + product.b / Real(q)) / room;
  if (for_memory > Real(product.k)) return std::nullopt;
  const double most = Real(std::min(product.k, limits.max_r));
  const double for_tasks = std::min(Real(limits.min_tasks), tiles * most) / faces;

  const double r = std::ceil(std::max({1.0, limits.streams ? 1 : for_memory, for_tasks}));
  if (r > most) return std::nullopt;
  return static_cast<int64_t>(r);
}

}  // namespace

ProductSize CuboidOf(const ProductSize& product, const CuboidSplit& split) {
  const auto [p, q, r] = split;
  return {CeilDiv(product.i, p),   CeilDiv(product.j, q),   CeilDiv(product.k, r),
          product.a / Real(p * r), product.b / Real(q * r), product.c / Real(p * q)};
}

double TaskMemory(const ProductSize& product, const CuboidSplit& split) {
  const double p = Real(split.p);
  const double q = Real(split.q);
  const double r = Real(split.r);
  return product.a / (p * r) + product.b / (r * q) + product.c / (p * q);
}

double CommunicationCost(const ProductSize& product, const CuboidSplit& split) {
  return Real(split.q) * product.a + Real(split.p) * product.b + Real(split.r) * product.c;
}

std::optional<CuboidSplit> CheapestSplit(const ProductSize& product, const SplitLimits& limits) {
  if (!LeastR(product, limits, product.i, product.j)) return std::nullopt;
  // An empty operand still costs something to replicate, or the search would never be cut short.
  ProductSize priced = product;
  priced.a = std::max(priced.a, 1.0);
  priced.b = std::max(priced.b, 1.0);

  CuboidSplit best;
  double best_cost = std::numeric_limits<double>::infinity();
  const auto may_win = [&](int64_t p, int64_t q) {
    return CommunicationCost(priced, {p, q, 1}) <= best_cost;
  };
  for (int64_t p = 1; p <= product.i && may_win(p, 1); ++p) {
    if (!LeastR(product, limits, p, product.j)) continue;
    for (int64_t q = 1; q <= product.j && may_win(p, q); ++q) {
      const std::optional<int64_t> r = LeastR(product, limits, p, q);
      if (!r) continue;
      const double cost = CommunicationCost(priced, {p, q, *r});
      // Of equals the larger P wins, since results are placed by rows.
      if (std::pair(cost, *r) <= std::pair(best_cost, best.r)) {
        best = {p, q, *r};
        best_cost = cost;
      }
    }
  }
  return best;
}

}  // namespace cuboid
