#include "core/base/hash.h"
#include "optimizer/methods/methods.h"

namespace cuboid {

int64_t HashedWorker(int64_t voxel, int64_t workers) {
  return (static_cast<int64_t>(Mix(voxel / workers) % workers) + voxel) % workers;
}

CuboidSplit CornerOf(MultiplyMethod method, const ProductSize& size) {
  // BMM cuts the larger operand as finely as it can, and broadcasts the other.
  if (method == MultiplyMethod::kBmm)
    return size.a >= size.b ? CuboidSplit{size.i, 1, 1} : CuboidSplit{1, size.j, 1};
  // CPMM cuts the common dimension, and adds up whole partial products.
  if (method == MultiplyMethod::kCpmm) return {1, 1, size.k};
  return {size.i, size.j, size.k};
}

Schedule ProposeCorner(MultiplyMethod method, const ProductSpace& space) {
  Schedule schedule = space.Balanced(CornerOf(method, space.size()));
  schedule.method = method;
  const Cluster& cluster = space.cluster();
  for (int64_t n = 0; method == MultiplyMethod::kRmm && n < std::ssize(schedule.workers); ++n)
    schedule.workers[n] = cluster.workers[HashedWorker(n, cluster.size())].id;
  return schedule;
}

}  // namespace cuboid
