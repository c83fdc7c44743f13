#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "core/data/block.h"
#include "core/data/submatrix.h"
#include "cpu/shared_work.h"

namespace cuboid {

// The dense side of sparse @ dense, seen as panels (see panel_kernels.h). Thread-safe.
template <typename T>
class Panels {
 public:
  struct Panel {
    Range cols;
    int64_t width;  // with padding, which is zero
  };

  // The slices are of any kind and type. Nothing is packed yet.
  explicit Panels(Submatrix dense);

  Shape shape() const { return dense_.shape; }
  const std::vector<Panel>& panels() const { return panels_; }
  // The runs of rows that slices cover, in order; usually one. All other rows are zero.
  const std::vector<Range>& stretches() const { return stretches_; }
  // The same rows, cut so that a piece of any panel fits in the L2 cache.
  const std::vector<Range>& pieces() const { return pieces_; }

  // Writes these rows of the panel to `out`.
  void Pack(const Panel& panel, Range rows, T* out) const;

  // Packs a copy of all panels, unless that has been done. Concurrent callers share the work.
  void PackAll(MemoryPool& pool);
  // A row of that copy. The other rows of its stretch follow it.
  T* PackedRow(const Panel& panel, int64_t row) const;

 private:
  Submatrix dense_;
  std::vector<Panel> panels_;
  std::vector<Range> stretches_;
  std::vector<Range> pieces_;
  std::vector<int64_t> rows_before_;  // in the stretches before each one, and then in all

  std::mutex allocating_;
  Buffer packed_;
  SharedWork packing_;
};

}  // namespace cuboid
