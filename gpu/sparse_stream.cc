#include <algorithm>
#include <memory_resource>
#include <utility>
#include <vector>

#include "core/data/sparse_builder.h"
#include "gpu/block_loader.h"
#include "gpu/subcuboid_stream.h"

namespace cuboid::gpu {
namespace {

// cuSPARSE's workspace grows with the terms, which are the pairs of cells that meet. It does not
// say how fast, so this errs on the large side; and it counts them in 32 bits.
constexpr double kBytesPerTerm = 64;
constexpr double kMostTerms = 1 << 30;

// The right operand of a column of tiles.
struct Panel {
  int64_t column;
  Sparse matrix;
  Buffer offsets;  // a copy on the host, for counting terms
};

template <typename T>
class SparseProduct {
 public:
  SparseProduct(const Job& job, double memory, TaskOutput& output)
      : job_(job),
        product_(job.cuboid.products.front()),
        pool_(job.card.host_memory()),
        blocks_(job.card, job.host, {.holds = job.task.rounds.empty()}),
        half_memory_(memory / 2),
        output_(output) {}

  CuboidSplit Run() {
    CuboidSplit split{1, 0, 1};
    for (int64_t j = 0; j < job_.cuboid.cols.voxels(); j += std::ssize(panels_), ++split.q) {
      UploadPanelsFrom(j);
      for (int64_t i = 0; i < job_.cuboid.rows.voxels(); ++i) MultiplyRow(i);
    }
    return split;
  }

 private:
  Submatrix Gather(const Operand& operand, const Axis& axis, int64_t voxel) {
    const Range inner{0, operand.input.shape.cols};
    return blocks_.Gather(operand.Window(axis.Cells({voxel, voxel + 1}), inner));
  }

  void UploadPanelsFrom(int64_t first) {
    panels_.clear();
    double bytes = 0;
    for (int64_t j = first; j < job_.cuboid.cols.voxels(); ++j) {
      const HostCsr panel = HostCsr::Of(Gather(product_.right, job_.cuboid.cols, j).Transposed(),
                                        product_.type, pool_);
      bytes += panel.offsets.size_bytes() + panel.columns.size_bytes() + panel.values.size();
      if (j > first && bytes > half_memory_) return;
      panels_.push_back({j, job_.card.Upload(panel), pool_.Copy(std::as_bytes(panel.offsets))});
    }
  }

  void MultiplyRow(int64_t i) {
    struct Target {
      const Panel* panel;
      Region region;
      SparseBuilder<T> tile;
    };
    std::vector<Target> targets;
    for (const Panel& panel : panels_) {
      const Tile* tile = job_.cuboid.TileAt(i, panel.column);
      if (tile == nullptr || panel.matrix.view.cells == 0) continue;
      targets.push_back({&panel, tile->region, SparseBuilder<T>(tile->region.shape(), pool_)});
    }
    if (targets.empty()) return;
    const HostCsr left =
        HostCsr::Of(Gather(product_.left, job_.cuboid.rows, i), product_.type, pool_);
    for (Range band; band.end < left.shape.rows;) {
      band = BandFrom(left, band.end);
      const Sparse rows = job_.card.Upload(left.Rows(band, pool_));
      if (rows.view.cells == 0) continue;
      for (Target& target : targets) Multiply(rows, target.panel->matrix, band.begin, target.tile);
    }
    for (Target& target : targets) output_.Accept(target.region, std::move(target.tile).Finish());
  }

  // As many rows as can be multiplied by any one panel, and at least one.
  Range BandFrom(const HostCsr& left, int64_t first) const {
    const double most = std::min(half_memory_ / kBytesPerTerm, kMostTerms);
    std::vector<double> terms(panels_.size());
    for (int64_t row = first; row < left.shape.rows; ++row) {
      for (size_t n = 0; n < panels_.size(); ++n) {
        const std::span<uint32_t> offsets = ElementsOf<uint32_t>(panels_[n].offsets);
        for (uint32_t cell = left.offsets[row]; cell < left.offsets[row + 1]; ++cell) {
          // A cell that meets nothing takes room too.
          terms[n] += std::max(offsets[left.columns[cell] + 1] - offsets[left.columns[cell]], 1U);
        }
        if (terms[n] <= most) continue;
        if (row > first) return {first, row};
        if (terms[n] > kMostTerms) throw DeviceFull("a row of a sparse product has too many terms");
      }
    }
    return {first, left.shape.rows};
  }

  void Multiply(const Sparse& left, const Sparse& right, int64_t first_row,
                SparseBuilder<T>& tile) {
    job_.host.cancellation();
    Card& card = job_.card;
    DeviceCsr product;
    Buffer offsets;
    Buffer columns;
    Buffer values;
    // The product lies in the workspace, so it comes back before the work ends.
    card.Submit(nullptr, {left.memory, right.memory}, [&](Stream& stream, const Workspace& room) {
      product = stream.Spgemm(left.view, right.view, room);
      if (product.cells == 0) return;
      offsets = card.Download(product.offsets, (product.rows + 1) * sizeof(int32_t));
      columns = card.Download(product.columns, product.cells * sizeof(int32_t));
      values = card.Download(product.values, product.cells * sizeof(T));
    });
    const std::span<int32_t> starts = ElementsOf<int32_t>(offsets);
    std::pmr::vector<std::pair<int32_t, T>> cells(&pool_);
    for (int64_t row = 0; row + 1 < std::ssize(starts); ++row) {
      cells.clear();
      for (int32_t n = starts[row]; n < starts[row + 1]; ++n) {
        const T value = ElementsOf<T>(values)[n];
        if (value != 0) cells.emplace_back(ElementsOf<int32_t>(columns)[n], value);
      }
      if (!std::ranges::is_sorted(cells)) std::ranges::sort(cells);
      for (const auto& [col, value] : cells) tile.Add(first_row + row, col, value);
    }
  }

  const Job& job_;
  const TaskProduct& product_;
  MemoryPool& pool_;
  BlockLoader blocks_;
  double half_memory_;  // one half for the panels, and one for a band and its products
  TaskOutput& output_;
  std::vector<Panel> panels_;
};

}  // namespace

CuboidSplit StreamSparseProduct(const Job& job, double memory, TaskOutput& output) {
  return WithElement(job.cuboid.products.front().type,
                     [&]<typename T>() { return SparseProduct<T>(job, memory, output).Run(); });
}

}  // namespace cuboid::gpu
