#include "core/task/routine_shape.h"

#include <algorithm>

#include "core/task/malformed_task.h"
#include "core/task/tile_model.h"

namespace cuboid {

Shape ShapeOfRoutine(Routine::Method method, std::span<const Shape> operands, Shape tile) {
  RequireBlock(operands.front(), Kind::kDense);
  const auto [m, n] = operands.front();
  const int64_t k = std::min(m, n);
  const Shape square{n, n};
  const Shape triangles{m, n * (n + 1) / 2};
  const auto takes = [&](std::initializer_list<Shape> wanted) {
    Require(operands.size() == wanted.size(), "a routine has {} operands, not {}", operands.size(),
            wanted.size());
    for (size_t at = 0; const Shape shape : wanted) {
      RequireShape("an operand of a routine", operands[at++], shape);
      if (!shape.empty()) RequireBlock(shape, Kind::kSparse);
    }
  };
  const Shape second = operands.size() > 1 ? operands[1] : Shape();
  using enum Routine::Method;
  switch (method) {
    case kSolve:
    case kDivideByLt:
    case kDivideByL:
      takes({{m, n}, square});
      RequireCountable(square, Kind::kDense);
      return {m, n};
    case kCholesky:
      takes({square, {n, 1}});
      return square;
    case kQrR:
      takes({{m, n}});
      return {std::max(k, tile.rows), n};
    case kQrQ:
      if (operands.size() == 1) return {m, k};
      takes({{m, n}, {std::max(k, second.rows), n}});
      return {m, n};
    case kEigh:
      takes({square});
      return {n + 1, n};
    case kSvd:
      takes({{std::max(m, n), n}});
      return {m + n + 1, n};
    case kSolveRows:
      takes({{m, n}, {m, second.cols}, {second.cols, n}, square});
      RequireCountable({std::max(second.cols, n), n}, Kind::kDense);
      return {m, n};
    case kOuterRows:
      takes({{m, n}});
      return triangles;
    case kSolveGrams:
      takes({{m, n}, triangles, square});
      RequireCountable(triangles, Kind::kDense);
      return {m, n};
    case kQr:
      takes({{m, n}});
      return {m + k, n};
    case kInvert:
      takes({square});
      return square;
    case kLogDet:
      takes({square});
      return {1, 1};
    case kRefineRows:
    case kSweepRows: {
      const int64_t factors = operands.size() > 2 ? operands[2].cols : 0;
      takes({{m, n}, {m, n}, {m, factors}, {factors, n}, square});
      RequireCountable({std::max(factors, n), n}, Kind::kDense);
      return {m, n};
    }
    case kSweepGrams:
      takes({{m, n}, {m, n}, triangles, square});
      RequireCountable(triangles, Kind::kDense);
      return {m, n};
    case kSweep:
      takes({{m, n}, {m, n}, square});
      RequireCountable(square, Kind::kDense);
      return {m, n};
  }
  throw MalformedTask("it names no routine");
}

}  // namespace cuboid
