#pragma once

#include <cstdint>
#include <vector>

#include "optimizer/methods/comm_pattern.h"

// Ways to pass data around a ring of `length` nodes, as hops between positions, from step 0.
namespace cuboid {

// From `first` to each of the others in turn; `direction` is 1 or -1.
std::vector<Hop> Chain(int64_t length, int64_t first, int64_t direction);

// In each step, every node that has the data hands parts of its stretch of the ring to up to
// `ways` - 1 others, which lie in the middle of those parts. That takes ⌈log length⌉ steps.
// With 4 or 5 parts, the nearer neighbours are reached by a detour, since a farther one has the
// link.
std::vector<Hop> Broadcast(int64_t length, int64_t root, int64_t ways);
// The same hops backwards.
std::vector<Hop> Gather(int64_t length, int64_t root, int64_t ways);

// Where a ring lies in a grid: position n is node `first` + n · `stride`.
struct Line {
  NodeId first = 0;
  int64_t stride = 1;

  NodeId operator[](int64_t position) const { return first + position * stride; }
};
inline Line RowOf(const CommPattern& pattern, int64_t p, int64_t r = 0) {
  return {pattern.NodeAt(p, 0, r), pattern.grid().r};
}
inline Line ColumnOf(const CommPattern& pattern, int64_t q, int64_t r = 0) {
  return {pattern.NodeAt(0, q, r), pattern.grid().q * pattern.grid().r};
}

// Adds hops along the line, with their steps counted from `first_step`.
void Extend(PanelRoute& route, Line line, const std::vector<Hop>& hops, int64_t first_step);

}  // namespace cuboid
