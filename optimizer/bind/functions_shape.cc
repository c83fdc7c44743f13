#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/string_format.h"
#include "core/data/cell_list.h"
#include "core/data/cell_walk.h"
#include "optimizer/bind/functions.h"
#include "optimizer/expr/algebra.h"
#include "optimizer/expr/selection.h"
#include "optimizer/expr/spy.h"

namespace cuboid {
namespace {

NodePtr Diag(const Arguments& arguments) {
  const NodePtr& operand = arguments.Numeric("A");
  if (operand->shape().rows != 1 && operand->shape().cols != 1) {
    return MakeDiagonalOf(operand, arguments.context());
  }
  const NodePtr column = operand->shape().cols == 1 ? operand : MakeTranspose(operand);
  return MakeOnDiagonal(column, column->shape().rows, column->type.row_labels, arguments.context());
}

NodePtr Nnz(const Arguments& arguments) {
  const NodePtr& operand = arguments.Numeric("A");
  if (operand->sparse() && operand->As<op::Source>() != nullptr)
    return MakeConstant(operand->cells);
  return MakeReduce(operand, {ReduceOp::kCount}, nullptr, arguments.context());
}

Function Length(const char* name, int64_t Shape::* axis) {
  return {name, {"A"}, [axis](const Arguments& arguments) {
            return MakeConstant(static_cast<double>(arguments.Numeric("A")->shape().*axis));
          }};
}

Function Stack(const char* name, bool horizontal) {
  return {name, {}, [horizontal](const Arguments& arguments) {
            return MakeStack(horizontal, arguments.Operands(), arguments.context());
          }};
}

Function Conversion(Kind kind) {
  return {std::string(NameOf(kind)), {"A"}, [kind](const Arguments& arguments) {
            const NodePtr& operand = arguments.Numeric("A");
            return MakeConvert(operand, kind, operand->type.element);
          }};
}

NodePtr Transpose(const Arguments& arguments) { return MakeTranspose(arguments.Numeric("A")); }

// Where the cells of a block land is not known beforehand, so a stage visits every tile that could
// have some. If those outnumber the cells, it is cheaper to move the cells one by one.
bool HasFewerCellsThanTiles(const Node& operand, Shape shape) {
  constexpr double kFewTiles = 256;
  constexpr double kMostCells = 1 << 22;
  const double tiles =
      shape.area() / Real(kMaxBlockSide) / Real(shape.cols > kMaxBlockSide ? 1 : shape.cols);
  return tiles > kFewTiles && operand.cells < std::min(tiles, kMostCells);
}

NodePtr ReshapedCellByCell(const NodePtr& operand, Shape shape, BindContext& context) {
  std::vector<Cell> cells;
  WalkCells(*context.Download(WithoutLabels(operand)), [&](const Cell& cell) {
    const CellCount at = CellCount{cell.row} * operand->shape().cols + cell.col;
    cells.push_back(
        {static_cast<int64_t>(at / shape.cols), static_cast<int64_t>(at % shape.cols), cell.value});
  });
  CellList moved(shape, std::move(cells));
  const NodePtr stored = MakeSource(context.Upload(moved), NameFor(*MakeReshape(operand, shape)));
  return MakeConvert(stored, Kind::kSparse, operand->type.element);
}

NodePtr Reshaped(const Arguments& arguments) {
  const NodePtr& operand = arguments.Numeric("A");
  const CellCount cells = operand->shape().cells();
  const auto length = [&](const char* parameter, int64_t other) {
    const int64_t given = arguments.Integer(parameter);
    if (given < -1 || (given == -1 && other <= 0)) {
      throw arguments.Invalid(parameter,
                              Format("0 or more, or -1 beside a length above 0, not {}", given));
    }
    if (given == -1 && cells / other > kMaxAxisLength)
      throw Error(ErrorCode::kLimit, "an axis would be longer than 2^62");
    return given >= 0 ? given : static_cast<int64_t>(cells / other);
  };
  const Shape given{arguments.Integer("rows"), arguments.Integer("cols")};
  const Shape shape{length("rows", given.cols), length("cols", given.rows)};
  if (shape.cells() != cells || std::max(shape.rows, shape.cols) > kMaxAxisLength) {
    throw Error(ErrorCode::kShape, Format("cannot reshape {} to {}×{}: the numbers of cells differ",
                                          DescribeWithShape(*operand), given.rows, given.cols));
  }
  return HasFewerCellsThanTiles(*operand, shape)
             ? ReshapedCellByCell(operand, shape, arguments.context())
             : MakeReshape(operand, shape);
}

NodePtr IsSparse(const Arguments& arguments) {
  return MakeConstant(arguments.Numeric("A")->sparse() ? 1 : 0);
}

NodePtr IsMatrix(const Arguments& arguments) {
  const bool numeric = arguments["x"].is_numeric();
  return MakeConstant(numeric && !arguments.Numeric("x")->is_number ? 1 : 0);
}

NodePtr Epsilon(const Arguments& arguments) {
  return MakeConstant(EpsilonOf(arguments.Numeric("A")->type.element));
}

NodePtr AsType(const Arguments& arguments) {
  const NodePtr& operand = arguments.Numeric("A");
  return MakeConvert(operand, operand->type.kind, arguments.Numeric("B")->type.element);
}

NodePtr Trace(const Arguments& arguments) {
  return MakeDiagonalOf(arguments.Numeric("A"), arguments.context(), ReduceAxis::kWhole);
}

NodePtr Spy(const Arguments& arguments) {
  constexpr int64_t kUsualBins = 64;
  const auto bins = [&](const char* parameter) {
    const int64_t count = arguments.Has(parameter) ? arguments.Integer(parameter) : kUsualBins;
    if (count >= 1 && count <= kMostSpyBins) return count;
    throw arguments.Invalid(parameter, Format("from 1 to {}, not {}", kMostSpyBins, count));
  };
  return MakeSpy(arguments.Numeric("A"), {bins("rows"), bins("cols")}, arguments.context());
}

}  // namespace

std::vector<Function> ShapeFunctions() {
  return {Length("nrow", &Shape::rows),
          Length("ncol", &Shape::cols),
          {"nnz", {"A"}, Nnz},
          {"transpose", {"A"}, Transpose},
          {"reshape", {"A", "rows", "cols"}, Reshaped},
          {"diag", {"A"}, Diag},
          {"trace", {"A"}, Trace},
          Stack("hstack", true),
          Stack("vstack", false),
          Conversion(Kind::kSparse),
          Conversion(Kind::kDense),
          {"ismatrix", {"x"}, IsMatrix},
          {"issparse", {"A"}, IsSparse},
          {"epsilon", {"A"}, Epsilon},
          {"astype", {"A", "B"}, AsType},
          {"spy", {"A", "rows", "cols"}, Spy}};
}

}  // namespace cuboid
