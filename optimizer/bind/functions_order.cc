#include <limits>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/cell_walk.h"
#include "optimizer/bind/functions.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/solvers/quantiles.h"
#include "optimizer/solvers/sorting.h"

namespace cuboid {
namespace {

// The arguments of `sort` and its kin, turned so that each lane is a row that is to ascend.
class SortCall {
 public:
  explicit SortCall(const Arguments& arguments)
      : context_(arguments.context()),
        cells_(arguments.Numeric("A")),
        by_rows_(arguments.LanesAlong() == ReduceAxis::kRows),
        descending_(arguments.Number("descending", 0) != 0) {
    if (const NodePtr mask = arguments.Mask()) {
      const MatrixType type = MakeKeep(cells_, mask, context_)->type;
      const NodePtr marks = MakeConvert(RebuildCell(CellOp::kNotEqual, {mask, MakeConstant(0)}),
                                        Kind::kDense, type.element);
      const NodePtr nan = MakeConstant(std::numeric_limits<double>::quiet_NaN());
      cells_ = WithLabels(RebuildCell(CellOp::kSelect, {marks, cells_, nan}), type.row_labels,
                          type.col_labels);
    }
    cells_ = MakeConvert(cells_, Kind::kDense, cells_->type.element);
  }

  NodePtr Sort() const {
    const Axis lane{cells_.get(), !by_rows_};
    if (!lane.labels() || Axis{cells_.get(), by_rows_}.length() != 1)
      return LabelledAcross(Signed(MakeSorted(Rows(), context_)));
    std::vector<int64_t> positions;
    WalkCells(*context_.Download(MakeArgsorted(Rows(), context_)),
              [&](const Cell& cell) { positions.push_back(static_cast<int64_t>(cell.value)); });
    return MakeTake(cells_, lane.is_rows, positions, context_);
  }

  NodePtr Argsort() const { return LabelledAcross(MakeArgsorted(Rows(), context_)); }

  NodePtr Ranks() const {
    return WithLabels(Turned(MakeRanks(Rows(), context_)), cells_->type.row_labels,
                      cells_->type.col_labels);
  }

 private:
  NodePtr Turned(const NodePtr& node) const { return by_rows_ ? node : MakeTranspose(node); }
  NodePtr Signed(const NodePtr& node) const {
    return descending_ ? RebuildCell(CellOp::kNegate, {node}) : node;
  }
  NodePtr Rows() const { return Signed(Turned(cells_)); }
  NodePtr LabelledAcross(const NodePtr& rows) const {
    return Turned(WithLabels(rows, Axis{cells_.get(), by_rows_}.labels(), nullptr));
  }

  BindContext& context_;
  NodePtr cells_;
  bool by_rows_;
  bool descending_;
};

Function Sorting(const char* name, NodePtr (SortCall::*result)() const) {
  return {name, {"A", "axis", "mask", "descending"}, [result](const Arguments& arguments) {
            return (SortCall(arguments).*result)();
          }};
}

NodePtr Quantiles(const Arguments& arguments, std::vector<double> levels, bool as_number) {
  BindContext& context = arguments.context();
  const ReduceAxis lanes = arguments.Lanes();
  const NodePtr mask = arguments.Mask();
  NodePtr cells = ValuesOf(arguments.Numeric("A"));
  if (mask) cells = MakeKeep(cells, mask, context);
  const NodePtr rows = MakeQuantiles(cells, lanes, std::move(levels), mask != nullptr, context);
  if (lanes == ReduceAxis::kWhole && as_number) return RebuildReduce(ReduceOp::kMax, rows, lanes);
  const bool by_rows = lanes == ReduceAxis::kRows;
  const NodePtr typed = MakeConvert(rows, Kind::kDense, cells->type.element);
  if (lanes == ReduceAxis::kWhole) return MakeTranspose(typed);
  const NodePtr result = WithLabels(typed, Axis{cells.get(), by_rows}.labels(), nullptr);
  return by_rows ? result : MakeTranspose(result);
}

NodePtr Median(const Arguments& arguments) { return Quantiles(arguments, {0.5}, true); }

NodePtr Quantile(const Arguments& arguments) {
  const NodePtr& q = arguments.Numeric("q");
  if (q->shape().rows > 1 && q->shape().cols > 1)
    throw arguments.Invalid("q", "a number or a vector, not " + DescribeWithShape(*q));
  std::vector<double> levels;
  if (q->is_number) {
    levels.push_back(arguments.Number("q", 0));
  } else {
    WalkCells(*arguments.context().Download(MakeConvert(WithoutLabels(q), Kind::kDense, kDouble)),
              [&](const Cell& cell) { levels.push_back(cell.value); });
  }
  for (const double level : levels) {
    if (std::isnan(level) || level < 0 || level > 1)
      throw arguments.Invalid("q", "from 0 to 1, not " + FormatNumber(level));
  }
  return Quantiles(arguments, std::move(levels), q->is_number);
}

}  // namespace

std::vector<Function> OrderFunctions() {
  return {
      Sorting("sort", &SortCall::Sort),
      Sorting("argsort", &SortCall::Argsort),
      Sorting("ranks", &SortCall::Ranks),
      {"median", {"A", "axis", "mask"}, Median},
      {"quantile", {"A", "q", "axis", "mask"}, Quantile},
  };
}

}  // namespace cuboid
