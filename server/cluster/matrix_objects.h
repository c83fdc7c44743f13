#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "proto/records.h"
#include "server/cluster/block_locations.h"

// The objects that a matrix is made of: its blocks first, then its labels, and the runs of its
// delta that have been committed. The size of all but a block is given as 0.
namespace cuboid {

void ForEachObject(const Matrix& matrix,
                   const std::function<void(const PlacedObject&, int64_t bytes)>& visit);

// The matrix, with the holders that the function gives for each.
Matrix WithHolders(Matrix matrix,
                   const std::function<Holders(const PlacedObject&, int64_t bytes)>& holders_of);

// Those of a stored matrix's objects, and of its directory.
std::vector<VersionId> VersionsOf(const CatalogEntry& entry);

}  // namespace cuboid
