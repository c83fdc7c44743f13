#include "optimizer/layout/nnz_histogram.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "optimizer/layout/blocking.h"

namespace cuboid {
namespace {

constexpr int64_t kMostBands = 1 << 14;
constexpr double kMostCellsPerBlockRow = 1 << 22;
constexpr double kFewestCellsPerBlockRow = 1 << 14;
constexpr int64_t kBlockRowsPerWorker = 8;
constexpr int kMostHalvingsForCrowdedRows = 4;
constexpr int64_t kFewestLumps = 256;
constexpr int64_t kCellsPerLump = 256;
constexpr int64_t kGridSide = 256;

// The shift that makes positions along an axis less than `count`.
int ShiftFor(int64_t length, int64_t count) {
  return std::bit_width(static_cast<uint64_t>(length / count));
}

}  // namespace

NnzHistogram::NnzHistogram(Shape shape)
    : rows_(shape.rows),
      cols_(shape.cols),
      row_shift_(ShiftFor(shape.rows, kGridSide)),
      col_shift_(ShiftFor(shape.cols, kGridSide)),
      grid_(kGridSide * kGridSide) {}

NnzHistogram::Bands::Bands(int64_t length)
    : length(length), shift(ShiftFor(length, kMostBands)), cells((length >> shift) + 1) {}

AxisHistogram NnzHistogram::Bands::AsHistogram(int64_t most_lumps) const {
  const int64_t group = CeilDiv(std::ssize(cells), most_lumps);
  std::vector<AxisHistogram::Lump> lumps;
  for (int64_t n = 0; n < std::ssize(cells); n += group) {
    const int64_t end = std::min(n + group, std::ssize(cells));
    const int64_t count = std::reduce(cells.begin() + n, cells.begin() + end);
    if (count > 0) lumps.push_back({{n << shift, std::min(end << shift, length)}, Real(count)});
  }
  return AxisHistogram(length, lumps);
}

void NnzHistogram::Count(std::span<const Cell> cells, int64_t weight) {
  for (const Cell& cell : cells) {
    rows_.cells[cell.row >> rows_.shift] += weight;
    cols_.cells[cell.col >> cols_.shift] += weight;
    grid_[(cell.row >> row_shift_) * kGridSide + (cell.col >> col_shift_)] += weight;
  }
  cells_ += weight * std::ssize(cells);
}

int64_t NnzHistogram::FullestBlock(Blocking blocking) const {
  const int64_t height = std::max<int64_t>(1, blocking.rows >> row_shift_);
  const int64_t width = std::max<int64_t>(1, blocking.cols >> col_shift_);
  std::vector<int64_t> blocks(grid_.size());
  for (int64_t i = 0; i < kGridSide; ++i) {
    for (int64_t j = 0; j < kGridSide; ++j)
      blocks[i / height * kGridSide + j / width] += grid_[i * kGridSide + j];
  }
  return std::ranges::max(blocks);
}

// Halves whichever side helps more, or else the longer: lower blocks do nothing for a full row.
Blocking NnzHistogram::Uncrowded(Blocking blocking, double most_cells) const {
  while (static_cast<double>(FullestBlock(blocking)) > most_cells) {
    std::vector<Blocking> halves;
    if (blocking.rows >> row_shift_ > 1) halves.push_back({blocking.rows / 2, blocking.cols});
    if (blocking.cols >> col_shift_ > 1) halves.push_back({blocking.rows, blocking.cols / 2});
    if (halves.empty()) break;
    blocking = std::ranges::min(halves, {}, [&](Blocking half) {
      const bool squarer = std::max(half.rows, half.cols) < std::max(blocking.rows, blocking.cols);
      return static_cast<double>(FullestBlock(half)) * (squarer ? 1 : 1.2);
    });
  }
  return blocking;
}

PlacementRequest NnzHistogram::Summary(const PlanContext& context) const {
  const Shape shape{rows_.length, cols_.length};
  const auto cells = static_cast<double>(cells_);
  // A lump takes as long as dozens of cells take to upload.
  const int64_t lumps = std::max(kFewestLumps, cells_ / kCellsPerLump);
  PlacementRequest matrix{shape, SparseBlocking(shape, cells, context),
                          cells * (sizeof(double) + sizeof(uint32_t)), rows_.AsHistogram(lumps),
                          cols_.AsHistogram(lumps)};
  if (context.settings.block_size || cells == 0) return matrix;

  Blocking& blocking = matrix.blocking;
  const auto average = [&] {
    return cells *
           std::min(1.0, static_cast<double>(blocking.rows) / static_cast<double>(shape.rows));
  };
  // The coordinator holds a row of blocks. A wide matrix keeps their size.
  while (blocking.rows > 1 && average() > kMostCellsPerBlockRow) {
    blocking = {blocking.rows / 2, blocking.cols < std::min(shape.cols, kMaxBlockSide)
                                       ? blocking.cols * 2
                                       : blocking.cols};
  }
  // And there are enough rows of them to share out evenly.
  const int64_t workers = context.cluster.size();
  while (workers > 1 && blocking.rows > 1 &&
         CeilDiv(shape.rows, blocking.rows) < kBlockRowsPerWorker * workers &&
         average() > kFewestCellsPerBlockRow && shape.rows >= shape.cols)
    blocking.rows /= 2;
  for (int n = 0; n < kMostHalvingsForCrowdedRows && blocking.rows > 1; ++n) {
    if (cells * matrix.rows.Busiest(blocking.rows) > 2 * kMostCellsPerBlockRow) blocking.rows /= 2;
  }
  const double most_cells =
      std::min(kMostCellsPerBlockRow, context.cluster.tile_memory_bytes() / kBytesPerSparseCell);
  if (cells > most_cells) blocking = Uncrowded(blocking, most_cells);
  return matrix;
}

}  // namespace cuboid
