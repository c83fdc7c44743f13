#include "optimizer/layout/placement.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

// A neighbour that is this many times smaller had better move itself.
constexpr double kSmallestNeighbour = 10;
// Nor is one followed whose cuts would give a band this much more than its share of the load.
constexpr double kWorstImbalance = 1.1;

Cuts GapsBetween(std::vector<Range> extents, int64_t length) {
  std::ranges::sort(extents);
  Cuts cuts{{0}};
  int64_t end = 0;
  for (const Range& extent : extents) {
    if (end > 0 && extent.begin >= end) cuts.at.push_back(Roundest(end, extent.begin));
    end = std::max(end, extent.end);
  }
  cuts.at.push_back(length);
  return cuts;
}

// Whether the cuts give no worker much more than the load's own would.
bool Suits(const Placement& bands, const AxisHistogram& load, const Cluster& cluster) {
  if (load.Busiest(CeilDiv(load.whole().end, cluster.size())) *
          static_cast<double>(cluster.size()) <=
      kWorstImbalance) {
    return true;  // an even load has no opinion
  }
  const std::vector<double> shares = cluster.shares();
  for (int64_t n = 0; n < bands.rows.size(); ++n) {
    if (load.Share(bands.rows[n]) > kWorstImbalance * shares[cluster.IndexOf(bands.owners[n])])
      return false;
  }
  return true;
}

// The bands of the largest neighbour that has an axis of this length in bands, as rows.
std::optional<Placement> NeighboursBands(const PlacementRequest& matrix,
                                         const PlanContext& context) {
  std::optional<Placement> best;
  double most = matrix.bytes / kSmallestNeighbour;
  for (const MatrixPtr& neighbour : context.neighbours(matrix.shape.rows)) {
    const auto [rows, cols] = neighbour->type.shape;
    if (rows != matrix.shape.rows && cols != matrix.shape.rows) continue;
    const auto bytes = static_cast<double>(neighbour->plain_bytes());
    if (bytes <= most) continue;
    Placement bands = PlacementOf(*neighbour, context.cluster);
    if (bands.rows.size() == 1) bands = bands.Transposed();
    if (!bands.is_cut() || bands.cols.size() > 1 || bands.rows.at.back() != matrix.shape.rows)
      continue;
    if (!Suits(bands, matrix.rows, context.cluster)) continue;
    bands.cols = Cuts::None(matrix.shape.cols);
    best = std::move(bands);
    most = bytes;
  }
  return best;
}

}  // namespace

Placement Placement::Transposed() const {
  Placement flipped{cols, rows, {}, hashed};
  for (int64_t j = 0; j < cols.size(); ++j) {
    for (int64_t i = 0; i < rows.size(); ++i) flipped.owners.push_back(owners[i * cols.size() + j]);
  }
  return flipped;
}

Placement PlacementOf(Shape shape, std::span<const Holding> holdings, const Cluster& cluster) {
  std::map<WorkerId, Region> hulls;
  for (const auto& [cells, block] : holdings) {
    const std::optional<WorkerId> owner = cluster.FirstOf(block->object.holders);
    if (!owner) continue;
    Region& hull = hulls.try_emplace(*owner, cells).first->second;
    hull = Hull(hull, cells);
  }
  std::vector<Range> rows;
  std::vector<Range> cols;
  for (const auto& [owner, hull] : hulls) {
    rows.push_back(hull.rows);
    cols.push_back(hull.cols);
  }
  Placement placement{GapsBetween(rows, shape.rows), GapsBetween(cols, shape.cols)};
  const WorkerId anyone = hulls.empty() ? cluster.workers.front().id : hulls.begin()->first;
  placement.owners.assign(placement.rows.size() * placement.cols.size(), anyone);
  placement.hashed = !placement.is_cut() && hulls.size() > 1;

  std::vector<double> largest(placement.owners.size(), -1);
  for (const auto& [owner, hull] : hulls) {
    const int64_t band =
        placement.rows.Find(hull.rows) * placement.cols.size() + placement.cols.Find(hull.cols);
    if (hull.shape().area() <= largest[band]) continue;
    largest[band] = hull.shape().area();
    placement.owners[band] = owner;
  }
  return placement;
}

Placement PlacementOf(const Matrix& matrix, const Cluster& cluster) {
  std::vector<Holding> holdings;
  holdings.reserve(matrix.blocks.size());
  for (const BlockEntry& block : matrix.blocks) holdings.push_back({matrix.CellsOf(block), &block});
  return PlacementOf(matrix.type.shape, holdings, cluster);
}

std::string DescribePlacement(const Matrix& matrix, const Cluster& cluster) {
  if (std::ranges::any_of(matrix.blocks,
                          [](const BlockEntry& block) { return block.object.id.part > 0; }))
    return "in parts";
  const auto& [rows, cols, owners, hashed] = PlacementOf(matrix, cluster);
  if (hashed) return "by hash";
  if (owners.size() == 1) return Format("on worker {}", owners.front());
  if (cols.size() == 1) return "by rows";
  if (rows.size() == 1) return "by columns";
  return Format("on a {} grid", FormatShape({rows.size(), cols.size()}));
}

Placement PlaceNew(const PlacementRequest& matrix, const PlanContext& context) {
  const auto& [shape, blocking, bytes, rows, cols] = matrix;
  if (shape.rows < shape.cols) {
    return PlaceNew({shape.Transposed(), blocking.Transposed(), bytes, cols, rows}, context)
        .Transposed();
  }
  const Cluster& cluster = context.cluster;
  if (cluster.size() > 1) {
    if (std::optional<Placement> bands = NeighboursBands(matrix, context)) return *std::move(bands);
  }
  Placement placement{rows.Cut(rows.whole(), cluster.shares(), blocking.rows)};
  // Too few rows of blocks for all workers make it a grid.
  placement.cols = cols.Cut(cols.whole(), cluster.size() / placement.rows.size(), blocking.cols);
  placement.owners = cluster.ids();
  placement.owners.resize(placement.rows.size() * placement.cols.size());
  return placement;
}

}  // namespace cuboid
