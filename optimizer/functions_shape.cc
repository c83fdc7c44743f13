#include <algorithm>

#include "optimizer/algebra.h"
#include "optimizer/functions.h"

namespace cuboid {
namespace {

// `operand` on the diagonal of an n×n matrix, and nothing elsewhere: a product with the identity,
// whose absent cells stay absent.
NodePtr OnDiagonal(const NodePtr& operand, int64_t n, const LabelSetPtr& labels,
                   Environment& environment) {
  const Generator eye{
      .formula = Generator::Formula::kEye, .shape = {n, n}, .type = operand->type.element};
  return MakeCell(CellOp::kMultiply, {MakeGenerated(eye, labels, labels), operand}, environment);
}

NodePtr SumDiagonal(const NodePtr& matrix, Lanes lanes, Environment& environment) {
  const int64_t n = std::min(matrix->shape().rows, matrix->shape().cols);
  const NodePtr square = MakeSlice(matrix, Region::Of({n, n}), environment);
  return MakeReduce(OnDiagonal(square, n, nullptr, environment), {ReduceOp::kSum, lanes}, nullptr,
                    environment);
}

NodePtr Diag(const Arguments& arguments) {
  const NodePtr& operand = arguments.Numeric("A");
  if (operand->shape().rows != 1 && operand->shape().cols != 1) {
    return SumDiagonal(operand, Lanes::kRows, arguments.environment());
  }
  const NodePtr column = operand->shape().cols == 1 ? operand : MakeTranspose(operand);
  return OnDiagonal(column, column->shape().rows, column->type.row_labels, arguments.environment());
}

NodePtr Nnz(const Arguments& arguments) {
  const NodePtr& operand = arguments.Numeric("A");
  if (operand->sparse() && operand->As<op::Source>() != nullptr)
    return MakeConstant(operand->cells);
  return MakeReduce(operand, {ReduceOp::kCount}, nullptr, arguments.environment());
}

Function Length(const char* name, int64_t Shape::* axis) {
  return {name, {"A"}, [axis](const Arguments& arguments) {
            return MakeConstant(static_cast<double>(arguments.Numeric("A")->shape().*axis));
          }};
}

Function Stack(const char* name, bool horizontal) {
  return {name, {}, [horizontal](const Arguments& arguments) {
            return MakeStack(horizontal, arguments.Operands(), arguments.environment());
          }};
}

Function Conversion(Kind kind) {
  return {std::string(NameOf(kind)), {"A"}, [kind](const Arguments& arguments) {
            const NodePtr& operand = arguments.Numeric("A");
            return MakeConvert(operand, kind, operand->type.element);
          }};
}

NodePtr Transpose(const Arguments& arguments) { return MakeTranspose(arguments.Numeric("A")); }

NodePtr Trace(const Arguments& arguments) {
  return SumDiagonal(arguments.Numeric("A"), Lanes::kWhole, arguments.environment());
}

}  // namespace

std::vector<Function> ShapeFunctions() {
  return {Length("nrow", &Shape::rows),    Length("ncol", &Shape::cols), {"nnz", {"A"}, Nnz},
          {"transpose", {"A"}, Transpose}, {"diag", {"A"}, Diag},        {"trace", {"A"}, Trace},
          Stack("hstack", true),           Stack("vstack", false),       Conversion(Kind::kSparse),
          Conversion(Kind::kDense)};
}

}  // namespace cuboid
