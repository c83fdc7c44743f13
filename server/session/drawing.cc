#include "server/session/drawing.h"

#include <utility>
#include <vector>

#include "core/base/error.h"
#include "optimizer/expr/spy.h"

namespace cuboid {

Picture Draw(const NodePtr& matrix, Shape frame, BindContext& context) {
  if (matrix->shape().empty())
    throw Error(ErrorCode::kShape, DescribeWithShape(*matrix) + " has no cells to draw");
  const Shape pixels = FitPicture(matrix->shape(), frame);
  const NodePtr bins = MakeSpy(matrix, pixels, context);
  std::vector<double> values(bins->shape().rows * bins->shape().cols);
  context.Download(bins)->ReadRegion(Region::Of(bins->shape()), values);
  return {matrix->type.kind, bins->shape(), std::move(values), pixels};
}

}  // namespace cuboid
