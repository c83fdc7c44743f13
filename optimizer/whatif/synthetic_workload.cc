#include "optimizer/whatif/synthetic_workload.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/base/hash.h"
#include "optimizer/methods/methods.h"
#include "optimizer/methods/pattern_fit.h"

namespace cuboid {
namespace {

// Of an axis, whose first bands are the longer ones.
double ShareOf(int64_t band, int64_t bands, int64_t voxels) {
  return Real(voxels / bands + (band < voxels % bands ? 1 : 0)) / Real(voxels);
}

struct Panel {
  bool left = true;
  int64_t band = 0;
  int64_t index = 0;

  auto operator<=>(const Panel&) const = default;
};

// A synthetic workload's nodes and panels, in terms of workers and bytes.
class Layout {
 public:
  explicit Layout(const SyntheticWorkload& synthetic)
      : synthetic_(synthetic), pattern_(*synthetic.pattern), split_(pattern_.split()) {}

  int32_t Host(NodeId node) const {
    return static_cast<int32_t>(synthetic_.hashed
                                    ? HashedWorker(node, synthetic_.workers)
                                    : HostOf(node, pattern_.nodes(), synthetic_.workers));
  }

  // The worker's n-th node. If it has fewer, that is none of the pattern's.
  NodeId NodeOn(int32_t worker, int64_t n) const {
    const int64_t workers = synthetic_.workers;
    if (synthetic_.hashed)
      return n * workers + Wrapped(worker - HashedWorker(n * workers, workers), workers);
    const NodeId node = CeilDiv(worker * pattern_.nodes(), workers) + n;
    return Host(node) == worker ? node : pattern_.nodes();
  }

  double Rows(int64_t p) const { return ShareOf(p, split_.p, synthetic_.size.i); }
  double Cols(int64_t q) const { return ShareOf(q, split_.q, synthetic_.size.j); }
  double Depth(int64_t panel) const { return ShareOf(panel, pattern_.panels(), synthetic_.size.k); }
  double BytesOf(const Panel& panel) const {
    return Depth(panel.index) * (panel.left ? synthetic_.size.a * Rows(panel.band)
                                            : synthetic_.size.b * Cols(panel.band));
  }

  PanelRoute RouteOf(const Panel& panel) const {
    return panel.left ? pattern_.OfLeft(panel.band, panel.index)
                      : pattern_.OfRight(panel.band, panel.index);
  }

  // Without relays, where the cuboids' planner would have it made.
  int32_t Owner(const Panel& panel) const {
    const auto [left, band, r] = panel;
    return Host(left ? pattern_.NodeAt(band, (band + r) % split_.q, r)
                     : pattern_.NodeAt((band + r) % split_.p, band, r));
  }

