#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/cell_walk.h"
#include "optimizer/bind/functions.h"
#include "optimizer/bind/listed_ids.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"

namespace cuboid {
namespace {

const char* ParameterFor(bool rows) { return rows ? "rows" : "cols"; }

NodePtr Observed(const Arguments& arguments) { return MakeObserved(arguments.Numeric("A")); }

NodePtr TopK(const Arguments& arguments) {
  const int64_t k = arguments.Integer("k");
  if (k < 0) throw arguments.Invalid("k", Format("0 or more, not {}", k));
  return MakeTop(arguments.Numeric("A"), {k},
                 arguments.Has("exclude") ? arguments.Numeric("exclude") : nullptr,
                 arguments.context());
}

// Where the mask for one axis of the operand is not zero. It may be a row or a column.
std::vector<int64_t> MaskedPositions(const Arguments& arguments, const Axis& axis) {
  const char* parameter = ParameterFor(axis.is_rows);
  const NodePtr& mask = arguments.Numeric(parameter);
  const Shape column{axis.length(), 1};
  if (mask->shape() != column && mask->shape() != column.Transposed()) {
    throw arguments.Invalid(
        parameter,
        Format("a vector with a cell for each of the {} of {}, not {}",
               Counted(axis.length(), axis.noun()), Describe(*axis.node), DescribeWithShape(*mask)),
        arguments[parameter].rows ? "a list of numbers is a mask, and one of strings has ids" : "");
  }
  PointingAt(arguments[parameter].position, [&] {
    MeetLabels(std::array{axis, Axis{mask.get(), mask->shape() == column}}, axis.length(),
               arguments.context());
  });
  return NonZeroPositions(mask, arguments.context());
}

std::vector<int64_t> ListedPositions(const Arguments& arguments, const Axis& axis) {
  const char* parameter = ParameterFor(axis.is_rows);
  const NodePtr& list = arguments.Numeric(parameter);
  if (list->shape().rows > 1 && list->shape().cols > 1) {
    throw arguments.Invalid(parameter, "a vector of positions, not " + DescribeWithShape(*list));
  }
  const auto length = static_cast<double>(axis.length());
  const NodePtr dense = MakeConvert(WithoutLabels(list), Kind::kDense, list->type.element);
  std::vector<int64_t> positions;
  WalkCells(*arguments.context().Download(dense), [&](const Cell& cell) {
    if (cell.value != std::trunc(cell.value) || cell.value < -length || cell.value >= length) {
      throw arguments.Invalid(parameter,
                              Format("positions among the {} of {}, from 0, and {} is none",
                                     Counted(axis.length(), axis.noun()), Describe(*axis.node),
                                     FormatNumber(cell.value)));
    }
    positions.push_back(static_cast<int64_t>(cell.value) + (cell.value < 0 ? axis.length() : 0));
  });
  return positions;
}

// Those that the axis has, in its order.
std::vector<int64_t> KeptPositions(const Arguments& arguments, const Axis& axis) {
  auto [ids, positions] = FindListedIds(arguments, axis, RowsNeeded::kEachOnce);
  if (ids.size() > 0 && std::ranges::count(positions, Labels::kNotFound) == ids.size()) {
    arguments.context().Warn(Format("{} have none of the ids given to keep, such as {}",
                                    Describe(axis), Printable(Spelled(ids[0]))));
  }
  std::erase(positions, Labels::kNotFound);
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
  return positions;
}

std::vector<int64_t> TakenPositions(const Arguments& arguments, const Axis& axis) {
  auto [ids, positions] = FindListedIds(arguments, axis, RowsNeeded::kInOrder);
  const auto lacking = std::ranges::find(positions, Labels::kNotFound);
  if (lacking == positions.end()) return std::move(positions);
  throw Error(ErrorCode::kName,
              Format("{} has no {} {}", DescribeWithShape(*axis.node), axis.noun(),
                     Printable(Spelled(ids[lacking - positions.begin()]))),
              "keep passes over ids that an axis lacks, and align adds them")
      .At(arguments[ParameterFor(axis.is_rows)].position);
}

// Each gives the positions for an argument: one that is a vector, or one that lists ids.
NodePtr TakeAlongBoth(NodePtr operand, const Arguments& arguments, const auto& by_vector,
                      const auto& by_ids) {
  const NodePtr whole = operand;
  for (const bool rows : {true, false}) {
    if (!arguments.Has(ParameterFor(rows))) continue;
    const BoundValue& given = arguments[ParameterFor(rows)];
    const bool is_vector = given.is_numeric() && given.Numeric("a list")->shape().area() > 0;
    const auto& positions_on = given.rows && !is_vector ? by_ids : by_vector;
    operand = MakeTake(operand, rows, positions_on(arguments, Axis{whole.get(), rows}),
                       arguments.context());
  }
  return operand;
}

NodePtr Keep(const Arguments& arguments) {
  NodePtr operand = arguments.Numeric("A");
  if (arguments.Has("cells"))
    operand = MakeKeepStored(operand, arguments.Numeric("cells"), arguments.context());
  return TakeAlongBoth(operand, arguments, MaskedPositions, KeptPositions);
}

BoundValue::Value FirstCell(const Arguments& arguments) {
  BindContext& context = arguments.context();
  const NodePtr& mask = arguments.Numeric("M");
  const NodePtr marks = RebuildCell(CellOp::kNotEqual, {WithoutLabels(mask), MakeConstant(0)});
  std::optional<Cell> first;
  WalkCells(*context.Download(MakeTop(MakeConvert(marks, Kind::kSparse, marks->type.element), {1},
                                      nullptr, context)),
            [&](const Cell& cell) { first = first.value_or(cell); });
  if (!first) return {};
  const auto name = [&](bool rows, int64_t at) {
    const Axis axis{mask.get(), rows};
    return Format("{} {}", axis.noun(),
                  Spelled(axis.labels() ? context.OpenLabels(axis.labels()).At(at) : Label(at)));
  };
  const auto [rows, cols] = mask->shape();
  if (rows > 1 && cols == 1) return name(true, first->row);
  if (cols > 1 && rows == 1) return name(false, first->col);
  return name(true, first->row) + ", " + name(false, first->col);
}

NodePtr Take(const Arguments& arguments) {
  return TakeAlongBoth(arguments.Numeric("A"), arguments, ListedPositions, TakenPositions);
}

Function Triangle(const char* name, bool lower) {
  return {name, {"A", "k"}, [lower](const Arguments& arguments) {
            const int64_t k = std::clamp(arguments.Has("k") ? arguments.Integer("k") : 0,
                                         1 - kMaxAxisLength, kMaxAxisLength - 1);
            return MakeDiagonals(arguments.Numeric("A"),
                                 lower ? Range{-kMaxAxisLength, k + 1} : Range{k, kMaxAxisLength});
          }};
}

}  // namespace

std::vector<Function> SelectFunctions() {
  return {
      Triangle("tril", true),
      Triangle("triu", false),
      {"observed", {"A"}, Observed},
      {"first_cell", {"M"}, FirstCell},
      {"topk", {"A", "k", "exclude"}, TopK},
      {"keep", {"A", "rows", "cols", "cells"}, Keep, {"rows", "cols"}},
      {"take", {"A", "rows", "cols"}, Take, {"rows", "cols"}},
  };
}

}  // namespace cuboid
