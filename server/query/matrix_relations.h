#pragma once

#include <vector>

#include "core/base/cancellation.h"
#include "optimizer/query/query.h"
#include "server/cluster/retry_runner.h"

// Matrices on the workers, as the rows that a query reads.
namespace cuboid {

struct ComputedMatrix {
  MatrixPtr matrix;
  ObjectReader read;
};

// With the columns of `Source::Cells`. It holds a block for each thread or, if it is read in order,
// a strip of the matrix.
RelationPtr CellsRelation(const Source::Cells& cells, ComputedMatrix computed,
                          CancellationPoint cancellation);

// With the columns of `Source::Lanes`, given each of its vectors.
RelationPtr LanesRelation(const Source::Lanes& lanes, std::vector<ComputedMatrix> vectors,
                          CancellationPoint cancellation);

}  // namespace cuboid