 private:
  const SyntheticWorkload& synthetic_;
  const CommPattern& pattern_;
  CuboidSplit split_;
};

// A job that needs a panel, by its worker's place for the message.
struct Need {
  int32_t worker = 0;
  int32_t round = 0;
  size_t ask = 0;
};

// Adds the messages that bring the panel's rounds to those that need them.
void Deliver(const Panel& panel, const std::vector<Need>& needs, const SyntheticWorkload& synthetic,
             const Layout& layout, Workload& workload) {
  struct Stop {
    int32_t source = Workload::kNone;
    int32_t detour = 0;
    int32_t first_message = Workload::kNone;  // of its rounds
  };
  const PanelRoute route = layout.RouteOf(panel);
  std::unordered_map<int32_t, Stop> stops{{layout.Host(route.home), {}}};
  const bool literal = synthetic.pattern->nodes() == synthetic.workers;
  const double bytes = layout.BytesOf(panel) / Real(synthetic.rounds);
  auto hop = route.hops.begin();
  for (const Need& need : needs) {
    for (; !stops.contains(need.worker); ++hop)
      stops.try_emplace(layout.Host(hop->to), layout.Host(hop->from), literal ? hop->detour : 0);
    std::vector<int32_t> unserved;
    for (int32_t at = need.worker;
         stops[at].source != Workload::kNone && stops[at].first_message == Workload::kNone;
         at = stops[at].source)
      unserved.push_back(at);
    for (const int32_t at : std::views::reverse(unserved)) {
      Stop& stop = stops[at];
      stop.first_message = static_cast<int32_t>(workload.messages.size());
      const int32_t first = stops[stop.source].first_message;
      for (int32_t round = 0; round < synthetic.rounds; ++round)
        workload.Add({stop.source, at, bytes, first == Workload::kNone ? first : first + round,
                      stop.detour});
    }
    const int32_t first = stops[need.worker].first_message;
    if (first != Workload::kNone) workload.workers[need.worker].asks[need.ask] = first + need.round;
  }
}

// The nodes that multiply a panel, in the first `readers` bands of the other operand.
std::vector<NodeId> ReadersOf(const Panel& panel, int64_t readers, const CommPattern& pattern) {
  const int64_t plane = panel.index / pattern.panels_per_plane();
  const int64_t cols = pattern.grid().q;  // a ring has one, in which each node meets all bands
  std::vector<NodeId> nodes(readers);
  for (int64_t n = 0; n < readers; ++n)
    nodes[n] = panel.left ? pattern.NodeAt(panel.band, n % cols, plane)
                          : pattern.NodeAt(n, panel.band % cols, plane);
  return nodes;
}

// The workers that are sent a panel: those that need it, and those on its way there.
int64_t Receivers(const Panel& panel, int64_t readers, const Layout& layout,
                  const CommPattern& pattern) {
  const PanelRoute route = layout.RouteOf(panel);
  const int32_t home = layout.Host(route.home);
  std::unordered_map<int32_t, int32_t> sources;
  for (const Hop& hop : route.hops) sources.try_emplace(layout.Host(hop.to), layout.Host(hop.from));
  std::set<int32_t> reached{home};
  for (const NodeId node : ReadersOf(panel, readers, pattern)) {
    for (int32_t at = layout.Host(node); reached.insert(at).second;) at = sources.at(at);
  }
  return std::ssize(reached) - 1;
}

// Without relays, the tasks that fetch it from another worker.
int64_t Fetchers(const Panel& panel, int64_t readers, const Layout& layout,
                 const CommPattern& pattern) {
  const int32_t owner = layout.Owner(panel);
  return std::ranges::count_if(ReadersOf(panel, readers, pattern),
                               [&](NodeId node) { return layout.Host(node) != owner; });
}

Workload Idle(int64_t workers, int64_t groups_ahead = 2) {
  return {std::vector<Workload::Worker>(workers, {.groups_ahead = groups_ahead})};
}

}  // namespace

double SyntheticWorkload::jobs() const {
  return Real(CeilDiv(pattern->nodes(), workers)) * Real(pattern->turns()) * Real(rounds);
}

Workload SyntheticWorkload::Multiplying(int64_t most_jobs) const {
  const Layout layout(*this);
  Workload workload = Idle(workers, relayed ? RoundsAhead(rounds) : 2);
  std::map<Panel, std::vector<Need>> needs;
  for (int32_t index = 0; index < workers; ++index) {
    Workload::Worker& worker = workload.workers[index];
    for (int64_t job = 0; job < most_jobs; ++job) {
      const NodeId node = layout.NodeOn(index, job / rounds / pattern->turns());
      if (node >= pattern->nodes()) break;
      const auto [p, q, panel] = pattern->TurnOf(node, job / rounds % pattern->turns());
      const double share = layout.Rows(p) * layout.Cols(q) * layout.Depth(panel) / Real(rounds);
      if (share == 0) continue;
      for (const Panel& needed : {Panel{true, p, panel}, Panel{false, q, panel}}) {
        if (relayed) {
          needs[needed].push_back({index, static_cast<int32_t>(job % rounds), worker.asks.size()});
          worker.Ask(Workload::kNone);
        } else if (const int32_t owner = layout.Owner(needed); owner != index) {
          worker.Ask(workload.Add({owner, index, layout.BytesOf(needed) / Real(rounds)}));
        }
      }
      worker.Add({share * seconds_of_arithmetic});
    }
  }
  for (const auto& [panel, list] : needs) Deliver(panel, list, *this, layout, workload);
  return workload;
}

double SyntheticWorkload::BytesOfOperands() const {
  constexpr int64_t kMostHopsFollowed = 200'000;
  const Layout layout(*this);
  const CuboidSplit split = pattern->split();
  double total = 0;
  for (const bool left : {true, false}) {
    const int64_t bands = left ? std::min(split.p, size.i) : std::min(split.q, size.j);
    const int64_t readers = left ? std::min(split.q, size.j) : std::min(split.p, size.i);
    const int64_t panels = bands * std::min(pattern->panels(), size.k);
    const int64_t samples =
        std::clamp<int64_t>(kMostHopsFollowed / std::max(split.p, split.q), 1, panels);
    long double sampled = 0;
    long double moved = 0;
    for (int64_t n = 0; n < samples; ++n) {
      const int64_t chosen = samples == panels ? n : static_cast<int64_t>(Mix(n) % panels);
      const Panel panel{left, chosen % bands, chosen / bands};
      sampled += layout.BytesOf(panel);
      moved += static_cast<long double>(layout.BytesOf(panel)) *
               Real(relayed ? Receivers(panel, readers, layout, *pattern)
                            : Fetchers(panel, readers, layout, *pattern));
    }
    total += (left ? size.a : size.b) * static_cast<double>(moved / sampled);
  }
  return total;
}

std::vector<Workload> SyntheticWorkload::AddingUp(double seconds_per_byte) const {
  const Layout layout(*this);
  const auto [p_count, q_count, planes] = pattern->split();
  if (planes == 1) return {};
  const std::vector<Hop> hops = pattern->Reduction();
  if (hops.empty()) {
    // The workers that have parts of a sum share its tiles. A few messages stand for many.
    constexpr int64_t kMostSenders = 8;
    const int64_t sharers = std::clamp<int64_t>(
        hashed ? planes : CeilDiv(workers, p_count * q_count), 1, std::min(planes, workers));
    const int64_t busy = std::min(workers, pattern->nodes());
    const int64_t senders = std::min(sharers - 1, kMostSenders);
    const double terms = size.c * Real(planes) / Real(busy);
    Workload workload = Idle(workers);
    const auto host = [&](int64_t n) {
      return static_cast<int32_t>(HostOf(n % busy, busy, workers));
    };
    for (int64_t n = 0; n < busy; ++n) {
      Workload::Worker& worker = workload.workers[host(n)];
      for (int64_t other = 1; other <= senders; ++other) {
        const int64_t sender = n / sharers * sharers + (n + other) % sharers;
        worker.Ask(workload.Add(
            {host(sender), host(n), terms * Real(sharers - 1) / Real(sharers * senders)}));
      }
      worker.Add({terms * seconds_per_byte});
    }
    return {workload};
  }
  std::vector stages(hops.back().step + 1, Idle(workers));
  for (int64_t face = 0; face < p_count * q_count; ++face) {
    const double bytes = size.c * layout.Rows(face / q_count) * layout.Cols(face % q_count);
    for (const Hop& hop : hops) {
      if (layout.Depth(hop.from) == 0) continue;
      const int32_t from = layout.Host(face * planes + hop.from);
      const int32_t to = layout.Host(face * planes + hop.to);
      Workload& stage = stages[hop.step];
      if (from != to) stage.workers[to].Ask(stage.Add({from, to, bytes}));
      stage.workers[to].Add({2 * bytes * seconds_per_byte});
    }
  }
  return stages;
}

}  // namespace cuboid
