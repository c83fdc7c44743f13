#include "optimizer/expr/selection.h"
#include "optimizer/push_down/rules.h"

namespace cuboid {

void LeaveZerosImplicit(Source& source) {
  auto* cells = source.As<Source::Cells>();
  if (cells == nullptr || cells->matrix->sparse()) return;
  if (const NodePtr sparse = BeforeDensifying(cells->matrix)) {
    cells->matrix = WithoutLabels(sparse);
    cells->with_zeros = true;
  }
}

}  // namespace cuboid
