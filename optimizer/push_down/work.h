#pragma once

#include <cstdint>

#include "optimizer/query/query.h"

// Rough sizes, by which the rules tell what pays. The unit of work is a cell that is read or made.
namespace cuboid {

// Below this, a query costs about as much as one that runs ahead of it.
inline constexpr double kLeastWorkToSave = 20'000;

double WorkOf(const NodePtr& matrix);
// Of the matrices and tables that it reads.
double WorkOf(const Query& query);
double WorkOf(const Source& source);

// An estimate. For a query in FROM it is the work.
double RowsOf(const Source& source);

// Work along a whole axis pays only if the axis is short, or no longer than the cells are many.
bool IsWorthVisiting(int64_t length, const Node& matrix);

// These two are about a `Source::Cells`.
// Whether the query would reduce the matrix in less time than it takes to copy it.
bool ReducesCheaply(const Query& query, const Source& source);
// Selecting more of the rows or columns than this saves less than it costs.
int64_t MostWorthSelecting(const Query& query, const Source& source, bool rows);

}  // namespace cuboid
