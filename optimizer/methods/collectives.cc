#include "optimizer/methods/collectives.h"

#include <algorithm>
#include <cstdlib>

namespace cuboid {
namespace {

int64_t StepsFor(int64_t length, int64_t ways) {
  int64_t steps = 0;
  for (int64_t reached = 1; reached < length; reached *= ways) ++steps;
  return steps;
}

// Equal parts, if some number of them costs no extra step.
int64_t PartsOf(int64_t length, int64_t ways) {
  for (int64_t parts = ways; parts > 1; --parts) {
    if (length % parts == 0 && StepsFor(length / parts, ways) < StepsFor(length, ways))
      return parts;
  }
  return std::min(ways, length);
}

// Adds the hops within a stretch, and gives the position at which they start.
int64_t Spread(Range stretch, int64_t ways, int64_t step, std::vector<Hop>& hops) {
  if (stretch.size() == 1) return stretch.begin;
  const int64_t parts = PartsOf(stretch.size(), ways);
  std::vector<int64_t> centres(parts);
  for (int64_t n = 0; n < parts; ++n) {
    const Range part{n * stretch.size() / parts, (n + 1) * stretch.size() / parts};
    centres[n] = Spread(part.Shifted(stretch.begin), ways, step + 1, hops);
  }
  const int64_t middle = (parts - 1) / 2;
  for (int64_t n = 0; n < parts; ++n) {
    if (n == middle) continue;
    const bool blocked = std::abs(n - middle) == 1 && n > 0 && n < parts - 1;
    hops.push_back({step, centres[middle], centres[n], blocked ? centres[n] - centres[middle] : 0});
  }
  return centres[middle];
}

}  // namespace

std::vector<Hop> Chain(int64_t length, int64_t first, int64_t direction) {
  std::vector<Hop> hops(length - 1);
  for (int64_t step = 0, at = first; Hop& hop : hops) {
    const int64_t next = at + direction;
    hop = {step++, at, next < 0 ? length - 1 : next == length ? 0 : next};
    at = hop.to;
  }
  return hops;
}

std::vector<Hop> Broadcast(int64_t length, int64_t root, int64_t ways) {
  std::vector<Hop> hops;
  const int64_t shift = root - Spread({0, length}, ways, 0, hops);
  for (Hop& hop : hops)
    hop = {hop.step, Wrapped(hop.from + shift, length), Wrapped(hop.to + shift, length),
           hop.detour};
  std::ranges::sort(hops);
  return hops;
}

std::vector<Hop> Gather(int64_t length, int64_t root, int64_t ways) {
  std::vector<Hop> hops = Broadcast(length, root, ways);
  for (Hop& hop : hops) hop = {StepsFor(length, ways) - 1 - hop.step, hop.to, hop.from, hop.detour};
  std::ranges::reverse(hops);
  return hops;
}

void Extend(PanelRoute& route, Line line, const std::vector<Hop>& hops, int64_t first_step) {
  route.hops.reserve(route.hops.size() + hops.size());
  for (const Hop& hop : hops)
    route.hops.push_back({first_step + hop.step, line[hop.from], line[hop.to], hop.detour});
}

}  // namespace cuboid
