#include "optimizer/solvers/quantiles.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <span>
#include <utility>

#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/solvers/sorting.h"

namespace cuboid {
namespace {

// Finds order statistics of a matrix's stored cells, of any number, by the digits of their keys.
// Each pass over the matrix settles one digit; neither ties nor skew make it take longer.
class RadixSelection {
 public:
  RadixSelection(const NodePtr& matrix, BindContext& context)
      : matrix_(context.MaterializeNow(matrix)), context_(context), first_counts_(Count({})) {}

  bool has_nan() const { return first_counts_.back() > 0; }

  LaneCensus Census(bool stored_only) const {
    const auto below = [&](int64_t digit) {
      return static_cast<int64_t>(
          std::reduce(first_counts_.begin(), first_counts_.begin() + digit));
    };
    const int64_t stored = below(KeyDigits::kDigits);
    return {stored, below(KeyDigits::kDigits / 2),
            stored_only ? 0 : matrix_->shape().cells() - stored};
  }

  // Sets the value of each rank.
  void Find(std::map<int64_t, double>& values) const {
    constexpr size_t kMostAtOnce = 16;
    for (auto next = values.begin(); next != values.end();) {
      std::vector<Search> searches;
      for (auto at = next; at != values.end() && searches.size() < kMostAtOnce; ++at)
        searches.push_back({.rank = at->first});
      Narrow(searches);
      for (const Search& search : searches) next++->second = ValueOfKey(search.prefix);
    }
  }

 private:
  struct Search {
    uint64_t prefix = 0;
    int64_t rank = 0;  // among the keys with that prefix
  };

  std::vector<double> Count(const KeyDigits& digits) const {
    const NodePtr node = FinishNode(
        {.op = op::CountDigits{digits}, .operands = {matrix_}, .type = {digits.shape()}});
    std::vector<double> counts(digits.prefixes.size() * KeyDigits::kDigits);
    context_.Download(node)->ReadRegion(Region::Of(digits.shape()), counts);
    return counts;
  }

  // The searches ascend.
  void Narrow(std::span<Search> searches) const {
    const int key_bits = matrix_->type.element == ElementType::kFloat32 ? 35 : 64;
    for (KeyDigits digits; digits.prefix_bits < key_bits;
         digits.prefix_bits += KeyDigits::kDigitBits) {
      digits.prefixes.clear();
      for (const Search& search : searches) {
        if (digits.prefixes.empty() || digits.prefixes.back() != search.prefix)
          digits.prefixes.push_back(search.prefix);
      }
      const std::vector<double> counts = digits.prefix_bits == 0 ? first_counts_ : Count(digits);
      for (auto& [prefix, rank] : searches) {
        const int64_t row = std::ranges::find(digits.prefixes, prefix) - digits.prefixes.begin();
        const std::span own =
            std::span(counts).subspan(row * KeyDigits::kDigits, KeyDigits::kDigits);
        uint64_t digit = 0;
        for (; digit + 1 < own.size() && Real(rank) >= own[digit]; ++digit)
          rank -= static_cast<int64_t>(own[digit]);
        prefix = digits.Extended(prefix, digit);
      }
    }
  }

  NodePtr matrix_;
  BindContext& context_;
  std::vector<double> first_counts_;
};

void AppendQuantiles(const NodePtr& lane, const Ordering& ordering, std::vector<double>& results,
                     BindContext& context) {
  const RadixSelection selection(lane, context);
  if (selection.has_nan()) {
    results.insert(results.end(), ordering.quantiles.size(),
                   std::numeric_limits<double>::quiet_NaN());
    return;
  }
  const LaneCensus census = selection.Census(ordering.stored_only);
  std::map<int64_t, double> values;
  const auto value_of = [&](int64_t rank) { return values[rank]; };
  for (const double q : ordering.quantiles) census.Quantile(q, value_of);  // to note the ranks
  selection.Find(values);
  for (const double q : ordering.quantiles) results.push_back(census.Quantile(q, value_of));
}

}  // namespace

NodePtr MakeQuantiles(const NodePtr& operand, ReduceAxis lanes, std::vector<double> quantiles,
                      bool stored_only, BindContext& context) {
  constexpr double kMostCellsOfOneThread = 1 << 19;
  const Ordering ordering{Ordering::Method::kQuantiles, std::move(quantiles), stored_only};
  const Cluster cluster = context.Resources().cluster;
  const bool whole = lanes == ReduceAxis::kWhole;
  NodePtr rows = WithoutLabels(lanes == ReduceAxis::kColumns ? MakeTranspose(operand) : operand);
  const Shape shape{whole ? 1 : rows->shape().rows, std::ssize(ordering.quantiles)};
  if (rows->shape().empty() || shape.empty()) {
    const NodePtr ones = MakeGenerated({.formula = Generator::Formula::kOnes, .shape = shape});
    return RebuildCell(CellOp::kMultiply,
                       {ones, MakeConstant(std::numeric_limits<double>::quiet_NaN())});
  }
  if (!whole && RunsPerRow(*rows, cluster) == 1) return MakeOrdered(rows, ordering);
  if (whole && rows->shape().area() <= kMostCellsOfOneThread) {
    const NodePtr row = MakeReshape(rows, {1, rows->shape().rows * rows->shape().cols});
    if (RunsPerRow(*row, cluster) == 1) return MakeOrdered(row, ordering);
  }
  std::vector<double> results;
  if (whole) {
    AppendQuantiles(rows, ordering, results, context);
  } else {
    const NodePtr stored = context.MaterializeNow(WithoutLabels(operand));
    for (int64_t i = 0; i < shape.rows; ++i) {
      Region lane = Region::Of(stored->shape());
      (lanes == ReduceAxis::kRows ? lane.rows : lane.cols) = {i, i + 1};
      AppendQuantiles(MakeSlice(stored, lane, context), ordering, results, context);
    }
  }
  return MakeGenerated(
      {.formula = Generator::Formula::kLiteral, .shape = shape, .values = std::move(results)});
}

}  // namespace cuboid
