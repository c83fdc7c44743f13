#include "server/cluster/rebalance.h"

#include <algorithm>

#include "optimizer/layout/placement.h"
#include "server/cluster/replicator.h"

namespace cuboid {
namespace {

// They go round the workers.
std::vector<WorkerId> HomesOfRowGroups(const Matrix& table, const Holders& workers) {
  std::vector<WorkerId> homes(table.blocks.size());
  for (size_t n = 0; n < homes.size(); ++n)
    homes[n] = workers[n / table.type.shape.cols % workers.size()];
  return homes;
}

}  // namespace

Holders Destinations(const Holders& present, std::optional<WorkerId> home, int64_t count,
                     const Sites& sites) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(present, holds); };
  if (!any([&](WorkerId worker) { return Has(sites.up, worker); }) ||
      any([&](WorkerId worker) { return sites.awaited.contains(worker); })) {
    return present;
  }
  Holders chosen = ChooseReplicaTargets(home ? Holders{*home} : present, sites.targets, count);
  if (std::ssize(chosen) < count) {
    chosen.insert(chosen.begin(), present.begin(), present.end());
    std::set<WorkerId> seen;
    std::erase_if(chosen, [&](WorkerId worker) { return !seen.insert(worker).second; });
  }
  return chosen;
}

std::vector<WorkerId> HomesFor(const Matrix& matrix, const PlanContext& context) {
  if (matrix.table) return HomesOfRowGroups(matrix, context.cluster.ids());
  const Shape shape = matrix.type.shape;
  std::vector<AxisHistogram::Lump> rows;
  std::vector<AxisHistogram::Lump> cols;
  for (const BlockEntry& block : matrix.blocks) {
    rows.push_back({matrix.CellsOf(block).rows, static_cast<double>(block.bytes)});
    cols.push_back({matrix.CellsOf(block).cols, static_cast<double>(block.bytes)});
  }
  std::vector<WorkerId> homes;
  if (matrix.blocks.empty()) return homes;
  const Placement placement =
      PlaceNew({shape, matrix.blocking, static_cast<double>(matrix.plain_bytes()),
                AxisHistogram(shape.rows, rows), AxisHistogram(shape.cols, cols)},
               context);
  for (const BlockEntry& block : matrix.blocks)
    homes.push_back(placement.OwnerOf(matrix.CellsOf(block)));
  return homes;
}

std::optional<std::vector<WorkerId>> WiderSpread(const Matrix& matrix, const PlanContext& context) {
  const Holders workers = context.cluster.ids();
  std::set<WorkerId> present;
  for (const BlockEntry& block : matrix.blocks) {
    const auto home = std::ranges::find_first_of(block.object.holders, workers);
    if (home != block.object.holders.end()) present.insert(*home);
  }
  if (present.size() >= std::min(workers.size(), matrix.blocks.size())) return std::nullopt;
  std::vector<WorkerId> homes = HomesFor(matrix, context);
  if (std::set(homes.begin(), homes.end()).size() <= present.size()) return std::nullopt;
  return homes;
}

}  // namespace cuboid
