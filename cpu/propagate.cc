#include "cpu/propagate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory_resource>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "cpu/node_queue.h"
#include "cpu/paint.h"
#include "cpu/row_pieces.h"
#include "cpu/walk.h"

namespace cuboid {
namespace {

// A Gauss–Seidel sweep in the (min, +) semiring. It follows the links of every node once, and then
// those of the nodes that were lowered, the lowest first.
template <typename T, typename Weight>
class RelaxingSweep {
 public:
  RelaxingSweep(const Submatrix& links, std::span<T> values, MemoryPool& pool)
      : slices_(SparseSlicesOf<Weight>(links)),
        index_(links),
        values_(values),
        lowered_(std::ssize(values), pool) {}

  void Run(const Team& team) {
    constexpr int64_t kNodesBetweenChecks = 1 << 16;
    int64_t followed = 0;
    const auto follow = [&](int64_t node) {
      if (++followed % kNodesBetweenChecks == 0) team.CheckCancelled();
      Follow(node);
    };
    for (int64_t node = 0; node < std::ssize(values_); ++node) {
      if (values_[node] < std::numeric_limits<T>::infinity() && !lowered_.HasEntered(node))
        follow(node);
    }
    while (!lowered_.empty()) {
      const uint32_t node = lowered_.Pop();
      if (!lowered_.empty()) Prefetch(lowered_.front());
      follow(node);
    }
  }

 private:
  void Prefetch(int64_t node) const {
    for (const size_t n : index_.SlicesOf(node)) {
      const RowPiece<Weight> links = slices_[n].PieceOf(node);
      __builtin_prefetch(links.columns.data());
      __builtin_prefetch(links.values);
    }
  }

  void Follow(int64_t node) {
    const T from = values_[node];
    for (const size_t n : index_.SlicesOf(node)) {
      const auto [columns, weights, shift] = slices_[n].PieceOf(node);
      for (size_t c = 0; c < columns.size(); ++c) {
        const auto target = static_cast<uint32_t>(columns[c] + shift);
        const T value = from + static_cast<T>(weights[c]);
        if (value < values_[target]) lowered_.Offer(target, values_[target] = value);
      }
    }
  }

  std::vector<SparseSlice<Weight>> slices_;
  RowIndex index_;
  std::span<T> values_;
  NodeQueue<T> lowered_;
};

// Rem's union with splicing, from "Experiments on Union-Find Algorithms for the Disjoint-Set Data
// Structure". No node comes before its parent.
void UniteTrees(std::span<uint32_t> parents, int64_t a, int64_t b) {
  while (parents[a] != parents[b]) {
    if (parents[a] < parents[b]) std::swap(a, b);
    a = std::exchange(parents[a], parents[b]);
  }
}

template <typename T>
void SpreadMinima(const Submatrix& links, std::span<T> values, const Team& team) {
  std::pmr::vector<uint32_t> parents(values.size(), &team.pool());
  std::iota(parents.begin(), parents.end(), 0);
  for (const auto& [block, mapping] : links.slices) {
    team.CheckCancelled();
    ForEachLaidCell<T>(block, mapping,
                       [&](int64_t i, int64_t j, T /*weight*/) { UniteTrees(parents, i, j); });
  }
  // Up to the roots, and down again.
  for (size_t node = values.size(); node-- > 0;)
    values[parents[node]] = std::min(values[parents[node]], values[node]);
  for (size_t node = 0; node < values.size(); ++node) values[node] = values[parents[node]];
}

}  // namespace

Block Propagate(Propagation rule, const Submatrix& links, const Submatrix& values, ElementType type,
                Team& team) {
  Block result = Block::Dense(values.shape, type, team.pool());
  WithElement(type, [&]<typename T>() {
    Paint(values, Region::Of(values.shape), result.mutable_dense<T>());
    const std::span<T> cells = result.mutable_values<T>();
    for (T& cell : cells) cell = std::isnan(cell) ? std::numeric_limits<T>::infinity() : cell;
    if (links.slices.empty()) return;
    if (rule == Propagation::kSpreadMin) {
      SpreadMinima(links, cells, team);
      return;
    }
    WithElement(links.slices.front().block.type(), [&]<typename Weight>() {
      RelaxingSweep<T, Weight>(links, cells, team.pool()).Run(team);
    });
  });
  return result;
}

}  // namespace cuboid
